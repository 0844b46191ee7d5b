"""Saying where in the user's files an error lies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from configs.errors import InputError
from datamodules.files.limits import HELD_BYTES, Limit


@contextmanager
def at(place: object) -> Iterator[None]:
    """Put the place before the message of an input error from the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__


@contextmanager
def reading(path: Path, size: Limit = HELD_BYTES) -> Iterator[None]:
    """Refuse a missing or oversized file, and name the file in each error from the block."""
    with at(path):
        try:
            size.check(path.stat().st_size)
            yield
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror or error}). Check the path.") from error
        except RecursionError:
            raise InputError("its values are nested too deeply. Check that it is the right file.") from None
