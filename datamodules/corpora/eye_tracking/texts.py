"""The passages and questions that a corpus holds in itself."""

from itertools import pairwise

import pandas as pd

from configs.errors import InputError
from datamodules.corpora.eye_tracking.corpus import Corpus
from datamodules.corpora.eye_tracking.word_table import ITEM, UNKNOWN_WORD, present
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question


def corpus_passages(averaged: pd.DataFrame) -> list[Passage]:
    """A passage for each condition and id, whose words, end to end, are the rows of `averaged`."""
    if (averaged["word"] == UNKNOWN_WORD).any():
        raise InputError("A fixation report lacks the words that nobody fixated. Give them with text=FILE.")
    groups = averaged.groupby(present(averaged, *ITEM), sort=False)["word"]
    return [Passage.from_words(key[-1], words.tolist()) for key, words in groups]


def corpus_questions(corpus: Corpus) -> list[Question]:
    """The file's own questions, if any, each with its passage's id and with the critical span as evidence."""
    if "question" not in corpus.table:
        return []
    words = corpus.table.drop_duplicates([*ITEM, "word_index"]).sort_values("word_index", kind="stable")
    questions: dict[str, Question] = {}
    for (_, id), rows in words[words["question"] != ""].groupby(ITEM, sort=False):
        (passage,) = corpus_passages(rows)
        critical = (rows["critical"] > 0).tolist() if "critical" in rows else []
        edges = [i for i, pair in enumerate(pairwise([False, *critical, False])) if pair[0] != pair[1]]
        spans = passage.spans.tolist()
        evidence = tuple((spans[a][0], spans[b - 1][1]) for a, b in zip(edges[::2], edges[1::2], strict=True))
        kind = rows["question_type"].iloc[0] if "question_type" in rows else ""
        questions.setdefault(
            id, Question(id, passage, rows["question"].iloc[0], type=kind, evidence=evidence)
        )
    return [questions[id] for id in corpus.table["passage"].unique() if id in questions]
