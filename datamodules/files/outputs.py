"""Checking, before the long work, that results can be written and will replace nobody's files."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile

from configs.errors import InputError


def check_outputs(
    folder: Path, names: Iterable[str], mark: str | None = None, inputs: Iterable[str | Path] = ()
) -> None:
    """Where the file `mark` is in the folder, the named files are an earlier result, and may be replaced."""
    try:
        TemporaryFile(dir=next(path for path in (folder, *folder.parents) if path.exists())).close()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another out=.") from error
    earlier = mark is not None and (folder / mark).exists()
    read = {Path(path).expanduser().resolve() for path in inputs}
    for path in (folder / name for name in names):
        if path.exists() and (not earlier or path.resolve() in read):
            raise InputError(f"{path} exists, and would be replaced. Move it away, or choose another out=.")
