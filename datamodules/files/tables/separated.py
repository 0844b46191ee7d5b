"""Text with a separator between its cells, read a block at a time."""

import atexit
import csv
import io
import logging
import re
import threading
import time
import weakref
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import closing, suppress
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from configs.errors import InputError
from datamodules.files.limits import ROW_BYTES, ROWS, SEPARATED_BYTES
from datamodules.files.tables.cells import map_text, unescape_formula
from datamodules.files.tables.sheet import CELLS, HEADER_ROWS, Sheet, header_score

BLOCK_BYTES = ROW_BYTES.most
"""A row must fit in one block."""

_MOST_BLANK_ROWS = 200_000
"""Of those with only spaces or too few separators, each of which costs a call into Python."""
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_log = logging.getLogger(__name__)


class _Ragged(InputError):
    """A row has more or fewer cells than the header."""


class TextSheet(Sheet):
    def __init__(self, path: Path, wanted: Collection[str], open_bytes: Callable[[], Any]) -> None:
        import ftfy

        self._open = open_bytes
        self._encoding = ftfy.guess_bytes(self._first_accents())[1].removesuffix("-variants")
        if not self._encoding.startswith("utf"):
            _log.info("%s is not UTF-8, so it is read as Western European text.", path)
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
            while len(block := file.read(BLOCK_BYTES)) == BLOCK_BYTES:
                if (end := max(block.rfind(b"\n"), block.rfind(b"\r"))) < 0:
                    raise ROW_BYTES.error()
                if not block.isascii():
                    return block[: end + end % 2]  # Cut between characters, in UTF-16 too.
                ROWS.check(rows := rows + (block.count(b"\n") or block.count(b"\r")))
                SEPARATED_BYTES.check(file.tell())
        return block

    def _cells(self, positions: list[int]) -> pd.DataFrame:
        try:
            return self._parse(positions, self._raw_quotes)
        except _Ragged:
            if self._raw_quotes:  # Excel's tab-separated text quotes a cell that has several lines.
                with suppress(InputError):
                    return self._parse(positions, raw_quotes=False)
            raise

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
            with closing(self._batches(positions, raw_quotes, judge)) as batches:
                cells = self._collect(batches, positions)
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

    def _batches(self, positions: list[int], raw_quotes: bool, judge: object) -> Generator[pa.RecordBatch]:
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
        with io.TextIOWrapper(self._open(), self._encoding, newline="") as file:
            lines = islice(iter(partial(file.readline, BLOCK_BYTES), ""), self.header_row - 1, None)
            next(csv.reader(lines, delimiter=self._separator), None)
            # An empty row in the header's place, as the parser cannot take a file with no rows.
            texts = chain(
                [self._separator * (len(names) - 1) + "\n"], iter(partial(file.read, BLOCK_BYTES), "")
            )
            source, released = _Source(_encoded(texts)), threading.Event()
            weakref.finalize(source, released.set)
            try:
                yield from islice(pyarrow.csv.open_csv(source, reading, parsing, converting), 1, None)
            except BaseException:
                _linger_at_exit()
                raise
            finally:
                # Arrow reads ahead in a thread, which crashes or hangs a Python that exits before it ends.
                del source
                released.wait(timeout=10)


@cache
def _linger_at_exit() -> None:
    """A reading thread that was cut off frees its last blocks after its source, with no sign that it has."""
    atexit.register(time.sleep, 0.2)


class _Source:
    """A file, as far as Arrow needs one. No traceback of a failed read keeps it alive."""

    closed = False

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self.read = lambda size: next(blocks, b"")


def _encoded(texts: Iterator[str]) -> Iterator[bytes]:
    size = 0
    for block in map(str.encode, texts):
        SEPARATED_BYTES.check(size := size + len(block))
        yield block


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
