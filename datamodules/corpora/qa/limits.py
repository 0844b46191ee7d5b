"""How much the readers take, set well above the largest data sets in use."""

from configs.errors import InputError

MAX_BYTES = 2**30
"""Of one file, or of what an archive or a Parquet file unpacks to. RACE as JSON Lines has under a fifth."""


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it holds more than the limit of {MAX_BYTES >> 20:,} MB. Use a part of it.")
