"""OneStopQA (Berzak et al. 2020): each paragraph at three reading levels, with three questions."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

from configs.errors import InputError
from datamodules.corpora.passages import Span
from datamodules.corpora.qa.fields import Row
from datamodules.corpora.qa.rows import ONESTOP_LEVELS, questions_by_row
from datamodules.corpora.questions import Question, QuestionSet
from datamodules.files.downloads import Download
from datamodules.files.errors import at

RELEASE = Download(
    "https://raw.githubusercontent.com/lacclab/OneStop-Eye-Movements/"
    "3c151c1a0f94918588415b9479f65c33838b0603/metadata/onestop_qa.json",
    "5af2bfae3703d8e6f8c1fd20985cec38f6a6f1623ebe81fd21d373e578f5f244",
)
VALIDATION_EVERY = 5
PARAGRAPH_IN_ID = rf"^(.+_\d+)_(?:{'|'.join(ONESTOP_LEVELS)})_\d+$"
"""The part of a question's id that all the reading levels of its paragraph share."""


def is_onestop(document: object) -> bool:
    match document:
        case {"data": [{"paragraphs": [{"Adv": _}, *_]}, *_]}:
            return True
    return False


def read_onestop(document: Any, split: str | None = None) -> QuestionSet:
    """The questions of the parsed file, or of one split: every fifth article, by id, is for validation."""
    try:
        articles = document["data"]
        if split is not None:
            held_out = sorted(article["article_id"] for article in articles)[::VALIDATION_EVERY]
            articles = [a for a in articles if (a["article_id"] in held_out) == (split == "validation")]
        rows = [row for article in articles for row in _rows(article)]
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"it departs from the layout of onestop_qa.json ({error!r}). Fetch it again."
        ) from error
    found, kept = questions_by_row(rows, Counter())
    found.questions = [
        replace(question, evidence=_critical_spans(question, rows[index]["critical_words"]))
        for question, index in zip(found.questions, kept, strict=True)
    ]
    return found


def _rows(article: Row) -> Iterator[Row]:
    for paragraph in article["paragraphs"]:
        name = f"{article['article_id']}_{paragraph['paragraph_id']}"
        for level in ONESTOP_LEVELS:
            for entry in paragraph["qas"]:
                order = _shuffled(len(entry["answers"]), seed=f"{name}_{entry['q_ind']}")
                bounds = list(map(int, paragraph[level]["a_spans"][entry["q_ind"]]))
                yield {
                    "id": f"{name}_{level}_{entry['q_ind']}",
                    "passage_id": f"{name}_{level}",
                    "context": paragraph[level]["context"],
                    "question": entry["question"],
                    "options": [entry["answers"][index] for index in order],
                    "answer": ascii_uppercase[order.index(0)],
                    "level": level,
                    "critical_words": list(zip(bounds[::2], bounds[1::2], strict=True)),
                }


def _shuffled(count: int, seed: str) -> list[int]:
    """An order of the options that no library version changes. The file lists the right one first."""
    return sorted(range(count), key=lambda index: hashlib.sha256(f"{seed} {index}".encode()).digest())


def _critical_spans(question: Question, ranges: list[tuple[int, int]]) -> tuple[Span, ...]:
    """Characters from inclusive ranges of words."""
    words = question.passage.spans.tolist()
    with at(f"question {question.id}"):
        if not all(0 <= first <= last < len(words) for first, last in ranges):
            raise InputError(f"its critical span {ranges} lies outside the paragraph's {len(words)} words.")
    return tuple((words[first][0], words[last][1]) for first, last in ranges)
