"""Writing a table in the format that its name asks for."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from configs.errors import InputError
from datamodules.files.storage import atomic
from datamodules.files.tables.cells import escape_formula

EXCEL_ROWS = 1_048_575
WRITTEN_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx", ".parquet")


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


def _write_text(frame: pd.DataFrame, path: Path, separator: str) -> None:
    """All text is quoted, which tells `read_table` that quotes in tab-separated text are no part of words."""
    columns = {}
    for name, cells in frame.items():
        if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells):
            columns[escape_formula(name)] = pa.array(cells)
        else:
            codes, distinct = pd.factorize(cells)
            texts = pa.array([str(escape_formula(cell)) for cell in distinct], pa.string())
            columns[escape_formula(name)] = pa.DictionaryArray.from_arrays(codes, texts, mask=codes < 0)
    with pa.output_stream(path, "gzip" if path.suffix.lower() == ".gz" else None) as file:
        pyarrow.csv.write_csv(pa.table(columns), file, pyarrow.csv.WriteOptions(delimiter=separator))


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
