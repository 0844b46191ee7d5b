"""Text with a separator between its cells, read a block at a time."""

import csv
import io
import logging
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from configs.errors import InputError
from datamodules.corpora.cells import map_text, unescape_formula
from datamodules.corpora.sheets import CELLS, HEADER_ROWS, MAX_ROWS, Sheet, header_score

MAX_TEXT_BYTES = 16 << 30
BLOCK_BYTES = 4 << 20
"""A row must fit in one block."""

_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_log = logging.getLogger(__name__)


class TextSheet(Sheet):
    def __init__(self, path: Path, wanted: Collection[str], open_bytes: Callable[[], Any]) -> None:
        self.path, self._open = path, open_bytes
        self._limit(path.stat().st_size, MAX_TEXT_BYTES, "bytes")
        self._encoding = self._find_encoding()
        with io.TextIOWrapper(self._open(), self._encoding) as file:
            lines = file.read(BLOCK_BYTES // 16).removeprefix("\ufeff").split("\n")[:HEADER_ROWS]
        candidates = (
            (next(csv.reader([line[:100_000]], delimiter=separator), []), number, separator)
            for number, line in enumerate(lines, 1)
            for separator in ",\t;|"
        )
        self.header, self.header_row, self._separator = max(
            candidates, key=lambda c: header_score(c[0], wanted)
        )
        if not any(map(str.strip, self.header)) or re.search("[\0-\x08\x0e-\x1f]", "".join(self.header)):
            raise InputError(f"{path} has no header: it is empty, corrupt or not a table. Export it again.")
        self.header = list(map(unescape_formula, self.header))
        self._header_only = (
            self.header_row == len(lines) and len(lines[-1]) < 100_000 and len(lines) < HEADER_ROWS
        )
        # Data Viewer writes a word's quotation marks as they are, where a CSV parser would join rows.
        self._raw_quotes = self._separator == "\t" and not lines[self.header_row - 1].startswith('"')

    def _find_encoding(self) -> str:
        """Judged on the first block that is not ASCII, since a file's first accent can come late."""
        import ftfy

        with self._open() as file:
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
        if self._header_only:  # With no line break after it, which the parser cannot take.
            return self._collect([], positions)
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
            escaped = column.cat.categories.str.startswith("'").any()
            cells[position] = map_text(column, unescape_formula) if escaped else column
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
            include_columns=chosen, column_types=dict.fromkeys(chosen, CELLS)
        )
        with self._open() as file:
            for blocks, batch in enumerate(pyarrow.csv.open_csv(file, reading, parsing, converting)):
                self._limit(blocks * BLOCK_BYTES, MAX_TEXT_BYTES, "bytes")
                yield batch


def _unquote(column: pd.Series) -> pd.Series:
    """Remove quotes that a program put around cells, either around all or around those that needed them."""
    quoted = column.cat.categories[column.cat.categories.str.contains('"')].tolist()
    if not quoted:
        return column
    wrapped = all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in quoted)
    everywhere = len(quoted) == (~column.cat.categories.isin(["", ".", "NA"])).sum()
    as_needed = all(_QUOTED.fullmatch(cell) and re.search('[",;]', cell[1:-1]) for cell in quoted)
    if (wrapped and everywhere) or as_needed:
        return map_text(column, lambda cell: cell[1:-1].replace('""', '"') if '"' in cell else cell)
    return column
