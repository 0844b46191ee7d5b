"""Writing a command's results: whole or not at all, and never over a file that gazetune did not write."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from configs.errors import InputError
from datamodules.files.records import read_json
from datamodules.files.storage import atomic, cache_folder, checksum, digest, write_text, writing_errors

CONTENTS = ".gazetune-files.json"
"""In a report's folder: the names of the files that belong to the report."""
PAGE_MARK = b"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
"""Every page of version 0.1 holds this policy."""

Inputs = Iterable[str | Path]


def check_output(path: Path, inputs: Inputs = ()) -> None:
    """Refuse, before the long work, a file that cannot be written or that is somebody's own."""
    _check_writable(path.parent)
    if path.exists() and (not _is_unchanged_output(path) or path.resolve() in _resolved(inputs)):
        raise _would_replace(path)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a scratch file with the same suffixes, which becomes `path` once the block ends well."""
    with atomic(path) as scratch:
        yield scratch
        check_output(path)
        write_text(_receipt(path, checksum(scratch)), "")


def check_report(folder: Path, names: Iterable[str], page: str | None = None, inputs: Inputs = ()) -> None:
    """Refuse, before the long work, a folder in which the files `names` would replace somebody's own.

    Reports of version 0.1 have no list of contents, and are known by their HTML file `page`.
    """
    _check_writable(folder)
    names = list(names)
    earlier, read = _earlier_files(folder, names, page), _resolved(inputs)
    for name in names:
        path = folder / name
        if path.exists() and (name not in earlier or path.resolve() in read):
            raise _would_replace(path)


@contextmanager
def writing_report(folder: Path, names: Iterable[str] = (), page: str | None = None) -> Iterator[Path]:
    """Yield an empty folder, whose files take the place of the earlier report once the block ends well.

    Other files in `folder` stay. `names` and `page` are those of `check_report`.
    """
    scratch = folder / f".partial-{os.getpid()}"
    try:
        with writing_errors(folder):
            scratch.mkdir(parents=True)
            yield scratch
            written = [file.relative_to(scratch).as_posix() for file in scratch.rglob("*") if file.is_file()]
            check_report(folder, written, page)
            earlier = _earlier_files(folder, [*names, *written], page)
            # Listed first, so that a crash among the renames leaves no file that looks like a stranger's.
            _list_contents(folder, earlier.union(written))
            for name in written:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).replace(folder / name)
            for name in earlier.difference(written):
                (folder / name).unlink(missing_ok=True)
            _list_contents(folder, written)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _earlier_files(folder: Path, names: Iterable[str], page: str | None) -> set[str]:
    if (folder / CONTENTS).exists():
        listed = read_json(folder / CONTENTS).get("files", [])
        return {name for name in listed if (folder / name).resolve().is_relative_to(folder.resolve())}
    if page and (folder / page).is_file() and PAGE_MARK in (folder / page).read_bytes():
        return set(names)
    return set()


def _list_contents(folder: Path, names: Iterable[str]) -> None:
    write_text(folder / CONTENTS, json.dumps({"files": sorted(names)}, indent=1))


def _is_unchanged_output(path: Path) -> bool:
    return path.is_file() and _receipt(path, checksum(path)).exists()


def _receipt(path: Path, content: str) -> Path:
    """An empty file in the cache, which says that gazetune wrote this content to this path."""
    return cache_folder() / "written" / digest(str(path.resolve()), content)[:32]


def _resolved(paths: Inputs) -> set[Path]:
    return {Path(path).expanduser().resolve() for path in paths}


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    try:
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another out=.") from error


def _would_replace(path: Path) -> InputError:
    return InputError(f"{path} exists, and would be replaced. Move it away, or choose another out=.")
