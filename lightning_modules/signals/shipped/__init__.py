"""The signals that come with gazetune, one in each file."""
