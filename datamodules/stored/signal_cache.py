"""The cache of one signal of one model, in which each passage is found by its content."""

import logging
from collections.abc import Collection, Iterator, Mapping
from hashlib import sha256
from pathlib import Path

import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from datamodules.files.storage import atomic, cache_folder, checksum, digest

log = logging.getLogger(__name__)

VERSION = 1
"""Raise it when a signal comes to give other values."""


class SignalCache:
    """A folder of files that never change, each named by its checksum. Processes share it without locks."""

    def __init__(self, key: object) -> None:
        self.folder = cache_folder() / "signals" / digest(VERSION, key)[:32]

    def add(self, by_passage: Mapping[str, NDArray]) -> None:
        data = safetensors.numpy.save(dict(by_passage))
        with atomic(self.folder / f"{sha256(data).hexdigest()}.safetensors") as scratch:
            scratch.write_bytes(data)

    def read(self, passages: Collection[str]) -> Iterator[dict[str, NDArray]]:
        """Those of the passages that it holds, a file at a time."""
        for path in sorted(self.folder.glob("[0-9a-f]*.safetensors")):
            found = _read(path, passages)
            if found is None:
                log.warning("The cache file %s is damaged, so its passages are read again.", path)
                path.unlink(missing_ok=True)
            elif found:
                yield found


def _read(path: Path, passages: Collection[str]) -> dict[str, NDArray] | None:
    """None for a damaged file."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            held = file.keys()
            found = {name: file.get_tensor(name) for name in held if name in passages}
    except safetensors.SafetensorError:
        return None
    return None if found and checksum(path) != path.stem else found
