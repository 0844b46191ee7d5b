"""Questions about passages: the one form that every data set is read into."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from datamodules.corpora.passages import Passage, Span


class Answer(NamedTuple):
    """A gold answer: its text, for scoring, and its characters in the passage, for training and recall."""

    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Question:
    """A span question has `answers`, a choice question `options` and `label`, a passage alone no `text`."""

    id: str
    passage: Passage
    text: str = ""
    answers: tuple[Answer, ...] = ()
    options: tuple[str, ...] = ()
    label: int | None = None
    """The index of the right option."""
    type: str = ""
    """As the data gives it; empty where it gives none."""
    level: str = ""
    evidence: tuple[Span, ...] = ()
    """The characters of the passage that decide the answer, where the data marks them."""
    category: str = ""
    """The class of a passage that is to be classified; empty where it is unknown."""

    @classmethod
    def from_dict(cls, fields: dict) -> Self:
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        passage = fields["passage"]
        spans = passage["fixed_spans"] and tuple(map(tuple, passage["fixed_spans"]))
        nested: dict = {
            "passage": Passage(passage["id"], passage["text"], spans),
            "answers": tuple(Answer(*answer) for answer in fields["answers"]),
            "options": tuple(fields["options"]),
            "evidence": tuple(map(tuple, fields["evidence"])),
        }
        return cls(**fields | nested)

    @property
    def answer_text(self) -> str:
        """The right answer in either format; empty where it is unknown."""
        if self.label is not None:
            return self.options[self.label]
        return self.answers[0].text if self.answers else ""


class QuestionGaze(NamedTuple):
    """One gaze measure for each word of a question's passage, and of the question itself."""

    passage: NDArray[np.float32]
    question: NDArray[np.float32]


@dataclass
class QuestionSet:
    """The questions of one split, and what reading its file repaired or left out."""

    questions: list[Question]
    repairs: Counter[str] = field(default_factory=Counter)
    """What was repaired or dropped, as a phrase that reads after its count: "answers moved to their text"."""
    trt: dict[str, QuestionGaze] = field(default_factory=dict)
    """By question id, where the data set has its own gaze: passage in ms, question in CMCL units."""
    dropped: dict[str, str] = field(default_factory=dict)
    """Why each question that cannot be used was left out, by its id."""


class QuestionSource(Protocol):
    """Questions on disk that have not been read yet."""

    @property
    def path(self) -> Path: ...

    def checksum(self) -> str:
        """Names the content, without parsing it."""

    def read(self) -> QuestionSet: ...

    def __hash__(self) -> int: ...
