"""From a row per reader and word to a row per word."""

import numpy as np
import pandas as pd

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking.word_table import (
    COLUMNS,
    DURATIONS,
    ITEM,
    TEXTS,
    first_rows,
    group_numbers,
    measures_of,
    own_columns,
    present,
    was_fixated,
)

_PER_READER = ("reader", "correct", "first_pass_skip")


def choose_condition(table: pd.DataFrame, condition: str | None) -> pd.DataFrame:
    """The rows of one condition, whatever its letter case; all rows if none is named."""
    if condition is None:
        return table
    names = table["condition"].unique().tolist()
    chosen = [name for name in names if name.casefold() == condition.casefold()]
    if len(chosen) != 1:
        choices = (
            f"Choose from: {', '.join(sorted(names))}" if any(names) else "It has none, so leave that out"
        )
        raise InputError(f"The corpus has no condition '{condition}'. {choices}.")
    return table if len(names) == 1 else table[table["condition"] == chosen[0]]


def counted_rows(table: pd.DataFrame, options: CorpusOptions) -> pd.Series:
    """Whether each row enters the averages. A reader whose answer is unknown does."""
    if options.correct_only and "correct" in table:
        return table["correct"] != 0
    return pd.Series(True, table.index)


def average_readers(table: pd.DataFrame, options: CorpusOptions) -> pd.DataFrame:
    """Average each word's measures over its readers.

    Args:
        table: A corpus's table, with a row per reader and word.
        options: Which readers count, and whether a skip counts as 0. A reader with no value never counts.

    Returns:
        A row per condition, passage and word, in reading order, without passages that have no reader left.
        `readers` is how many had a value. Where the table allows it, `fixprop` (the share of readers who
        fixated the word) and `accuracy` (of all the passage's readers) are added. Of the user's own columns,
        numbers are averaged, and text is kept where the readers agree on it.
    """
    table = choose_condition(table if "condition" in table else table.assign(condition=""), options.condition)
    slots = group_numbers(table, [*ITEM, "word_index"])
    averaged = table.iloc[_standing_rows(table, slots)].reset_index(drop=True)

    def mean(values: pd.Series, counted: pd.Series | bool = True) -> np.ndarray:
        known = (values.notna() & counted).to_numpy()
        counts = np.bincount(slots, known)
        return np.bincount(slots, np.where(known, values, 0)) / np.where(counts, counts, np.nan)

    counted, measures = counted_rows(table, options), list(measures_of(table))
    recorded = counted & table[measures].notna().any(axis=1)
    leave_skips_out = "reader" in table and not options.skips_as_zero
    for name in measures:
        fixated = table[name] > 0 if leave_skips_out and name in DURATIONS else True
        averaged[name] = mean(table[name], counted & fixated)
    if "reader" in table and "fixprop" not in table:
        averaged["fixprop"] = mean(was_fixated(table), recorded)
    for name in present(table, "relevance", "critical"):
        averaged[name] = mean(table[name])
    # Boxes stay those of one reader: the mean of two places on a page is neither of them.
    averaged = averaged[[name for name in present(averaged, *COLUMNS) if name not in _PER_READER]]
    for name in own_columns(table):
        averaged[name] = _own_values(table[name], slots)
    averaged["readers"] = np.bincount(slots, recorded).astype(np.int64)
    if "correct" in table:
        averaged["accuracy"] = mean(table["correct"])
    items = group_numbers(averaged, ITEM)
    order = np.lexsort((averaged["word_index"], items))
    item_was_read = np.bincount(items, averaged["readers"]) > 0
    word_is_kept = item_was_read[items]
    order = order[word_is_kept[order]]
    return averaged.iloc[order].astype(dict.fromkeys(present(averaged, *TEXTS), str)).reset_index(drop=True)


def _own_values(column: pd.Series, slots: np.ndarray) -> np.ndarray:
    """[slots]: the value that the readers agree on. Where they do not, their mean, or no text."""
    if pd.api.types.is_numeric_dtype(column):
        words = column.astype(float).groupby(slots)
        return words.mean().mask(words.min() == words.max(), words.min()).to_numpy()
    codes, texts = pd.factorize(column)
    blank = (codes < 0) | (column == "").to_numpy()
    words = pd.Series(codes).mask(blank).groupby(slots)
    agreed = words.min().where(words.min() == words.max(), -1).to_numpy(np.int64)
    return np.array([*texts, ""], dtype=object)[agreed]


def _standing_rows(table: pd.DataFrame, slots: np.ndarray) -> np.ndarray:
    """[slots]: the row of the reader who is first by name, so that the order of the rows does not matter."""
    if "reader" not in table:
        return first_rows(slots)
    codes, names = pd.factorize(table["reader"])
    ranks = np.asarray(names, str).argsort().argsort()[codes]
    least = np.full(slots.max(initial=-1) + 1, np.iinfo(np.int64).max)
    np.minimum.at(least, slots, ranks * len(table) + np.arange(len(table)))
    return least % len(table)
