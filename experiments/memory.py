"""Turning a failed allocation into advice."""

from collections.abc import Iterator
from contextlib import contextmanager

from configs.errors import InputError
from lightning_modules.hardware import is_out_of_memory


@contextmanager
def if_out_of_memory(advice: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise InputError(f"Out of memory. {advice}") from error
