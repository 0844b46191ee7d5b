"""Excel workbooks."""

import re
import zipfile
from collections.abc import Collection, Iterator
from functools import partial
from itertools import batched, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from configs.errors import InputError
from datamodules.files.limits import HELD_BYTES, UNPACKED_BYTES, WORKBOOK_CELLS
from datamodules.files.tables.sheet import CELLS, HEADER_ROWS, Sheet, header_score

_FILLED_COLUMN = re.compile(rb' r="([A-Z]{1,3})\d+"[^>/]*>')
_ROW = re.compile(rb'row r="(\d{1,10})"[^>/]*>')
_SHARED_TEXT = re.compile(rb't="s"[^>]*><[^>]*>(\d{1,10})<')


class WorkbookSheet(Sheet):
    """The one sheet that has the wanted columns."""

    def __init__(self, path: Path, wanted: Collection[str]) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        UNPACKED_BYTES.check(path.stat().st_size)
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _check_size(archive)
        try:
            with path.open("rb") as file:
                book = CalamineWorkbook.from_filelike(file)
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
        except CalamineError as error:
            raise InputError(
                f"it is corrupt, locked or no workbook ({error}). Unpack it, or save it as CSV."
            ) from error
        if not sheets:
            raise InputError("it is corrupt, or has no sheet. Save it again.")
        heads = list(map(_first_rows, sheets))
        scores = [max(header_score(row, wanted) for row in head) for head in heads]
        best = scores.index(max(scores))
        # A sheet that goes on with the table may well lack a column or two.
        rivals = [s.name for s, (found, _) in zip(sheets, scores, strict=True) if 2 * found > scores[best][0]]
        if len(rivals) > 1:
            raise InputError(f"it has tables on sheets {', '.join(rivals)}. Save each as a file of its own.")
        self._sheet, self.header = sheets[best], max(heads[best], key=partial(header_score, wanted=wanted))
        self.header_row = heads[best].index(self.header) + 1

    def _cells(self, positions: list[int]) -> pd.DataFrame:
        return self._collect(self._batches(positions), positions)

    def _batches(self, positions: list[int]) -> Iterator[pa.RecordBatch]:
        # Iteration leaves out empty columns on the left, though not empty rows at the top.
        _, left = self._sheet.start or (0, 0)
        rows: Iterator[Any] = islice(self._sheet.iter_rows(preserve_errors=True), self.header_row, None)
        for chunk in batched(rows, 20_000, strict=False):
            columns = [pa.array([_as_text(row[p - left]) for row in chunk], CELLS) for p in positions]
            yield pa.record_batch(columns, list(map(str, positions)))


def _first_rows(sheet: Any) -> list[list[str]]:
    return [list(map(_as_text, row)) for row in sheet.to_python(False, HEADER_ROWS)] or [[]]


def _as_text(cell: object) -> str:
    """An error such as #DIV/0! reads as it does once the sheet is saved as CSV."""
    if isinstance(cell, float):
        return str(int(cell) if cell.is_integer() else cell)
    return str(getattr(cell, "value", cell))


def _check_size(archive: zipfile.ZipFile) -> None:
    """Sheets are loaded as full grids, with a copy of its text in each cell, whatever size they declare."""
    from openpyxl.utils import column_index_from_string

    if any(part.flag_bits & 1 for part in archive.filelist):
        raise InputError("it is corrupt or locked. Save it again without a password.")
    UNPACKED_BYTES.check(sum(part.file_size for part in archive.filelist))
    lengths: list[int] = []
    for part in archive.filelist:
        if part.filename.endswith("sharedStrings.xml"):
            HELD_BYTES.check(part.file_size)
            lengths = [len(text) for text in re.split(rb"</(?:\w+:)?si>", archive.read(part))]
    cells = text_bytes = 0
    for name in (name for name in archive.namelist() if "worksheets/" in name):
        width, height, block = 0, 0, b""
        with archive.open(name) as file:
            for more in iter(partial(file.read, 4 << 20), b""):
                block = block[-100:] + more
                columns = map(bytes.decode, set(_FILLED_COLUMN.findall(block)))
                width = max([width, *map(column_index_from_string, columns)])
                height = max([height, *map(int, _ROW.findall(block))])
                WORKBOOK_CELLS.check(cells + width * height)
                text_bytes += sum(
                    lengths[i] for i in map(int, _SHARED_TEXT.findall(block)) if i < len(lengths)
                )
                UNPACKED_BYTES.check(text_bytes)
        cells += width * height
