"""How each task turns a question's tokens into model inputs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from configs.errors import InputError
from datamodules.batching.tokens import Tokenizer, Tokens
from datamodules.corpora.qa import fill_option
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
    repairs: Counter[str] = field(default_factory=Counter)

    prompt_first: ClassVar[bool] = True
    needs_spans: ClassVar[bool] = False
    inputs_compete: ClassVar[bool] = False
    """Whether a question's inputs share one loss, and so must share a batch."""

    def accepts(self, question: Question) -> bool:
        """Whether the question is in this task's format."""
        return True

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


class SpanFormat(InputFormat):
    """Question, then passage, in sliding windows. Targets: the answer's first and last token, or CLS."""

    needs_spans = True

    def accepts(self, question: Question) -> bool:
        return not question.options

    def windows(
        self, question: Question, passages: Tokens, passage: int, prompts: Tokens, own: Sequence[int]
    ) -> Iterator[Window]:
        first, last = _range(question, passages, passage)
        prompt_start, prompt_end = prompts.bounds[own[0] : own[0] + 2].tolist()
        if prompt_end - prompt_start > self.max_length // 2:
            prompt_end = prompt_start + self.max_length // 2
            self.repairs["questions cut to half of max_length"] += 1
        room = self.room(prompt_end - prompt_start)
        overlap = min(self.overlap, room // 2)
        lead = sum(map(len, self.tokenizer.pair.specials[:2])) + prompt_end - prompt_start
        answer = _answer_tokens(question, passages.spans[first:last]) + first
        found = not question.answers
        for start in range(first, max(last - overlap, first + 1), room - overlap):
            end = min(start + room, last)
            holds = start <= answer[0] <= answer[1] < end
            found |= holds
            targets = tuple(answer - start + lead) if holds else (0, 0)
            yield Window(start, end, own[0], prompt_start, prompt_end, targets)
        if not found:
            self.repairs["answers that no single window holds"] += 1


class ChoiceFormat(InputFormat):
    """Passage, then question with option, for each option. Targets: its index, and whether it is right."""

    prompt_first = False
    inputs_compete = True

    def accepts(self, question: Question) -> bool:
        return bool(question.options)

    def prompts(self, question: Question) -> list[str]:
        return [fill_option(question.text, option) for option in question.options or [question.answer_text]]

    def windows(
        self, question: Question, passages: Tokens, passage: int, prompts: Tokens, own: Sequence[int]
    ) -> Iterator[Window]:
        first, last = _range(question, passages, passage)
        bounds = prompts.bounds[own[0] : own[-1] + 2]
        longest = int(np.diff(bounds).max())
        if longest > (limit := self.room(1) * 7 // 8):
            self.repairs["questions cut at their start, to keep the option and some passage"] += 1
        end = _whole_words(passages.words, first, last, self.room(min(longest, limit)))
        if end < last:
            self.repairs["questions whose passage is cut at max_length"] += 1
        for index, prompt in enumerate(own):
            start, stop = bounds[index : index + 2].tolist()
            yield Window(
                first, end, prompt, max(start, stop - limit), stop, (index, index == (question.label or 0))
            )


class WordFormat(InputFormat):
    """The passage alone, in as many windows of whole words as it takes."""

    def windows(
        self, question: Question, passages: Tokens, passage: int, prompts: Tokens, own: Sequence[int]
    ) -> Iterator[Window]:
        start, last = passages.bounds[passage : passage + 2].tolist()
        while start < last:
            end = _whole_words(passages.words, start, last, self.room(0))
            yield Window(start, end, own[0], 0, 0)
            start = end


def _range(question: Question, passages: Tokens, passage: int) -> list[int]:
    first, last = passages.bounds[passage : passage + 2].tolist()
    if first == last:
        raise InputError(
            f"The passage of question {question.id} has nothing that the model can read. Remove it."
        )
    return [first, last]


def _answer_tokens(question: Question, spans: NDArray[np.int32]) -> NDArray[np.int64]:
    """The first and last token of the first gold answer; a negative pair without one."""
    if question.answers:
        _, start, end = question.answers[0]
        inside = np.flatnonzero((spans[:, 1] > start) & (spans[:, 0] < end))
        if len(inside):
            return inside[[0, -1]]
    return np.array([-1, -1])


def _whole_words(words: NDArray[np.int32], first: int, last: int, room: int) -> int:
    """Where to cut the tokens from `first` to `last`, so that they fit and no word is split."""
    if last - first <= room:
        return last
    return first + (int(np.searchsorted(words[first:last], words[first + room])) or room)
