"""The meaning of cells. Columns are categoricals of text, so each distinct cell is looked at once."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from configs.errors import InputError

MISSING = frozenset({"", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
"""Where a number or a yes or no is expected. As words they are words."""

_FLAGS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "correct", "c"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n", "incorrect", "wrong", "error", "e"), 0.0),
    **dict.fromkeys(MISSING, np.nan),
}
_NUMBER = r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[+-]?[0-9]{1,2}|e-[0-9]{3})?"
_FORMULA = re.compile(r"'*(?:=.|[-+@\t\r].*\w)", re.DOTALL)


def escape_formula(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def map_text(column: pd.Series, change: Callable[[str], str]) -> pd.Series:
    before = column.cat.categories.tolist()
    after = list(map(change, before))
    if after == before:
        return column
    codes, cells = pd.factorize(pd.Index(after, dtype=str))
    changed = pd.Categorical.from_codes(codes[column.cat.codes], cells, validate=False)
    return pd.Series(changed, column.index, name=column.name)


def to_numbers(column: pd.Series) -> pd.Series:
    """Numbers with a decimal point or comma; NaN where the cell says that there is none."""
    cells = column.cat.categories.str.strip().str.lower()
    cells = cells.str.replace("([0-9])[ \xa0\u202f']([0-9]{3})", r"\1\2", regex=True)
    missing = cells.isin(MISSING)
    refuse_texts(
        column, ~missing & ~cells.str.fullmatch(_NUMBER), "is not a number. Correct or empty the cell"
    )
    numbers = cells.where(~missing, "nan").str.replace(",", ".").astype("double[pyarrow]")
    values = numbers.to_numpy(float, na_value=np.nan)
    for mark in ".,":  # Among values such as 250, a 1,250 is unlikely to be one and a quarter.
        marked = ~missing & cells.str.contains(mark, regex=False)
        grouped = cells.str.fullmatch(f"[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}")
        if grouped[marked].all() and (values[~marked] >= 100).any():
            problem = "may be thousands or a decimal. Save numbers without a thousands separator"
            refuse_texts(column, marked & (values < 100), problem)
    return pd.Series(values[column.cat.codes], column.index, name=column.name)


def has_numbers(column: pd.Series) -> bool:
    return bool(column.cat.categories.str.strip().str.lower().str.fullmatch(_NUMBER).any())


def are_flags(column: pd.Series) -> bool:
    return bool(column.cat.categories.str.strip().str.lower().isin(list(_FLAGS)).all())


def to_flags(column: pd.Series, remedy: str = "Write 1 or 0") -> pd.Series:
    """1 for yes, 0 for no and NaN for unknown."""
    cells = column.cat.categories.str.strip().str.lower()
    refuse_texts(column, ~cells.isin(list(_FLAGS)), f"is neither yes nor no. {remedy}")
    return pd.Series(cells.map(_FLAGS).to_numpy(float)[column.cat.codes], column.index, name=column.name)


def refuse_rows(column: pd.Series, bad: pd.Series | NDArray[np.bool_], problem: str) -> None:
    """Name the first bad cell, if there is one. The caller adds the file's name."""
    if bad.any():
        first = int(np.argmax(bad))
        cell = column.iloc[first]
        shown = f"{cell:g}" if isinstance(cell, float) else repr(str(cell)[:40])
        raise InputError(f"row {column.index[first]}, column {column.name}: {shown} {problem}.")


def refuse_texts(column: pd.Series, bad_categories: NDArray[np.bool_], problem: str) -> None:
    """`refuse_rows`, given a verdict for each distinct text."""
    if bad_categories.any():
        refuse_rows(column, np.asarray(bad_categories)[column.cat.codes], problem)
