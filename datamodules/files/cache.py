"""Prepared arrays, kept under a name made from everything that they depend on."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from configs.errors import InputError
from datamodules.files.storage import atomic, cache_folder, digest

log = logging.getLogger(__name__)

VERSION = 3
"""Raise it when the same settings start to give other arrays."""

Arrays = dict[str, NDArray]


def cached(key: object, prepare: Callable[[], Arrays]) -> Arrays:
    """What `prepare` gives, computed by only one of any processes that ask at once."""
    path = cache_folder() / "prepared" / f"{digest(VERSION, key)[:32]}.npz"
    try:
        lock = FileLock(path.with_suffix(".lock")).acquire()
    except OSError as error:
        raise InputError(
            f"Could not write to {path.parent}: {error.strerror}. Set GAZETUNE_CACHE to another folder."
        ) from error
    with lock:
        arrays = _load(path) if path.exists() else None
        if arrays is not None:
            return arrays
        arrays = prepare()
        with atomic(path) as scratch:
            np.savez(scratch, allow_pickle=False, names=to_array(list(arrays)), **arrays)
        return arrays


def _load(path: Path) -> Arrays | None:
    # A damaged archive can raise nearly anything.
    with suppress(Exception), path.open("rb") as file, np.load(file) as stored:
        # numpy reads no further than an array's header says, and so can miss the checksum at its end.
        if stored.zip.testzip() is None:
            return {name: stored[name] for name in from_array(stored["names"])}
    log.warning("The cache file %s is damaged, so the data is prepared again.", path)
    return None


def to_array(value: object) -> NDArray[np.uint8]:
    """Anything that JSON can hold, as an array for the cache."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def from_array(array: NDArray[np.uint8]) -> Any:
    return json.loads(array.tobytes())
