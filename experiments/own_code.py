"""Finding a hook class in the user's own code."""

import importlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from configs.errors import InputError
from datamodules.files.storage import checksum


def hook_checksum(target: str) -> str:
    """Names the hook's source file by content, so that an edited hook makes a new run."""
    return checksum(_source_file(target))


def hook_class(target: str | None) -> Any:
    if target is None:
        return None
    from lightning_modules.hooks import BiasHook

    source = _source_file(target)
    module, _, name = target.rpartition(".")
    with _working_folder_on_path():
        found = getattr(importlib.import_module(module), name, None)
    if not (isinstance(found, type) and issubclass(found, BiasHook)):
        raise InputError(f"{source} has no class {name} that extends lightning_modules.hooks.BiasHook.")
    return found


@contextmanager
def _working_folder_on_path() -> Iterator[None]:
    """Last and briefly, so that a user's own analysis.py cannot hide the package of that name."""
    sys.path.append(str(Path.cwd()))
    place = len(sys.path) - 1
    try:
        yield
    finally:
        del sys.path[sys.path.index(str(Path.cwd()), place)]


def _source_file(target: str) -> Path:
    module = target.rpartition(".")[0]
    try:
        with _working_folder_on_path():
            spec = importlib.util.find_spec(module) if module else None
    except ImportError:
        spec = None
    if spec is None or spec.origin is None:
        raise InputError(
            f"mask._target_={target}: no such module here. Write FILE.Class for a class in FILE.py."
        )
    return Path(spec.origin)
