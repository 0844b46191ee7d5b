"""The three kinds of table file, each giving its header first and then only the columns asked for."""

import csv
import gzip
import logging
import re
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from configs.errors import InputError
from datamodules.corpora.cells import map_text, unescape_formula

MAX_ROWS = 20_000_000
MAX_TEXT_BYTES = 16 << 30
MAX_WORKBOOK_BYTES = 4 << 30
MAX_WORKBOOK_CELLS = 100_000_000
BLOCK_BYTES = 4 << 20
"""Text is read a block at a time, so a row must fit in one."""
HEADER_ROWS = 50

_TEXT = pa.dictionary(pa.int32(), pa.string())
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_log = logging.getLogger(__name__)


class Sheet(ABC):
    path: Path
    header: list[str]
    header_row = 0
    """Counted from 1, as in a spreadsheet; 0 where the header is not a row."""

    def has(self, name: str) -> bool:
        return bool(name) and _plain(name) in map(_plain, self.header)

    def describe(self) -> str:
        names = [name[:40] for name in self.header if name]
        if not names or not all(name.isprintable() for name in names):
            return "It has no header: it is empty, corrupt or not a table."
        more = f" and {len(names) - 60} more" if len(names) > 60 else ""
        return f"Its columns are: {', '.join(names[:60])}{more}."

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
        empty = pa.table([pa.array([], _TEXT)] * len(positions), list(map(str, positions)))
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
        batches = (
            pa.record_batch(
                [batch[n].cast(pa.string()).fill_null("").dictionary_encode() for n in names], names
            )
            for batch in self._file.iter_batches(columns=names)
        )
        return self._collect(batches, positions)


class WorkbookSheet(Sheet):
    def __init__(self, path: Path, wanted: Collection[str]) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        self.path = path
        if zipfile.is_zipfile(path):
            self._check_size()
        try:
            with path.open("rb") as file:
                book = CalamineWorkbook.from_filelike(file)
            sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
        except CalamineError as error:
            raise InputError(
                f"{path} is corrupt, locked or no workbook ({error}). Unpack it, or save it as CSV."
            ) from error
        heads = [
            [list(map(_as_text, row)) for row in sheet.to_python(False, HEADER_ROWS)] or [[]]
            for sheet in sheets
        ]
        scores = [max(_score(row, wanted) for row in head) for head in heads]
        best = scores.index(max(scores))
        if (
            len(rivals := [s.name for s, n in zip(sheets, scores, strict=True) if n == scores[best] and n[0]])
            > 1
        ):
            raise InputError(
                f"{path} has tables on sheets {', '.join(rivals)}. Save each as a file of its own."
            )
        self._sheet, self.header = sheets[best], max(heads[best], key=partial(_score, wanted=wanted))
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
        left = self._sheet.start[1]  # Iteration leaves out empty columns on the left, though not empty rows.
        rows = islice(self._sheet.iter_rows(), self.header_row, None)
        while chunk := list(islice(rows, 20_000)):
            columns = [pa.array([_as_text(row[p - left]) for row in chunk], _TEXT) for p in positions]
            yield pa.record_batch(columns, list(map(str, positions)))


