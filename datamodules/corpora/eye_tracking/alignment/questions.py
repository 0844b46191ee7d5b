"""Find the recording that belongs to each question of a data set, and give its gaze to the passage."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from configs.errors import InputError
from datamodules.corpora.eye_tracking.alignment.similar_texts import find_texts, same_wordings
from datamodules.corpora.eye_tracking.alignment.words import WordJoin, carry, join_words
from datamodules.corpora.eye_tracking.word_table import UNKNOWN_WORD, present
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question

_SQUAD_ID = re.compile("[0-9a-f]{24}")


@dataclass(frozen=True)
class Joined:
    words: pd.DataFrame
    """The corpus's columns for each word of each matched question's passage; NaN where a word has no gaze.
    `passage` is the question id, and `item` and `item_index` are the corpus's own passage and word_index."""
    unmatched: dict[str, str]
    """Why a question has no gaze, by its id."""
    unused: list[str]
    """The corpus's passages that no question took."""
    same_words: int
    """Recorded words that joined the same word, ignoring case and punctuation."""
    corpus_words: int
    """Words of the recordings that had a question, whether their join was accepted or refused."""
    repairs: Counter[str]

    @property
    def coverage(self) -> float:
        return self.same_words / max(self.corpus_words, 1)

    def by_question(self, column: str) -> dict[str, np.ndarray]:
        """One column as [words] for each matched question."""
        values = self.words[column].to_numpy()
        return {
            str(id): values[rows] for id, rows in self.words.groupby("passage", sort=False).indices.items()
        }


@dataclass(eq=False)
class _Item:
    """One passage of the corpus."""

    id: str
    rows: np.ndarray
    words: list[str]
    question: str
    joins: dict[Passage, WordJoin | str] = field(default_factory=dict)

    def join(self, passage: Passage) -> WordJoin | str:
        """The join, or why it was refused."""
        if passage not in self.joins:
            try:
                self.joins[passage] = join_words(self.words, passage.words)
            except InputError as error:
                self.joins[passage] = f"recording {self.id} is {error}"
        return self.joins[passage]


def join_questions(averaged: pd.DataFrame, questions: Sequence[Question]) -> Joined:
    """Put a corpus's gaze on the words of the questions' passages.

    A question takes the recording with its id, else with its passage's id, else with its passage's text.
    Gaze that was recorded under one question never passes to another.

    Args:
        averaged: One condition's rows from `average_readers`.
        questions: As from `read_questions`.
    """
    conditions = averaged["condition"].unique() if "condition" in averaged else []
    if len(conditions) > 1:
        raise InputError(
            f"The corpus has several conditions. Set condition to one of: {', '.join(conditions)}."
        )
    words, asked = averaged["word"].to_numpy(), averaged.get("question")
    items = [
        _Item(str(id), rows, words[rows].tolist(), "" if asked is None else asked.iloc[rows[0]])
        for id, rows in averaged.groupby("passage", sort=False).indices.items()
    ]
    had_task = bool(present(averaged, "accuracy", "relevance", "question_type"))
    matched: dict[str, tuple[_Item, WordJoin]] = {}
    reasons: dict[str, str] = {}
    for question, item in _candidates(items, questions, had_task, reasons):
        join = item.join(question.passage)
        if isinstance(join, str):
            reasons[question.id] = join
        else:
            matched.setdefault(question.id, (item, join))
    absent = "no recording" + (
        ", or none from a reader who answered correctly" if "accuracy" in averaged else ""
    )
    used = dict(matched.values())
    tried = [item for item in items if item.joins]
    return Joined(
        words=_word_rows(averaged, [(q, *matched[q.id]) for q in questions if q.id in matched]),
        unmatched={q.id: reasons.get(q.id, absent) for q in questions if q.id not in matched},
        unused=[item.id for item in items if item not in used],
        same_words=sum(join.same for join in used.values()),
        corpus_words=sum(len(item.words) - item.words.count(UNKNOWN_WORD) for item in tried),
        repairs=sum((join.repairs for join in used.values()), Counter()),
    )


