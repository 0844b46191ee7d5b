"""A row for each word, named as its corpus names it, and the way from a model's words to those rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.pages.wording import count
from analysis.words.features import TEXTUAL
from analysis.words.recordings import given_questions
from analysis.words.text import check_language, describe_text
from configs.schema.signals import SignalOptions
from datamodules.corpora.eye_tracking import corpus_passages, join_words, own_columns
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question

NOT_ASKED_FIRST = "question_after"
"""How the name of a condition begins whose readers saw the question only after the passage."""
UNLINKED = -1


@dataclass
class WordSheet:
    words: pd.DataFrame
    """In reading order: `passage`, `word_index`, `word`, the corpus's other columns, `TEXTUAL`, and
    `question_id` where questions were joined."""
    questions: list[Question]
    """What a model is to read."""
    links: NDArray[np.int64]
    """[rows]: each row's place among the questions' words end to end, or `UNLINKED`."""
    own: dict[str, str] = field(default_factory=dict)
    """The user's own columns: their names in `words`, by their names in the corpus."""
    notes: list[str] = field(default_factory=list)
    passages: NDArray[np.int64] = field(init=False)
    """[rows]: a number for each passage as read under one condition, or with one question."""
    texts: NDArray[np.int64] = field(init=False)
    """[rows]: a number that the versions of one text share."""

    @classmethod
    def of_questions(cls, questions: Sequence[Question], options: SignalOptions) -> Self:
        """Text that has no gaze."""
        rows = [
            (question.passage.id, question.id, index, word)
            for question in questions
            for index, word in enumerate(question.passage.words)
        ]
        words = pd.DataFrame(rows, columns=["passage", "question_id", "word_index", "word"])
        if (words["passage"] == words["question_id"]).all():
            words = words.drop(columns="question_id")
        read = [_as_read(question, "", options) for question in questions]
        sheet = cls(words, read, np.arange(len(words)))
        sheet._describe([question.passage for question in questions], options)
        return sheet

    @classmethod
    def of_corpus(
        cls, averaged: pd.DataFrame, questions: Sequence[Question] | None, options: SignalOptions
    ) -> Self:
        """From `average_readers`. With `questions`, a model reads their text, and other passages drop out."""
        groups = averaged.groupby(["condition", "passage"], sort=False).indices
        passages = dict(zip(groups, corpus_passages(averaged), strict=True))
        notes: list[str] = []
        if questions is None:
            asked = averaged.get("question", pd.Series("", averaged.index)).to_numpy()
            pairs = [(item, Question(item[1], passages[item], asked[groups[item][0]])) for item in groups]
        else:
            pairs = _matches(averaged, questions, list(groups), notes)

        links, start = [], 0
        for item, question in pairs:
            within = _links(passages[item], question.passage)
            links.append(np.where(within == UNLINKED, UNLINKED, within + start))
            start += len(question.passage.spans)
        words = averaged.iloc[np.concatenate([groups[item] for item, _ in pairs])].reset_index(drop=True)
        if questions is not None:
            words["question_id"] = np.repeat([question.id for _, question in pairs], list(map(len, links)))
        unlinked = int((np.concatenate(links) == UNLINKED).sum())
        if unlinked:
            notes.append(f"No signal for {count(unlinked, 'word')} that the questions' text lacks or splits.")

        read = [_as_read(question, item[0], options) for item, question in pairs]
        own = {name: name for name in own_columns(averaged)}
        sheet = cls(words, read, np.concatenate(links), own, notes)
        sheet._describe([passages[item] for item, _ in pairs], options)
        return sheet

    def make_room(self, names: Collection[str]) -> None:
        """Rename those of the user's columns whose names gazetune is about to use."""
        for original, old in self.own.items():
            if old in names:
                new = old
                while new in self.words:
                    new = f"own_{new}"
                self.words, self.own[original] = self.words.rename(columns={old: new}), new
                self.notes.append(f"Your column {original} is called {new} here.")

    def by_row(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        """[rows] from a value for each of the questions' words. An unlinked row gets NaN."""
        return np.where(self.links == UNLINKED, np.nan, values[self.links])

    def _describe(self, passages: Sequence[Passage], options: SignalOptions) -> None:
        """`passages` holds the rows' words, end to end."""
        numbered = [Question(str(number), passage) for number, passage in enumerate(passages)]
        if not options.frequencies:
            check_language(numbered, options.language)
        self.passages = np.repeat(np.arange(len(passages)), [len(passage.spans) for passage in passages])
        marks = self.words.filter(["sentence"]).assign(
            passage=self.passages.astype(str), word_index=self.words.groupby(self.passages).cumcount()
        )
        text = describe_text(numbered, marks, options.language, options.frequencies)
        self.make_room(TEXTUAL)
        self.words, self.texts = self.words.join(text[TEXTUAL]), text["text"].to_numpy()


def _matches(
    averaged: pd.DataFrame, questions: Sequence[Question], items: list[tuple[str, str]], notes: list[str]
) -> list[tuple[tuple[str, str], Question]]:
    """Each condition and passage with each of its questions, in the corpus's order."""
    by_id, order = (
        {question.id: question for question in questions},
        {item: at for at, item in enumerate(items)},
    )
    joined = given_questions(averaged, questions, 1, [])[1].drop_duplicates(["condition", "passage"])
    pairs = [((row.condition, row.item), by_id[row.passage]) for row in joined.itertuples()]
    unused = len(items) - len({item for item, _ in pairs})
    if unused:
        notes.append(f"Left out: {count(unused, 'recorded passage')} with no question.")
    return sorted(pairs, key=lambda pair: order[pair[0]])


def _links(recorded: Passage, read: Passage) -> NDArray[np.int64]:
    """[recorded words]: the same word of the other text. A word's value cannot be split or shared out."""
    if recorded.words == read.words:
        return np.arange(len(recorded.spans))
    join = join_words(recorded.words, read.words)
    single = (np.bincount(join.corpus)[join.corpus] == 1) & (np.bincount(join.passage)[join.passage] == 1)
    links = np.full(len(recorded.spans), UNLINKED)
    links[join.corpus[single]] = join.passage[single]
    return links


def _as_read(question: Question, condition: str, options: SignalOptions) -> Question:
    asked = options.with_question
    if asked is None:
        asked = not condition.startswith(NOT_ASKED_FIRST)
    return question if asked else Question(question.id, question.passage, category=question.category)
