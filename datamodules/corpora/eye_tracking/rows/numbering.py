"""Numbering words and naming passages, where a file does so in its own way or not at all."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from configs.errors import InputError
from datamodules.corpora.eye_tracking.word_table import (
    ITEM,
    fingerprint,
    group_numbers,
    natural_ranks,
    present,
)
from datamodules.files.tables.cells import has_numbers, map_text, refuse_rows, to_numbers

MAX_WORD_INDEX = 100_000_000
READING = ("reader", "condition", "passage", "trial", "question")
"""The columns that together name one reading of a passage, as far as a file has them."""


def word_numbers(rows: pd.DataFrame, ids: pd.Series | None, repairs: Counter[str]) -> pd.Series:
    """Numbers that rise through each passage, from the file's word `ids` or else from its row order."""
    if ids is None:
        return _row_order(rows, repairs)
    of_fixations = "duration" in rows
    if of_fixations or has_numbers(ids):
        numbers = to_numbers(ids)
        odd = (numbers % 1 > 0) | (numbers.abs() > MAX_WORD_INDEX)
        refuse_rows(ids, odd, "is no word number. Count the words of each passage in whole numbers")
        refuse_rows(ids, numbers.isna() & (not of_fixations), "is no word number")
        return numbers
    ids = map_text(ids, str.strip)
    refuse_rows(ids, ids == "", "is no word number")
    if ids.cat.categories.str.replace("[0-9]+", "0", regex=True).nunique() > 1:
        return _row_order(rows, repairs)
    # Ids of one shape, such as a line and two letters in 0:5:9, have an order of their own.
    passages = group_numbers(rows, present(rows, *(ITEM if "passage" in rows else READING)))
    return pd.Series(natural_ranks(ids), rows.index).groupby(passages).rank(method="dense")


def name_passages(rows: pd.DataFrame, repairs: Counter[str]) -> pd.DataFrame:
    """Where no column names the passage, trials with the same words are readings of the same one."""
    if "passage" in rows:
        return rows
    if "trial" not in rows:
        raise InputError("no column tells the passages apart. Name one, as in columns.passage=ITEM.")
    trials = group_numbers(rows, present(rows, "reader", "trial"))
    ordered = rows.assign(trial=trials).drop_duplicates(["trial", "word_index"]).sort_values("word_index")
    names = []
    for text in ordered["word"].astype(object).groupby(ordered["trial"]).agg(" ".join):
        opening = re.findall(r"\w+", text[:100])[:3]
        names.append("-".join([*opening, fingerprint(text.replace(" ", ""))]))
    repairs["passages named after their words, as no column names them"] += len(set(names))
    return rows.assign(passage=pd.Categorical(names).take(trials))


def _row_order(rows: pd.DataFrame, repairs: Counter[str]) -> pd.Series:
    trials = rows["word"].groupby(group_numbers(rows, present(rows, *READING)))
    codes = rows["word"].cat.codes.to_numpy()
    for positions in trials.indices.values():
        if _comes_twice(codes[positions]):
            raise InputError(
                f"the passage that starts in row {rows.index[positions[0]]} repeats its words, and no column "
                "numbers them. Name the readers with columns.reader, or the numbers with columns.word_index."
            )
    repairs["trials with their words numbered in the order of the rows"] += trials.ngroups
    return trials.cumcount().astype(float)


def _comes_twice(words: np.ndarray) -> bool:
    """Whether the words look like several readings of one text, word by word or one after the other."""
    opening = words[:4]
    if len(words) < 4:
        return False
    starts = (np.lib.stride_tricks.sliding_window_view(words, len(opening)) == opening).all(axis=1)
    periods = [start for start in np.flatnonzero(starts)[1:20] if 2 * start <= len(words)]
    doubled = (words[1:] == words[:-1]).mean() > 1 / 3
    return doubled or any((words[period:] == words[:-period]).mean() > 0.9 for period in periods)