def _candidates(
    items: list[_Item], questions: Sequence[Question], had_task: bool, reasons: dict[str, str]
) -> Iterator[tuple[Question, _Item]]:
    """Pairs to try, the surest first. Where a pair is ruled out, `reasons` learns why."""
    by_id = {question.id: question for question in questions}
    by_passage: dict[str, list[Question]] = defaultdict(list)
    by_text: dict[str, list[Question]] = defaultdict(list)
    for question in questions:
        by_passage[question.passage.id].append(question)
        by_text[question.passage.text].append(question)

    def fits(item: _Item, question: Question) -> bool:
        return not isinstance(item.join(question.passage), str)

    named, unnamed, keyed_by_question = [], [], False
    for item in items:
        own, siblings = by_id.get(item.id), by_passage.get(item.id.partition("#")[0], by_passage.get(item.id))
        if own and own in _asked(item, by_text[own.passage.text]):
            yield own, item
            if fits(item, own):
                keyed_by_question |= own.id != own.passage.id
                if own.id != own.passage.id:
                    continue
        if siblings:
            named += [(question, item) for question in _asked(item, siblings)]
        if not (siblings and fits(item, siblings[0])):
            unnamed.append(item)
    yield from named
    alike = find_texts([item.words for item in unnamed], [asked[0].passage for asked in by_text.values()])
    found = {item: text for item, text in zip(unnamed, alike, strict=True) if text is not None}
    rivals = Counter(text for item, text in found.items() if not item.question)
    for item, text in found.items():
        uncertain = keyed_by_question or _SQUAD_ID.fullmatch(item.id) or rivals[text] > 1
        if item.question or not (uncertain or (had_task and len(by_text[text]) > 1)):
            yield from ((question, item) for question in _asked(item, by_text[text]))
            continue
        for question in by_text[text]:
            reasons.setdefault(
                question.id,
                f"recording {item.id} has its passage, but may belong to another question; "
                "use the question's id as the passage, or add a question column",
            )


def _asked(item: _Item, siblings: list[Question]) -> list[Question]:
    """Of the questions on an item's passage, those that its readers had; all, if the corpus does not say."""
    if not item.question:
        return siblings
    wordings = same_wordings(item.question, [question.text for question in siblings])
    return [question for question in siblings if not question.text or question.text in wordings]


def _word_rows(averaged: pd.DataFrame, matches: list[tuple[Question, _Item, WordJoin]]) -> pd.DataFrame:
    if not matches:
        return averaged.iloc[:0].assign(item="", item_index=np.nan)
    words = [question.passage.words for question, _, _ in matches]
    lengths = np.array(list(map(len, words)))
    starts = np.cumsum(lengths) - lengths
    links = [
        (item.rows[join.corpus], join.passage + start, join.share)
        for (_, item, join), start in zip(matches, starts, strict=True)
    ]
    table = carry(averaged, *map(np.concatenate, zip(*links, strict=True))).reindex(
        pd.RangeIndex(lengths.sum())
    )
    whole = averaged.iloc[np.repeat([item.rows[0] for _, item, _ in matches], lengths)].reset_index(drop=True)
    shared = present(averaged, "condition", "question", "question_type", "source", "unit")
    table = table.assign(
        **whole[shared],
        item=whole["passage"],
        item_index=table["word_index"],
        passage=np.repeat([question.id for question, _, _ in matches], lengths),
        word_index=np.arange(len(table)) - np.repeat(starts, lengths),
        word=[word for passage in words for word in passage],
    )
    for name in present(table, "sentence", "paragraph"):
        table[name] = table.groupby("passage")[name].ffill().groupby(table["passage"]).bfill()
    return table.assign(readers=table["readers"].fillna(0).astype(np.int64)) if "readers" in table else table
