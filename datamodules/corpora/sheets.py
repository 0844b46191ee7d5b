"""Table files, each giving its header first and then only the columns asked for."""

import re
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from configs.errors import InputError

MAX_ROWS = 20_000_000
MAX_R_BYTES = 1 << 30
MAX_WORKBOOK_BYTES = 4 << 30
MAX_WORKBOOK_CELLS = 100_000_000
HEADER_ROWS = 50

CELLS = pa.dictionary(pa.int32(), pa.string())


class Sheet(ABC):
    path: Path
    header: list[str]
    header_row = 0
    """Counted from 1, as in a spreadsheet; 0 where the header is not a row."""

    def has(self, name: str) -> bool:
        return bool(name) and _plain(name) in map(_plain, self.header)

    def describe(self) -> str:
        names = [name[:40] for name in self.header if name]
        more = f" and {len(names) - 60} more" if len(names) > 60 else ""
        return f"Its columns are: {', '.join(names[:60]) or 'none'}{more}."

    def read(self, names: Sequence[str]) -> pd.DataFrame:
        positions = {name: self._position(name) for name in names}
        distinct = sorted(set(positions.values()))
        cells = self._cells(distinct)
        empty = repeats_header = np.ones(len(cells), dtype=bool)
        for position in distinct:
            texts, codes = cells[position].cat.categories.str.strip(), cells[position].cat.codes
            empty = empty & (texts == "")[codes]
            repeats_header = repeats_header & (texts == self.header[position].strip())[codes]
        if (unwanted := empty | (repeats_header & (len(distinct) > 2))).any():
            cells = cells[~unwanted].apply(lambda column: column.cat.remove_unused_categories())
        return pd.DataFrame({name: cells[position] for name, position in positions.items()})

    @abstractmethod
    def _cells(self, positions: list[int]) -> pd.DataFrame:
        """The rows below the header, with columns named by position."""

    def _position(self, name: str) -> int:
        alike = [i for i, found in enumerate(self.header) if _plain(found) == _plain(name)]
        exact = [i for i in alike if self.header[i] == name]
        if len(exact or alike) > 1:
            raise InputError(f"{self.path} has several columns named {name}. Rename all but one.")
        return (exact or alike)[0]

    def _collect(self, batches: Iterable[pa.RecordBatch], positions: list[int]) -> pd.DataFrame:
        kept, rows = [], 0
        for batch in batches:
            self._limit(rows := rows + len(batch), MAX_ROWS, "rows")
            kept.append(batch)
        empty = pa.table([pa.array([], CELLS)] * len(positions), list(map(str, positions)))
        cells = (pa.Table.from_batches(kept) if kept else empty).to_pandas()
        return cells.set_axis(positions, axis=1).set_axis(pd.RangeIndex(rows) + self.header_row + 1)

    def _limit(self, found: int, limit: int, what: str) -> None:
        if found > limit:
            raise InputError(f"{self.path} is past the limit of {limit:,} {what}. Export a part of it.")


class ParquetSheet(Sheet):
    def __init__(self, path: Path) -> None:
        self.path, self._file = path, pyarrow.parquet.ParquetFile(path)
        self.header = self._file.schema_arrow.names
        self._limit(self._file.metadata.num_rows, MAX_ROWS, "rows")

    def _cells(self, positions: list[int]) -> pd.DataFrame:
        names = [self.header[position] for position in positions]
        return self._collect(map(_as_cells, self._file.iter_batches(columns=names)), positions)


class WorkbookSheet(Sheet):
    def __init__(self, path: Path, wanted: Collection[str]) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        self.path = path
        if zipfile.is_zipfile(path):
            self._check_size()
        try:
            with path.open("rb") as file:
                book = CalamineWorkbook.from_filelike(file)
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
        except CalamineError as error:
            raise InputError(
                f"{path} is corrupt, locked or no workbook ({error}). Unpack it, or save it as CSV."
            ) from error
        heads = [
            [list(map(_as_text, row)) for row in sheet.to_python(False, HEADER_ROWS)] or [[]]
            for sheet in sheets
        ]
        scores = [max(header_score(row, wanted) for row in head) for head in heads]
        best = scores.index(max(scores))
        if (
            len(rivals := [s.name for s, n in zip(sheets, scores, strict=True) if n == scores[best] and n[0]])
            > 1
        ):
            raise InputError(
                f"{path} has tables on sheets {', '.join(rivals)}. Save each as a file of its own."
            )
        self._sheet, self.header = sheets[best], max(heads[best], key=partial(header_score, wanted=wanted))
        self.header_row = heads[best].index(self.header) + 1

    def _check_size(self) -> None:
        """A sheet is held as a full grid, so one stray cell far from the rest can exhaust memory."""
        from openpyxl.utils import column_index_from_string

        with zipfile.ZipFile(self.path) as archive:
            self._limit(sum(part.file_size for part in archive.filelist), MAX_WORKBOOK_BYTES, "bytes")
            for name in archive.namelist():
                with archive.open(name) as part:
                    corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d+)"', part.read(4096))
                if corner:
                    cells = column_index_from_string(corner[1].decode()) * int(corner[2])
                    self._limit(cells, MAX_WORKBOOK_CELLS, "cells")

    def _cells(self, positions: list[int]) -> pd.DataFrame:
        return self._collect(self._batches(positions), positions)

    def _batches(self, positions: list[int]) -> Iterator[pa.RecordBatch]:
        # Iteration leaves out empty columns on the left, though not empty rows at the top.
        _, left = self._sheet.start or (0, 0)
        rows = islice(self._sheet.iter_rows(), self.header_row, None)
        while chunk := list(islice(rows, 20_000)):
            columns = [pa.array([_as_text(row[p - left]) for row in chunk], CELLS) for p in positions]
            yield pa.record_batch(columns, list(map(str, positions)))


class RSheet(Sheet):
    """An R data file with one data frame, as MECO is published. R itself is never run."""

    def __init__(self, path: Path) -> None:
        try:
            import pyreadr
        except ImportError as error:
            raise InputError(f"{path} needs pyreadr: pip install 'gazetune[corpora]'.") from error
        self.path = path
        self._limit(path.stat().st_size, MAX_R_BYTES, "bytes")
        try:
            (self._frame,) = pyreadr.read_r(path).values()
        except (pyreadr.LibrdataError, pyreadr.PyreadrError, ValueError) as error:
            raise InputError(
                f"{path} is corrupt or is not one data frame ({error}). Save it as CSV."
            ) from error
        self.header = list(self._frame)

    def _cells(self, positions: list[int]) -> pd.DataFrame:
        columns = pa.Table.from_pandas(self._frame.iloc[:, positions], preserve_index=False)
        return self._collect(map(_as_cells, columns.to_batches()), positions)


def _as_cells(batch: pa.RecordBatch) -> pa.RecordBatch:
    columns = [column.cast(pa.string()).fill_null("").dictionary_encode() for column in batch.columns]
    return pa.record_batch(columns, batch.column_names)


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip(' \t\xa0"').casefold())


def header_score(row: Sequence[str], wanted: Collection[str]) -> tuple[int, int]:
    """How much a row looks like the header: by its wanted names, then by its cells that are not empty."""
    names = set(map(_plain, row)) - {""}
    return len(names.intersection(map(_plain, wanted))), len(names)


def _as_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
