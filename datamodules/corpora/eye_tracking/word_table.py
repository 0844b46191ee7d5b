"""The word table: the one form that every source of gaze, measured or predicted, is turned into."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from configs.errors import InputError
from datamodules.corpora.passages import Passage
from datamodules.files.tables import write_table

DURATIONS = ("trt", "ffd", "gd", "gpt")
MEASURES = (*DURATIONS, "nfix", "fixprop")
CMCL_MEASURES = ("nfix", "ffd", "gpt", "trt", "fixprop")
BOX = ("left", "top", "right", "bottom")
FLAGS = ("correct", "first_pass_skip", "critical")
TEXTS = ("reader", "condition", "passage", "word", "question", "question_type", "source", "unit")
COLUMNS = (
    *("reader", "condition", "passage", "word_index", "word"),
    *MEASURES,
    *BOX,
    *("sentence", "paragraph", "relevance"),
    *FLAGS,
    *("question", "question_type", "source", "unit"),
)

DERIVED = ("readers", "accuracy", "item", "item_index")
"""What averaging and the join to questions add."""
OWN = "own:"
"""Stands before the name of a user's own column until the corpus is read, so that it clashes with none."""

ITEM = ["condition", "passage"]
"""The columns that name a text as read under one condition."""
UNKNOWN_WORD = "[?]"
"""Stands for a word that nobody fixated, in a fixation report read without its text."""


def measures_of(table: pd.DataFrame) -> tuple[str, ...]:
    return tuple(name for name in MEASURES if name in table)


def own_columns(table: pd.DataFrame) -> list[str]:
    """The user's own columns, such as part of speech or cloze probability, in a table or its averages."""
    return [name for name in table if name not in (*COLUMNS, *DERIVED)]


def was_fixated(table: pd.DataFrame) -> pd.Series:
    """Whether any of a row's measures shows a fixation."""
    return (table[list(measures_of(table))] > 0).any(axis=1)


def present(table: pd.DataFrame, *names: str) -> list[str]:
    return [name for name in names if name in table]


def group_numbers(table: pd.DataFrame, columns: Sequence[str]) -> NDArray[np.int64]:
    """[rows]: the group of each row, numbered from 0 in order of first appearance."""
    numbers = np.zeros(len(table), dtype=np.int64)
    for name in columns:
        codes, values = pd.factorize(table[name], use_na_sentinel=False)
        if len(values) > 1:
            numbers = pd.factorize(numbers * len(values) + codes)[0]
    return numbers


def first_rows(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """[groups]: the first row of each group of `group_numbers`."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))


def constant(text: str, rows: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(rows, dtype=np.int8), [text])


def natural_ranks(column: pd.Series) -> NDArray[np.int64]:
    """[rows]: the place of each cell of a categorical in an order where "p2" comes before "p10"."""
    padded = [re.sub("[0-9]+", lambda digits: digits[0].zfill(20), text) for text in column.cat.categories]
    order = np.lexsort((np.array(column.cat.categories, object), np.array(padded, object)))
    return np.argsort(order)[column.cat.codes]


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def from_records(records: Sequence[tuple], columns: Sequence[str]) -> pd.DataFrame:
    """Rows that came from no table, in the form that a table's are parsed into."""
    if not records:
        raise InputError("it holds no words. Copy the file again.")
    rows = pd.DataFrame(records, pd.RangeIndex(len(records)) + 1, columns)
    return rows.astype({name: "category" if name in TEXTS else float for name in columns})


def predicted_table(passages: Sequence[Passage], values: NDArray[np.floating]) -> pd.DataFrame:
    """The word table of predictions, given as [words, 5] in the order of `CMCL_MEASURES`."""
    rows = [(passage.id, *word) for passage in passages for word in enumerate(passage.words)]
    if values.shape != (len(rows), len(CMCL_MEASURES)):
        raise ValueError(f"Expected values of shape {(len(rows), len(CMCL_MEASURES))}, not {values.shape}.")
    table = pd.DataFrame(rows, columns=["passage", "word_index", "word"])
    return table.assign(**dict(zip(CMCL_MEASURES, values.T, strict=True)), source="predicted", unit="cmcl")


def write_word_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write as CSV, TSV, xlsx or Parquet, always saying where the gaze came from and in which unit."""
    frame = frame.assign(source=frame.get("source", "measured"), unit=frame.get("unit", "ms"))
    if "condition" in frame and (frame["condition"] == "").all():
        frame = frame.drop(columns="condition")
    whole = [name for name, column in frame.select_dtypes("floating").items() if _is_whole(column)]
    write_table(frame.astype(dict.fromkeys(whole, "Int64")), path)


def _is_whole(column: pd.Series) -> bool:
    return bool((((column % 1 == 0) & (column.abs() < 2**53)) | column.isna()).all())
