"""Finding a class in the user's own code."""

import importlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from configs.errors import InputError
from datamodules.files.storage import checksum

HOOK_KEY = "mask._target_"


def own_checksum(target: str, key: str = HOOK_KEY) -> str:
    """Names the class's source file by content, so that edited code gives a new result."""
    return checksum(_source_file(target, key))


def own_class[Base](target: str, base: type[Base], key: str) -> type[Base]:
    """The class that `target` names as FILE.Class. `key` is the option that the user gave it in."""
    source = _source_file(target, key)
    module, _, name = target.rpartition(".")
    with _working_folder_on_path():
        found = getattr(importlib.import_module(module), name, None)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{source} has no class {name} that extends {base.__module__}.{base.__name__}.")
    return found


def hook_class(target: str | None) -> Any:
    from lightning_modules.hooks import BiasHook

    return None if target is None else own_class(target, BiasHook, HOOK_KEY)


@contextmanager
def _working_folder_on_path() -> Iterator[None]:
    """Last and briefly, so that a user's own analysis.py cannot hide the package of that name."""
    sys.path.append(str(Path.cwd()))
    place = len(sys.path) - 1
    try:
        yield
    finally:
        del sys.path[sys.path.index(str(Path.cwd()), place)]


def _source_file(target: str, key: str) -> Path:
    module = target.rpartition(".")[0]
    try:
        with _working_folder_on_path():
            spec = importlib.util.find_spec(module) if module else None
    except ImportError:
        spec = None
    if spec is None or spec.origin is None:
        raise InputError(f"{key}={target}: no such module here. Write FILE.Class for a class in FILE.py.")
    return Path(spec.origin)
