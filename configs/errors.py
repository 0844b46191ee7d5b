"""The one exception that the command line shows without a traceback."""


class InputError(ValueError):
    """Something that the user can put right. The message names the file or key, the place and the remedy."""
