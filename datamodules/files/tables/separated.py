"""Text with a separator between its cells, parsed by Arrow a block at a time."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from configs.errors import InputError
from datamodules.files.limits import HELD_BYTES, ROW_BYTES, ROWS, SEPARATED_BYTES
from datamodules.files.tables.cells import map_text, unescape_formula
from datamodules.files.tables.sheet import CELLS, HEADER_ROWS, Sheet, header_score
from datamodules.files.text_encoding import find_encoding

BLOCK_BYTES = ROW_BYTES.most
"""A row must fit in one block."""

_MOST_BLANK_ROWS = 200_000
"""Of those with only spaces or too few separators, each of which costs a call into Python."""
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


class _Ragged(InputError):
    """A row has more or fewer cells than the header."""


class TextSheet(Sheet):
    """The header is the line, and the separator the mark, that together give most of the wanted names."""

    def __init__(
        self, path: Path, wanted: Collection[str], open_bytes: Callable[[], Any], encoding: str | None
    ) -> None:
        self._open = open_bytes
        self.encoding = find_encoding(self._first_accents(), path, encoding)
        with io.TextIOWrapper(self._open(), self.encoding) as file:
            lines = file.read(BLOCK_BYTES // 16).removeprefix("\ufeff").split("\n")[:HEADER_ROWS]
        candidates = (
            (next(csv.reader([line[:100_000]], delimiter=separator), []), number, separator)
            for number, line in enumerate(lines, 1)
            for separator in ",\t;|"
        )
        self.header, self.header_row, self._separator = max(
            candidates, key=lambda candidate: header_score(candidate[0], wanted)
        )
        if not any(map(str.strip, self.header)) or re.search("[\0-\x08\x0e-\x1f]", "".join(self.header)):
            raise InputError(
                "it has no header: it is empty, corrupt or in another format. Save it as UTF-8 CSV."
            )
        self.header = list(map(unescape_formula, self.header))
        # Data Viewer writes a word's quotation marks as they are, where a CSV parser would join rows.
        self._raw_quotes = self._separator == "\t" and not lines[self.header_row - 1].startswith('"')

    def _first_accents(self) -> bytes:
        """The first block that is not ASCII, which can come late in a file."""
        with self._open() as file:
            rows = 0
            for block in iter(partial(file.read, BLOCK_BYTES), b""):
                block += file.readline(BLOCK_BYTES)
                if not block.isascii() or b"\0" in block:
                    return block
                rows = _check_block(block, rows, file.tell())
        return b""

    def _cells(self, positions: list[int]) -> pd.DataFrame:
        try:
            return self._parse(positions, self._raw_quotes)
        except _Ragged:
            if self._raw_quotes:  # Excel's tab-separated text quotes a cell that has several lines.
                with suppress(InputError):
                    return self._parse(positions, raw_quotes=False)
            raise

    @cached_property
    def _body(self) -> pa.Buffer:
        """The rows below the header, as compressed UTF-8 in Arrow's own memory.

        Arrow reads ahead in a thread. Were it reading from Python, a refusal could crash Python's exit.
        """
        body, rows, size = pa.BufferOutputStream(), 0, 0
        with (
            io.TextIOWrapper(self._open(), self.encoding, newline="") as file,
            pa.CompressedOutputStream(body, "zstd") as compressed,
        ):
            lines = islice(iter(partial(file.readline, BLOCK_BYTES), ""), self.header_row - 1, None)
            next(csv.reader(lines, delimiter=self._separator), None)
            # An empty row in the header's place, as the parser cannot take a file with no rows.
            compressed.write(f"{self._separator * (len(self.header) - 1)}\n".encode())
            for block in map(str.encode, iter(partial(file.read, BLOCK_BYTES), "")):
                size += len(block)
                rows = _check_block(block, rows, size)
                compressed.write(block)
                HELD_BYTES.check(body.tell())
        return body.getvalue()

    def _parse(self, positions: list[int], raw_quotes: bool) -> pd.DataFrame:
        blank: list[int] = []
        ragged: list[pyarrow.csv.InvalidRow] = []

        def judge(row: pyarrow.csv.InvalidRow) -> str:
            if row.text.strip(self._separator + " \t\x1a") or len(blank) > _MOST_BLANK_ROWS:
                ragged.append(row)
                return "error"
            blank.append(row.number + self.header_row - 1)
            return "skip"

        try:
            cells = self._collect(self._batches(positions, raw_quotes, judge), positions)
        except pa.ArrowInvalid as error:
            if "straddl" in str(error):
                raise ROW_BYTES.error() from error
            if not ragged:
                raise
            raise _Ragged(
                f"row {ragged[0].number + self.header_row - 1}: {ragged[0].actual_columns} cells, but the "
                f"header has {len(self.header)}. Look for a stray separator, quotation mark or note, or a "
                "file cut short."
            ) from error
        if blank:
            cells.index = (pd.RangeIndex(len(cells) + len(blank)) + self.header_row + 1).difference(blank)
        for position in positions:
            column = _unquote(cells[position]) if raw_quotes else cells[position]
            escaped = column.cat.categories.str.startswith("'").any()
            cells[position] = map_text(column, unescape_formula) if escaped else column
        return cells

    def _batches(self, positions: list[int], raw_quotes: bool, judge: object) -> Iterator[pa.RecordBatch]:
        names = list(map(str, range(len(self.header))))
        chosen = [names[position] for position in positions]
        reading = pyarrow.csv.ReadOptions(use_threads=False, block_size=4 * BLOCK_BYTES, column_names=names)
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self._separator,
            quote_char=not raw_quotes and '"',
            newlines_in_values=not raw_quotes,
            ignore_empty_lines=False,
            invalid_row_handler=judge,
        )
        converting = pyarrow.csv.ConvertOptions(
            include_columns=chosen, column_types=dict.fromkeys(chosen, CELLS)
        )
        source = pa.input_stream(self._body, "zstd")
        batches = iter(pyarrow.csv.open_csv(source, reading, parsing, converting))
        first = next(batches)[1:]  # Coded anew, so that the added row leaves no unused "" behind.
        yield pa.record_batch(
            [cells.dictionary_decode().dictionary_encode() for cells in first.columns], chosen
        )
        yield from batches


def _check_block(block: bytes, rows_before: int, size: int) -> int:
    """Refuse a file past a limit as soon as that shows, and return its rows so far."""
    rows = block.count(b"\n") or block.count(b"\r")
    if not rows and len(block) >= BLOCK_BYTES:
        raise ROW_BYTES.error()
    ROWS.check(rows_before + rows - HEADER_ROWS)
    SEPARATED_BYTES.check(size)
    return rows_before + rows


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
