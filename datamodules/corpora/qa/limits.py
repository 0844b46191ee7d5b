"""How much the readers take, set well above the data sets in use."""

from configs.errors import InputError

MAX_BYTES = 2**30
"""Of one file, or of what an archive or a Parquet file unpacks to."""
MAX_QUESTIONS = 2_000_000
MAX_CHARACTERS = 1_000_000
"""Of one passage."""


def check_limit(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(f"it holds more than the limit of {limit:,} {unit}. Use a part of it.")


def check_size(size: int) -> None:
    check_limit(size, MAX_BYTES, "bytes")
