"""Which question each recording belongs to. Gaze comes back keyed by question id and word."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.words.notes import counted
from configs.errors import InputError
from datamodules.corpora.eye_tracking import (
    Corpus,
    Joined,
    corpus_passages,
    corpus_questions,
    join_questions,
)
from datamodules.corpora.questions import Question


class Mismatch(InputError):
    """Too little of the corpus belongs to the questions."""


def own_questions(corpus: Corpus, averaged: pd.DataFrame) -> tuple[list[Question], pd.DataFrame]:
    """The corpus's own words. Where conditions differ in a passage's words, each version is a passage."""
    asked = {question.passage: question for question in corpus_questions(corpus)}
    items = averaged.groupby(["condition", "passage"], sort=False)
    questions: dict[str, Question] = {}
    ids = []
    for (condition, id), passage in zip(items.size().index, corpus_passages(averaged), strict=True):
        if id in questions and questions[id].passage != passage:
            id = f"{id} ({condition})"
        own = asked.get(passage, Question(id, passage))
        questions.setdefault(id, Question(id, passage, own.text, type=own.type, evidence=own.evidence))
        ids.append(id)
    passage_ids = np.array(ids, dtype=object)[items.ngroup()]
    words = averaged.assign(item=averaged["passage"], item_index=averaged["word_index"])
    return list(questions.values()), words.assign(passage=passage_ids, word_index=items.cumcount())


def given_questions(
    averaged: pd.DataFrame, questions: Sequence[Question], folds: int, notes: list[str]
) -> tuple[list[Question], pd.DataFrame]:
    """Those of the questions that have gaze under any condition. `notes` learns what was left out."""
    joins = join_recordings(averaged, questions, folds)
    gaze = pd.concat([joined.words for joined in joins.values()], ignore_index=True)
    for name, joined in joins.items():
        unused = Counter({"recorded passages that match no question left out": len(joined.unused)})
        notes += counted(unused + joined.repairs, name)
    return questions_with_gaze(questions, joins, notes), gaze


def join_recordings(averaged: pd.DataFrame, questions: Sequence[Question], folds: int) -> dict[str, Joined]:
    """Each condition's gaze on the questions' own words. Refuses fewer matches than the folds need."""
    joins = {name: join_questions(words, questions) for name, words in averaged.groupby("condition")}
    matched, passages = len(_matched(joins)), averaged["passage"].nunique()
    if matched < min(folds, passages):
        raise Mismatch(
            f"Only {matched} of the {len(questions):,} questions match any of the corpus's {passages:,} "
            f"passages, and {folds} folds need {folds}.{_example_of_a_refusal(joins)}"
        )
    return joins


def questions_with_gaze(
    questions: Sequence[Question], joins: dict[str, Joined], notes: list[str]
) -> list[Question]:
    matched = _matched(joins)
    if len(matched) < len(questions):
        notes.append(
            f"The corpus has gaze for {len(matched):,} of the {len(questions):,} questions."
            f"{_example_of_a_refusal(joins)}"
        )
    return [question for question in questions if question.id in matched]


def _matched(joins: dict[str, Joined]) -> set[str]:
    return set().union(*(joined.words["passage"].unique() for joined in joins.values()))


def _example_of_a_refusal(joins: dict[str, Joined]) -> str:
    for joined in joins.values():
        for reason in joined.unmatched.values():
            if reason.startswith("recording"):
                return f" One reason for a gap: {reason}."
    return ""
