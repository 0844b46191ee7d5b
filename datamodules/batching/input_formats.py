"""How a task turns a question's tokens into model inputs. Each task's own format is in its file."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from configs.errors import InputError
from datamodules.batching.tokens import Tokenizer, Tokens
from datamodules.corpora.questions import Question


class Window(NamedTuple):
    """One input: a range of the passage tokens and a range of the prompt tokens."""

    start: int
    end: int
    prompt: int
    prompt_start: int
    prompt_end: int
    targets: tuple[int, int] = (0, 0)


@dataclass
class InputFormat:
    """A prompt is the text that is paired with the passage. An empty one leaves the passage alone."""

    tokenizer: Tokenizer
    max_length: int
    overlap: int = 0
    classes: Sequence[str] = ()
    repairs: Counter[str] = field(default_factory=Counter)

    unit: ClassVar[str] = "questions"
    """What messages call the things that the task learns from."""
    prompt_first: ClassVar[bool] = True
    needs_spans: ClassVar[bool] = False
    inputs_compete: ClassVar[bool] = False
    """Whether a question's inputs share one loss, and so must share a batch."""

    def accepts(self, question: Question) -> bool:
        """Whether the question is in this task's format."""
        return True

    def check(self, question: Question) -> None:
        """Refuse a question that the task cannot answer."""

    def gold(self, question: Question) -> str:
        """The right answer, written as a prediction is; empty where it is unknown or in another format."""
        return ""

    def learn_clues(self, training: Callable[[], Sequence[Question]]) -> dict[str, Any]:
        """What `clues` needs to know of the training questions."""
        return {}

    def clues(self, question: Question, learnt: dict[str, Any]) -> NDArray:
        """[words]: how far each word of the passage gives the answer away, for the oracle control."""
        raise InputError("This task has no mask.control=oracle. Choose another control.")

    def prompts(self, question: Question) -> list[str]:
        return [question.text]

    def windows(
        self, question: Question, passages: Tokens, passage: int, prompts: Tokens, own: Sequence[int]
    ) -> Iterator[Window]:
        """`passage` and `own` say which of the tokenized texts are this question's."""
        raise NotImplementedError

    def room(self, prompt_length: int) -> int:
        """How many passage tokens fit beside a prompt."""
        template = self.tokenizer.pair if prompt_length else self.tokenizer.single
        return self.max_length - template.size - prompt_length


def token_range(question: Question, passages: Tokens, passage: int) -> list[int]:
    first, last = passages.bounds[passage : passage + 2].tolist()
    if first == last:
        raise InputError(
            f"The passage of question {question.id} has nothing that the model can read. Remove it."
        )
    return [first, last]


def whole_words(words: NDArray[np.int32], first: int, last: int, room: int) -> int:
    """Where to cut the tokens from `first` to `last`, so that they fit and no word is split."""
    if last - first <= room:
        return last
    return first + (int(np.searchsorted(words[first:last], words[first + room])) or room)


def bare_words(words: Sequence[str]) -> list[str]:
    """In lower case, without the punctuation around them."""
    return [re.sub(r"^\W+|\W+$", "", word.lower()) or word for word in words]
