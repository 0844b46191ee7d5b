"""Writing files whole or not at all, and naming them by their content."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from configs.errors import InputError


def cache_folder() -> Path:
    """Where downloads and prepared data are kept: `$GAZETUNE_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("GAZETUNE_CACHE") or platformdirs.user_cache_dir("gazetune"))


@contextmanager
def writing_errors(path: Path) -> Iterator[None]:
    """Turn a failed write into advice."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise InputError(
            f"Could not write {path}: {reason}. Free some space or choose another folder."
        ) from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or a folder, which replaces `path` once the block ends well."""
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        with writing_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield scratch
            for written in [scratch, *scratch.glob("*")]:
                if written.is_file():
                    with written.open("rb+") as file:
                        os.fsync(file.fileno())
            if scratch.is_dir() and path.is_dir():
                shutil.rmtree(path)
            scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        elif scratch.exists():
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def checksum(path: Path) -> str:
    """The SHA-256 of a file, or of the names and contents of a folder's files."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        listing = "".join(f"{file.relative_to(path).as_posix()} {checksum(file)}\n" for file in files)
        return hashlib.sha256(listing.encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    """The SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def check_format(found: object, newest: int, path: Path) -> None:
    """Refuse a stored file whose format this release does not know."""
    if str(found) not in map(str, range(1, newest + 1)):
        raise InputError(
            f"{path} has format {found}, but this gazetune reads up to {newest}. Upgrade gazetune."
        )
