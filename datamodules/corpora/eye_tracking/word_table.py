"""The word table: the one form that every source of gaze, measured or predicted, is turned into."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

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

ITEM = ["condition", "passage"]
"""The columns that name a text as read under one condition."""
UNKNOWN_WORD = "[?]"
"""Stands for a word that nobody fixated, in a fixation report read without its text."""


def measures_of(table: pd.DataFrame) -> tuple[str, ...]:
    return tuple(name for name in MEASURES if name in table)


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
