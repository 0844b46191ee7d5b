"""What a passage's words are, whoever reads them: textual features, relevance and the question's type."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.regression.inputs.design import SCOPES
from analysis.words.features import TEXTUAL
from analysis.words.text import describe_text
from configs.schema.regress import RegressionOptions
from datamodules.corpora.question_types import question_types
from datamodules.corpora.questions import Question

_KNOWN_TYPES = {name.casefold(): name for names in SCOPES.values() for name in names}


def describe_words(
    questions: Sequence[Question], gaze: pd.DataFrame, options: RegressionOptions, notes: list[str]
) -> tuple[pd.DataFrame, dict[str, list[str]], str]:
    """The table of words, its feature sets, and what stands for relevance. `gaze` may be empty."""
    words = describe_text(questions, gaze, options.language, options.frequencies)
    marks = _marks(words, gaze)
    types, source = types_of(questions, gaze)
    words["type"] = np.repeat(types, [len(question.passage.words) for question in questions])
    if any(types):
        notes.append(f"Question types come from {source}.")
    notes.append(f"Word frequencies come from {options.frequencies or f'wordfreq ({options.language})'}.")
    words["relevance"], relevance = _relevance(questions, marks, notes)
    varies = words.groupby("passage")["relevance"].nunique() > 1
    if words.loc[words["passage"].map(varies), "text"].nunique() < options.folds:
        return words, {"textual": TEXTUAL}, ""
    notes.append(f"Relevance is {relevance}.")
    if not varies.all():
        notes.append(
            f"{(~varies).sum():,} passages mark no word as more relevant, so have no score for relevance."
        )
    return words, {"textual": TEXTUAL, "relevance": ["relevance"]}, relevance


def types_of(questions: Sequence[Question], gaze: pd.DataFrame) -> tuple[list[str], str]:
    """Each question's type, by the corpus, else the question itself, else the tagger; and their source."""
    if "question_type" in gaze:
        given = gaze.groupby("passage")["question_type"].first()
        questions = [replace(question, type=given[question.id] or question.type) for question in questions]
    types, source = question_types(questions)
    return [_KNOWN_TYPES.get(name.casefold(), name) for name in types], source


def _marks(words: pd.DataFrame, gaze: pd.DataFrame) -> pd.DataFrame:
    """What the corpus says of each word, under any condition."""
    key = ["passage", "word_index"]
    rules = {"relevance": "mean", "critical": "max"}
    if not (present := {name: rule for name, rule in rules.items() if name in gaze}):
        return words[key]
    return words[key].join(gaze.groupby(key).agg(present), on=key)


def _relevance(
    questions: Sequence[Question], marks: pd.DataFrame, notes: list[str]
) -> tuple[np.ndarray, str]:
    if "relevance" in marks and marks["relevance"].notna().any():
        if unrated := marks["relevance"].isna().sum():
            notes.append(f"{unrated:,} words without a rating of relevance count as 0.")
        return marks["relevance"].fillna(0).to_numpy(float), "the corpus's rating"
    if "critical" in marks and marks["critical"].gt(0).any():
        return marks["critical"].fillna(0).to_numpy(float), "the critical span"
    spans = [q.evidence or [(answer.start, answer.end) for answer in q.answers[:1]] for q in questions]
    marked = [question.passage.words_within(own) for question, own in zip(questions, spans, strict=True)]
    kinds = {
        "the critical span" if q.evidence else "the answer span" for q in questions if q.evidence or q.answers
    }
    return np.concatenate(marked).astype(float), " or, failing that, ".join(sorted(kinds, reverse=True))
