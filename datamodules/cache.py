"""Prepared arrays, kept under a name made from everything that they depend on."""

import hashlib
import json
import logging
import zipfile
from collections.abc import Callable

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from datamodules.corpora.storage import atomic, cache_folder

log = logging.getLogger(__name__)

VERSION = 1
"""Raise it when the same settings start to give other arrays."""

Arrays = dict[str, NDArray]


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def cached(key: object, prepare: Callable[[], Arrays]) -> Arrays:
    """What `prepare` gives, computed by only one of any processes that ask at once."""
    path = cache_folder() / "prepared" / f"{digest(VERSION, key)[:32]}.npz"
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            try:
                with (
                    path.open("rb") as file,
                    np.load(file) as stored,
                ):  # The zip format checks each array's CRC.
                    return {name: stored[name] for name in json.loads(stored["names"].tobytes())}
            except (zipfile.BadZipFile, ValueError, EOFError, OSError, KeyError, NotImplementedError):
                log.warning("The cache file %s is damaged, so the data is prepared again.", path)
        arrays = prepare()
        with atomic(path) as scratch:
            np.savez(scratch, allow_pickle=False, names=to_array(list(arrays)), **arrays)
        return arrays


def to_array(value: object) -> NDArray[np.uint8]:
    """Anything that JSON can hold, as an array for the cache."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)
