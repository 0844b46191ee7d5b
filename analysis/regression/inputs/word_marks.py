"""What the questions add to a passage's words: which words are relevant, and the question's type."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.pages.wording import count
from analysis.regression.inputs.design import SCOPES
from analysis.words.text import PLACE
from datamodules.corpora.question_types import question_types
from datamodules.corpora.questions import Question

_KNOWN_TYPES = {name.casefold(): name for name in (*SCOPES["local"], *SCOPES["global"])}


def types_of(questions: Sequence[Question], gaze: pd.DataFrame) -> tuple[list[str], str]:
    """Each question's type, by the corpus, else the question itself, else the tagger; and their source."""
    if "question_type" in gaze:
        given = gaze.groupby("passage")["question_type"].first()
        questions = [replace(question, type=given[question.id] or question.type) for question in questions]
    types, source = question_types(questions)
    return [_KNOWN_TYPES.get(name.casefold(), name) for name in types], source


def relevance_of(
    questions: Sequence[Question], words: pd.DataFrame, gaze: pd.DataFrame, notes: list[str]
) -> tuple[np.ndarray, str]:
    """[words]: how much each matters to its question, and what stands for that. `gaze` may be empty."""
    ratings = _mark(words, gaze, "relevance", "mean")
    if ratings.notna().any():
        if ratings.isna().any():
            notes.append(f"Relevance counts as 0 for {count(ratings.isna().sum(), 'word')} without a rating.")
        return ratings.fillna(0).to_numpy(float), "the corpus's rating"
    critical = _mark(words, gaze, "critical", "max")
    if critical.gt(0).any():
        return critical.fillna(0).to_numpy(float), "the critical span"

    marked, kinds = [], set()
    for question in questions:
        answer = [(first.start, first.end) for first in question.answers[:1]]
        marked.append(question.passage.words_within(question.evidence or answer))
        if question.evidence or answer:
            kinds.add("the critical span" if question.evidence else "the answer span")
    name = "the critical or answer span" if len(kinds) > 1 else "".join(kinds)
    return np.concatenate(marked).astype(float), name


def _mark(words: pd.DataFrame, gaze: pd.DataFrame, column: str, over_conditions: str) -> pd.Series:
    """[words]: what a column of the corpus says of each word; NaN where it says nothing."""
    if column not in gaze:
        return pd.Series(np.nan, words.index)
    return words[PLACE].join(gaze.groupby(PLACE)[column].agg(over_conditions), on=PLACE)[column]