class TextSheet(Sheet):
    def __init__(self, path: Path, wanted: Collection[str], gzipped: bool) -> None:
        self.path, self._open = path, partial(gzip.open if gzipped else open, path)
        self._compression = "gzip" if gzipped else None
        self._limit(path.stat().st_size, MAX_TEXT_BYTES, "bytes")
        self._encoding = self._find_encoding()
        with self._open("rt", encoding=self._encoding) as file:
            lines = file.read(BLOCK_BYTES // 16).removeprefix("\ufeff").split("\n")[:HEADER_ROWS]
        candidates = (
            (next(csv.reader([line[:100_000]], delimiter=separator), []), number, separator)
            for number, line in enumerate(lines, 1)
            for separator in ",\t;|"
        )
        self.header, self.header_row, self._separator = max(candidates, key=lambda c: _score(c[0], wanted))
        # Data Viewer writes a word's quotation marks as they are, where a CSV parser would join rows.
        self._raw_quotes = self._separator == "\t" and not lines[self.header_row - 1].startswith('"')

    def _find_encoding(self) -> str:
        """Judged on the first block that is not ASCII, since a file's first accent can come late."""
        import ftfy

        with self._open("rb") as file:
            rows = 0
            while (block := file.read(BLOCK_BYTES)).isascii() and len(block) == BLOCK_BYTES:
                if not (breaks := block.count(b"\n") or block.count(b"\r")):
                    self._limit(BLOCK_BYTES + 1, BLOCK_BYTES, "bytes in a row")
                self._limit(rows := rows + breaks, MAX_ROWS, "rows")
                self._limit(file.tell(), MAX_TEXT_BYTES, "bytes")
        end = block.rfind(b"\n") if len(block) == BLOCK_BYTES else len(block)
        encoding = ftfy.guess_bytes(block[: end + end % 2])[1]  # Cut between characters, in UTF-16 too.
        if not encoding.startswith("utf"):
            _log.info("%s is not UTF-8, so it is read as Western European text.", self.path)
        return encoding.removesuffix("-variants")

    def _cells(self, positions: list[int]) -> pd.DataFrame:
        blank: list[int] = []
        ragged: list[pyarrow.csv.InvalidRow] = []

        def judge(row: pyarrow.csv.InvalidRow) -> str:
            if row.text.strip(self._separator + " \t\x1a"):
                ragged.append(row)
                return "error"
            blank.append(row.number)
            return "skip"

        try:
            cells = self._collect(self._batches(positions, judge), positions)
        except pa.ArrowInvalid as error:
            if "straddl" in str(error):
                self._limit(BLOCK_BYTES + 1, BLOCK_BYTES, "bytes in a row, or has an unclosed quotation mark")
            if not ragged:
                raise
            raise InputError(
                f"{self.path}, row {ragged[0].number}: {ragged[0].actual_columns} cells, but the header has "
                f"{len(self.header)}. Look for a stray separator or quotation mark, or a file cut short."
            ) from error
        if blank:
            cells.index = (pd.RangeIndex(len(cells) + len(blank)) + self.header_row + 1).difference(blank)
        for position in positions:
            column = _unquote(cells[position]) if self._raw_quotes else cells[position]
            cells[position] = map_text(column, unescape_formula)
        return cells

    def _batches(self, positions: list[int], judge: object) -> Iterator[pa.RecordBatch]:
        names = list(map(str, range(len(self.header))))
        chosen = [names[position] for position in positions]
        reading = pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=BLOCK_BYTES,
            skip_rows=self.header_row - 1,
            skip_rows_after_names=1,
            column_names=names,
            encoding=self._encoding,
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self._separator,
            quote_char=not self._raw_quotes and '"',
            newlines_in_values=not self._raw_quotes,
            ignore_empty_lines=False,
            invalid_row_handler=judge,
        )
        converting = pyarrow.csv.ConvertOptions(
            include_columns=chosen, column_types=dict.fromkeys(chosen, _TEXT)
        )
        with pa.input_stream(self.path, self._compression) as file:
            for blocks, batch in enumerate(pyarrow.csv.open_csv(file, reading, parsing, converting)):
                self._limit(blocks * BLOCK_BYTES, MAX_TEXT_BYTES, "bytes")
                yield batch


def _unquote(column: pd.Series) -> pd.Series:
    """Remove quotes that a program put around cells, either around all or around those that needed them."""
    quoted = [cell for cell in column.cat.categories.tolist() if '"' in cell]
    if not quoted:
        return column
    wrapped = all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in quoted)
    everywhere = len(quoted) == (~column.cat.categories.isin(["", ".", "NA"])).sum()
    as_needed = all(_QUOTED.fullmatch(cell) and re.search('[",;]', cell[1:-1]) for cell in quoted)
    if (wrapped and everywhere) or as_needed:
        return map_text(column, lambda cell: cell[1:-1].replace('""', '"') if '"' in cell else cell)
    return column


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip(' \t\xa0"').casefold())


def _score(row: Sequence[str], wanted: Collection[str]) -> tuple[int, int]:
    """How much a row looks like the header: by its wanted names, then by its cells that are not empty."""
    names = set(map(_plain, row)) - {""}
    return len(names.intersection(map(_plain, wanted))), len(names)


def _as_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
