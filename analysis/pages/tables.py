"""A table set for reading: which columns it shows, and how each cell is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from analysis.pages import wording

P_VALUES = ("p", "q", "p_adjusted")


@dataclass(frozen=True)
class Column:
    key: str
    """The frame's column, by which the rows sort. Those named in `P_VALUES` are written as p-values."""
    heading: str = ""
    """By default, the key in words."""
    digits: int = 3
    sign: bool = False
    """Write + before a positive number."""
    bounds: tuple[str, str] | None = None
    """The frame's columns for the interval, which follows the value in the same cell."""
    text: str | None = None
    """A column of the frame that holds the cells ready written."""

    @property
    def title(self) -> str:
        words = self.key.replace("_", " ")
        return self.heading or (words if len(words) == 1 else words.capitalize())

    def write(self, row: dict[str, Any]) -> str:
        value = row[self.text or self.key]
        if pd.isna(value):
            return wording.MISSING
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, int):
            return wording.number(value, 0)
        if not isinstance(value, float):
            return str(value)
        if self.key in P_VALUES:
            return wording.p_value(value)
        if self.bounds and pd.notna(row[self.bounds[0]]):
            low, high = (row[bound] for bound in self.bounds)
            return wording.estimate(value, low, high, self.digits, sign=self.sign)
        return (wording.signed if self.sign else wording.number)(value, self.digits)


class Cell(NamedTuple):
    heading: str
    text: str
    value: float | None
    """What a numeric cell sorts by."""
    numeric: bool


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    caption: str
    columns: Sequence[Column] = ()
    """By default all, with `low` and `high` as the interval of the column before them."""
    file: str = ""
    """The file beside the page that holds all of it."""
    fold: Sequence[str] = ()
    """Keys of columns that, if they hold one value, are stated once above the table and take no room."""

    def shown(self) -> list[Column]:
        columns = self.columns or _all_columns(self.frame)
        return [column for column in columns if not self._is_folded(column)]

    def folded(self) -> dict[str, str]:
        """The one value of each folded column, by heading."""
        columns = filter(self._is_folded, self.columns or _all_columns(self.frame))
        return {column.title: column.write(self.frame.head(1).to_dict("records")[0]) for column in columns}

    def is_numeric(self, column: Column) -> bool:
        return self.frame[column.key].dtype.kind in "iuf"

    def rows(self) -> list[list[Cell]]:
        columns = [(column, self.is_numeric(column)) for column in self.shown()]
        rows = []
        for row in self.frame.to_dict("records"):
            cells = []
            for column, numeric in columns:
                value = row[column.key] if numeric and pd.notna(row[column.key]) else None
                cells.append(Cell(column.title, column.write(row), value, numeric))
            rows.append(cells)
        return rows

    def as_text(self) -> pd.DataFrame:
        """The cells as they are written, under their headings."""
        texts = [[cell.text for cell in row] for row in self.rows()]
        return pd.DataFrame(texts, columns=[column.title for column in self.shown()])

    def _is_folded(self, column: Column) -> bool:
        return column.key in self.fold and self.frame[column.key].nunique(dropna=False) == 1


def _all_columns(frame: pd.DataFrame) -> list[Column]:
    keys = list(frame.columns)
    if "low" not in keys[1:] or "high" not in keys:
        return [Column(key) for key in keys]
    estimate = keys[keys.index("low") - 1]
    return [
        Column(key, bounds=("low", "high") if key == estimate else None)
        for key in keys
        if key not in ("low", "high")
    ]
