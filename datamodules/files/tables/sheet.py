"""What all table files share: each gives its header first, and then only the columns asked for."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from configs.errors import InputError
from datamodules.files.column_names import plain_name
from datamodules.files.limits import HELD_BYTES, ROWS

HEADER_ROWS = 50
LISTED_COLUMNS = 300

CELLS = pa.dictionary(pa.int32(), pa.string())


class Sheet(ABC):
    header: list[str]
    header_row = 0
    """Counted from 1, as in a spreadsheet; 0 where the header is not a row."""
    encoding = "utf-8"

    def has(self, name: str) -> bool:
        return bool(name) and plain_name(name) in self._plain_names

    @cached_property
    def _plain_names(self) -> set[str]:
        return set(map(plain_name, self.header))

    def spellings(self, name: str) -> list[str]:
        """The header's names that differ from this one at most in case and spacing."""
        return [found for found in self.header if plain_name(found) == plain_name(name)]

    def describe(self) -> str:
        names = [name[:40] for name in self.header if name]
        if len(names) == 1:
            return f"Its one column is: {names[0]}. Separate columns by commas, semicolons, tabs or bars."
        more = f" and {len(names) - LISTED_COLUMNS} more" if len(names) > LISTED_COLUMNS else ""
        return f"Its columns are: {', '.join(names[:LISTED_COLUMNS]) or 'none'}{more}."

    def read(self, names: Sequence[str], others: Sequence[int] = ()) -> pd.DataFrame:
        """The named columns, and by their position the `others`, which do not keep an empty row."""
        positions = {name: self.position(name) for name in names}
        distinct = sorted(set(positions.values()))
        cells = self._cells(sorted({*distinct, *others}))
        empty = repeats_header = np.ones(len(cells), dtype=bool)
        for position in distinct:
            texts, codes = cells[position].cat.categories.str.strip(), cells[position].cat.codes
            name = self.header[position].strip()
            empty = empty & (texts == "")[codes]
            # Files that were joined end to end repeat the header, and with it the byte-order mark.
            repeats_header = repeats_header & texts.isin([name, f"\ufeff{name}"])[codes]
        unwanted = empty | (repeats_header & (len(distinct) > 2))
        if unwanted.any():
            cells = cells[~unwanted].apply(lambda column: column.cat.remove_unused_categories())
        labels = [*positions.items(), *((position, position) for position in others)]
        return pd.DataFrame({label: cells[position] for label, position in labels})

    @abstractmethod
    def _cells(self, positions: list[int]) -> pd.DataFrame:
        """The rows below the header, with columns named by position."""

    def position(self, name: str) -> int:
        alike = [i for i, found in enumerate(self.header) if plain_name(found) == plain_name(name)]
        exact = [i for i in alike if self.header[i] == name]
        if len(exact or alike) > 1:
            raise InputError(f"it has several columns named {name}. Rename all but one.")
        return (exact or alike)[0]

    def _collect(self, batches: Iterable[pa.RecordBatch], positions: list[int]) -> pd.DataFrame:
        """Batches of `CELLS` as one table."""
        kept, rows, size = [], 0, 0
        for batch in batches:
            rows += len(batch)
            size += sum(column.dictionary.nbytes for column in batch.columns)
            ROWS.check(rows)
            HELD_BYTES.check(size)
            kept.append(batch)
        empty = pa.table([pa.array([], CELLS)] * len(positions), list(map(str, positions)))
        cells = (pa.Table.from_batches(kept) if kept else empty).to_pandas()
        return cells.set_axis(positions, axis=1).set_axis(pd.RangeIndex(rows) + self.header_row + 1)


def header_score(row: Sequence[str], wanted: Collection[str]) -> tuple[int, int]:
    """How much a row looks like the header: by its wanted names, then by its cells that are not empty."""
    names = set(map(plain_name, row)) - {""}
    return len(names.intersection(map(plain_name, wanted))), len(names)
