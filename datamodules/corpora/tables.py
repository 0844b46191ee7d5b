"""Tables as people save them: separated text, workbooks and Parquet.

Every cell is read as text, so that a word such as "NA" survives. `cells` turns text into numbers.
"""

import csv
import gzip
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
from datamodules.corpora.cells import escape_formula
from datamodules.corpora.separated import TextSheet
from datamodules.corpora.sheets import ParquetSheet, RSheet, Sheet, WorkbookSheet
from datamodules.corpora.storage import atomic

EXCEL_ROWS = 1_048_575
WRITTEN_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx", ".parquet")
_DAMAGE = (
    OSError,
    NotImplementedError,
    EOFError,
    UnicodeError,
    csv.Error,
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
            raise InputError(f"{path} has none of the columns {', '.join(wanted)}. {sheet.describe()}")
        return sheet.read(found)


@contextmanager
def open_table(path: str | Path, wanted: Collection[str]) -> Iterator[Sheet]:
    """Find the header, as the row with most of the wanted names. Content decides the format, not the name."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    try:
        with path.open("rb") as file:
            magic = file.read(4)
        if magic == b"PAR1":
            yield ParquetSheet(path)
        elif path.suffix.lower() == ".rda":
            yield RSheet(path)
        elif path.suffix.lower() == ".zip":
            yield TextSheet(path, wanted, partial(_open_only_member, path))
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            yield WorkbookSheet(path, wanted)
        else:
            yield TextSheet(
                path, wanted, partial(gzip.open if magic[:2] == b"\x1f\x8b" else open, path, "rb")
            )
    except PermissionError as error:
        raise InputError(f"{path} may not be read. Check its permissions.") from error
    except _DAMAGE as error:
        raise InputError(f"{path} is corrupt or cut short ({error}). Export or copy it again.") from error


def check_table_name(path: str | Path) -> None:
    if not str(path).lower().endswith(WRITTEN_SUFFIXES):
        raise InputError(f"Cannot write {path}. End its name in one of: {', '.join(WRITTEN_SUFFIXES)}.")


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write whole or not at all, in the format of the suffix. No spreadsheet takes the text for a formula."""
    check_table_name(path)
    name = Path(path).name.lower()
    with atomic(Path(path)) as scratch:
        if name.endswith(".parquet"):
            frame.to_parquet(scratch, index=False)
        elif name.endswith(".xlsx"):
            _write_workbook(frame, scratch, str(path))
        else:
            _write_text(frame, scratch, "\t" if name.endswith((".tsv", ".tsv.gz")) else ",")


def _open_only_member(path: Path) -> IO[bytes]:
    """Read from the archive itself: nothing is unpacked to disk."""
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.filelist if not m.is_dir() and not m.filename.startswith("__MACOSX")]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise InputError(
                f"{path} is locked or holds other than one file. Unpack it, and name the folder."
            )
        return archive.open(members[0])


def _write_text(frame: pd.DataFrame, path: Path, separator: str) -> None:
    safe = frame.rename(columns=escape_formula)
    for name in safe.select_dtypes(["object", "string", "category"]):
        cells = safe[name]
        safe[name] = cells.map({cell: escape_formula(cell) for cell in cells.dropna().unique()})
    # A quoted header tells the reader that quotes in tab-separated text are not part of the words.
    quoting = csv.QUOTE_NONNUMERIC if separator == "\t" else csv.QUOTE_MINIMAL
    safe.to_csv(path, sep=separator, index=False, quoting=quoting, lineterminator="\r\n")


def _write_workbook(frame: pd.DataFrame, path: Path, name: str) -> None:
    from openpyxl.utils.exceptions import IllegalCharacterError

    if len(frame) > EXCEL_ROWS:
        raise InputError(f"{name}: a workbook cannot hold {len(frame):,} rows. Write .csv or .parquet.")
    try:
        with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as writer:
            frame.to_excel(writer, index=False)
            for row in writer.book.active.iter_rows():
                for cell in row:
                    if isinstance(cell.value, str):
                        cell.data_type = "s"
    except IllegalCharacterError as error:
        raise InputError(f"{name}: a workbook cannot hold control characters. Write .csv.") from error
