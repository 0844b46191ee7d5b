"""Which question each recording belongs to. Gaze comes back keyed by question id and word."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.words.notes import counted
from configs.errors import InputError
from datamodules.corpora.eye_tracking import (
    Corpus,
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
    words = averaged.assign(item=averaged["passage"], passage=passage_ids, word_index=items.cumcount())
    return list(questions.values()), words


def given_questions(
    averaged: pd.DataFrame, questions: Sequence[Question], folds: int, notes: list[str]
) -> tuple[list[Question], pd.DataFrame]:
    """Those of the questions that have gaze under any condition."""
    joins = {name: join_questions(words, questions) for name, words in averaged.groupby("condition")}
    gaze = pd.concat([joined.words for joined in joins.values()], ignore_index=True)
    matched = set(gaze["passage"])
    refusals = [
        why for joined in joins.values() for why in joined.unmatched.values() if why.startswith("recording")
    ]
    example = f" For example, {refusals[0]}." if refusals else ""
    if len(matched) < min(folds, averaged["passage"].nunique()):
        raise Mismatch(
            f"Only {len(matched)} of the {len(questions):,} questions match any of the corpus's "
            f"{averaged['passage'].nunique():,} passages, and {folds} folds need {folds}.{example}"
        )
    for name, joined in joins.items():
        unused = Counter({"recorded passages that match no question left out": len(joined.unused)})
        notes += counted(unused + joined.repairs, name)
    if without := len(questions) - len(matched):
        notes.append(f"{without:,} of {len(questions):,} questions have no gaze and are left out.{example}")
    return [question for question in questions if question.id in matched], gaze
