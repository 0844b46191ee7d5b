"""Rows that stand for the same word or fixation."""

import shlex

import numpy as np
import pandas as pd

from configs.errors import InputError
from datamodules.corpora.eye_tracking.layouts.advice import columns_like
from datamodules.corpora.eye_tracking.word_table import OWN, group_numbers


def drop_duplicates(table: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """Drop rows that repeat another exactly, and refuse two different rows under one key."""
    if not _has_repeats(table, key):
        return table
    own = [name for name in table if name.startswith(OWN)]
    unique = table[~table.drop(columns=own).duplicated()]
    numbers = group_numbers(unique, key)
    repeats = np.flatnonzero(pd.Index(numbers).duplicated())
    if not len(repeats):
        return unique
    pair = unique.iloc[np.flatnonzero(numbers == numbers[repeats[0]])[:2]]
    places = [f"{row[1]} of {row[0]}" if isinstance(row, tuple) else str(row) for row in pair.index]
    passage = f" of passage {pair['passage'].iloc[0]}" if "passage" in pair else ""
    raise InputError(
        f"rows {' and '.join(places)} are duplicates with different values, for one word{passage}. "
        + _remedy([name.removeprefix(OWN) for name in own if pair[name].nunique() > 1])
    )


def _has_repeats(table: pd.DataFrame, key: list[str]) -> bool:
    """Sorting takes less memory than numbering millions of distinct keys."""
    groups = group_numbers(table, key[:-1])
    last, values = pd.factorize(table[key[-1]], use_na_sentinel=False)
    return not np.diff(np.sort(groups * len(values) + last)).all()


def _remedy(differing: list[str]) -> str:
    for column in columns_like("reader", differing)[:1]:
        return (
            f"They differ in {column}. If that is the reader, add {shlex.quote(f'columns.reader={column}')}"
        )
    known = f"They differ in {', '.join(differing[:8])}. " if differing else ""
    return (
        f"{known}Remove one, or name what tells them apart with columns.reader, columns.passage or "
        "columns.condition. If each row is a fixation, name its length with columns.duration."
    )
