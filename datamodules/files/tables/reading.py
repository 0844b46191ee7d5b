"""Opening a table, whatever its format."""

import csv
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa

from configs.errors import InputError
from datamodules.files.errors import reading
from datamodules.files.limits import SEPARATED_BYTES
from datamodules.files.tables.columnar import ParquetSheet, RSheet
from datamodules.files.tables.separated import TextSheet
from datamodules.files.tables.sheet import Sheet
from datamodules.files.tables.workbook import WorkbookSheet
from datamodules.files.text_encoding import REMEDY

_DAMAGE = (
    OSError,
    NotImplementedError,
    EOFError,
    csv.Error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
    pa.ArrowException,
)


def read_table(path: str | Path, wanted: Collection[str] = ()) -> pd.DataFrame:
    """Those of the wanted columns that the file has, spelt as in `wanted`; every column if none is named.

    Columns are categoricals of text, with "" for an empty cell, and the index is the row's number in the
    file. Letter case in the header, rows above it and empty rows make no difference.
    """
    with open_table(path, wanted) as sheet:
        found = [name for name in wanted or sheet.header if sheet.has(name)]
        if not found:
            raise InputError(f"it has none of the columns {', '.join([*wanted][:12])}. {sheet.describe()}")
        return sheet.read(found)


@contextmanager
def open_table(path: str | Path, wanted: Collection[str], encoding: str | None = None) -> Iterator[Sheet]:
    """Find the header, as the row with most of the wanted names. Errors from the block name the file."""
    path = Path(path)
    with reading(path, SEPARATED_BYTES):
        with path.open("rb") as file:
            magic = file.read(4)
        try:
            yield _sheet(path, magic, wanted, encoding)
        except UnicodeError as error:
            raise InputError(f"it is corrupt, or not all in one encoding ({error}). {REMEDY}") from error
        except _DAMAGE as error:
            raise InputError(f"it is corrupt or cut short ({error}). Export or copy it again.") from error


def _sheet(path: Path, magic: bytes, wanted: Collection[str], encoding: str | None) -> Sheet:
    """Content decides the format where it can, since Data Viewer names its text files .xls."""
    if magic == b"PAR1":
        return ParquetSheet(path)
    if path.suffix.lower() == ".rda":
        return RSheet(path, wanted)
    if path.suffix.lower() == ".zip":
        return TextSheet(path, wanted, partial(_open_only_member, path), encoding)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return WorkbookSheet(path, wanted)
    open_file = gzip.open if magic[:2] == b"\x1f\x8b" else open
    return TextSheet(path, wanted, partial(open_file, path, "rb"), encoding)


def _open_only_member(path: Path) -> IO[bytes]:
    """Read from the archive itself: nothing is unpacked to disk."""
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.filelist
            if not member.filename.endswith("/") and not Path(member.filename).name.startswith(".")
        ]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise InputError("it is locked or holds other than one file. Unpack it, and name the folder.")
        SEPARATED_BYTES.check(members[0].file_size)
        return archive.open(members[0])
