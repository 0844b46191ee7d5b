"""What a skip is: a word that its reader never fixated. It counts as 0; a word with no record does not."""

from collections import Counter

import numpy as np
import pandas as pd

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking.rows.numbering import READING
from datamodules.corpora.eye_tracking.word_table import group_numbers, measures_of, present, was_fixated

UNSKIPPABLE_WORDS = 10
"""A trial of so many words with no fixation was lost by the tracker."""
TELLING_ROWS = 20
STRAY_SHARE = 0.02
"""Fewer rows than this share are slips, and say nothing about how a file was written."""


def settle_skips(rows: pd.DataFrame, empty_is_skip: bool | None, repairs: Counter[str]) -> pd.DataFrame:
    """Write each skip as 0 in all measures, and what the file shows of the first pass as `first_pass_skip`.

    A row with no fixation is a skip if any of its measures is 0, or if a flag says so. For a row that is
    empty, `empty_is_skip` decides, and without that the rest of the file.
    """
    measures = rows[list(measures_of(rows))]
    fixated, flags = was_fixated(rows), rows[present(rows, "skip", "first_pass_skip")]
    marked = ~fixated & ((measures == 0).any(axis=1) | (flags == 1).any(axis=1))
    empty = measures.isna().all(axis=1) & ~marked
    # A flag of 0 says that the word was fixated, for a time that is unknown.
    undecided = empty & ~(flags == 0).any(axis=1)
    if empty_is_skip is None:
        undecided &= _in_any(rows, READING, fixated)
        empty_is_skip = _marks_skips_by_nothing(rows, marked, undecided)
        if empty_is_skip:
            repairs["empty rows taken as skips, as the file marks a skip in no other way"] += undecided.sum()
    skipped = (marked | undecided) if empty_is_skip else marked
    if "reader" in rows:
        repairs["empty rows taken as not recorded; see empty_is_skip="] += (empty & ~skipped).sum()

    rows = rows.copy(deep=False)
    for name, values in measures.items():
        if (skipped & values.isna()).any():
            # A measure that was not exported for a reader's fixated words says nothing of the others.
            has_values = _in_any(rows, ["reader"], fixated & values.notna())
            has_fixations = _in_any(rows, ["reader"], fixated)
            rows[name] = values.mask(skipped & values.isna() & (has_values | ~has_fixations), 0.0)
    first_pass_skip = _first_pass_skips(rows, fixated) if "reader" in rows else None
    if first_pass_skip is not None:
        rows["first_pass_skip"] = first_pass_skip.astype(float).where(fixated).mask(skipped, 1.0)
    if "reader" in rows:
        rows = _settle_empty_first_pass(rows, fixated, repairs)
    if {"reader", "ffd", "trt"} <= set(rows):
        phrase = "fixated words with an ffd of 0, so the file's ffd counts the first pass only"
        repairs[phrase] += ((rows["ffd"] == 0) & (rows["trt"] > 0)).sum()
    return rows.drop(columns=present(rows, "skip", "first_pass_fixation"))


def lost_trials(rows: pd.DataFrame) -> np.ndarray:
    """[rows]: an export lists a trial's words even where the tracker recorded nothing."""
    trials = group_numbers(rows, present(rows, *READING))
    lost = (np.bincount(trials, was_fixated(rows)) == 0) & (np.bincount(trials) >= UNSKIPPABLE_WORDS)
    return lost[trials]


def apply_first_pass_rule(rows: pd.DataFrame, options: CorpusOptions) -> pd.DataFrame:
    if "first_pass_skip" not in rows:
        if options.first_pass_only:
            raise InputError(
                "first_pass_only needs to know the first-pass skips. Set columns.first_pass_skip."
            )
        return rows
    skipped = rows["first_pass_skip"] == 1
    names = [name for name in _first_pass_measures(rows, options) if rows[name].notna().any()]
    return rows.assign(**{name: rows[name].mask(skipped, 0.0) for name in names})


def first_pass_rule(table: pd.DataFrame, options: CorpusOptions) -> str:
    """For a report: one sentence on what a word gets that was skipped on the first pass and read later."""
    if "first_pass_skip" not in table:
        return "The corpus does not mark first-pass skips, so its measures are used as it gives them."
    subject = "A word that was skipped on the first pass and read later"
    names = _first_pass_measures(table, options)
    if not names:
        return f"{subject} keeps the measures that the corpus gives it."
    return f"{subject} has 0 for {', '.join(names)}."


def _first_pass_measures(table: pd.DataFrame, options: CorpusOptions) -> list[str]:
    names = {None: ("gd", "gpt"), True: ("ffd", "gd", "gpt"), False: ()}[options.first_pass_only]
    return present(table, *names)


def _marks_skips_by_nothing(rows: pd.DataFrame, marked: pd.Series, empty: pd.Series) -> bool:
    """Every reader skips some words. In a file that shows none, they are the empty rows."""
    return "reader" in rows and len(rows) >= TELLING_ROWS and not marked.any() and empty.mean() > STRAY_SHARE


def _first_pass_skips(rows: pd.DataFrame, fixated: pd.Series) -> pd.Series | None:
    """For a file with no `first_pass_skip`: the same from other columns, if any shows it."""
    if "first_pass_skip" in rows:
        return None
    if "first_pass_fixation" in rows:
        return ~(rows["first_pass_fixation"] > 0)
    # Whatever its name, a column that marks fixated words as skipped speaks of the first pass.
    signs = [rows[name] == 0 for name in present(rows, "gd", "ffd")]
    if "skip" in rows:
        signs.insert(0, rows["skip"] == 1)
    return next((sign for sign in signs if (sign & fixated).sum() > STRAY_SHARE * fixated.sum()), None)


def _settle_empty_first_pass(rows: pd.DataFrame, fixated: pd.Series, repairs: Counter[str]) -> pd.DataFrame:
    """Some labs leave a first-pass measure empty for a word that was read only later. That is a 0."""
    for name in present(rows, "ffd", "gd", "gpt"):
        empty = fixated & rows[name].isna()
        if not empty.any():
            continue
        exported = _in_any(rows, ["reader"], fixated & ~empty)
        empty &= exported
        if "first_pass_skip" in rows:
            read_later = fixated & exported & (rows["first_pass_skip"] == 1)
            if 2 * (empty & read_later).sum() > read_later.sum():
                rows[name] = rows[name].mask(empty & read_later, 0.0)
        elif empty.sum() > STRAY_SHARE * fixated.sum():  # They may as well be outliers that were trimmed.
            remedy = "if the first pass skipped them, name that column in columns.first_pass_fixation"
            repairs[f"fixated words with an empty {name} taken as not recorded; {remedy}"] += empty.sum()
    return rows


def _in_any(rows: pd.DataFrame, key: tuple[str, ...] | list[str], condition: pd.Series) -> np.ndarray:
    """[rows]: whether the condition holds for any row with the same values in the columns `key`."""
    groups = group_numbers(rows, present(rows, *key))
    return (np.bincount(groups, condition) > 0)[groups]
