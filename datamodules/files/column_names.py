"""The names of columns and fields, however they were typed."""

import re
from functools import lru_cache


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """In lower case, with underscores for spaces and hyphens."""
    return re.sub(r"[\s_-]+", "_", name.strip(' \t\xa0\ufeff"').casefold())
