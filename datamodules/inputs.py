"""Questions as model inputs: tokenized once, and put together only when a batch asks for them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from datamodules.cache import Arrays
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question
from datamodules.layouts import Layout
from datamodules.tokens import Tokens

WINDOW = np.dtype(
    [(name, np.int64) for name in ("question", "start", "end", "prompt", "prompt_start", "prompt_end")]
    + [("targets", np.int64, 2)]
)


@dataclass(frozen=True)
class Inputs:
    passages: Tokens
    prompts: Tokens
    windows: NDArray
    """A row of type `WINDOW` for each input, in the order of the questions."""

    @classmethod
    def build(cls, questions: Sequence[Question], layout: Layout) -> Self:
        numbers: dict[Passage, int] = {}
        for question in questions:
            numbers.setdefault(question.passage, len(numbers))
        texts = [layout.prompts(question) for question in questions]
        passages = layout.tokenizer(list(numbers), spans=layout.needs_spans)
        prompts = layout.tokenizer([Passage("", text) for own in texts for text in own])
        firsts = np.cumsum([0, *map(len, texts)]).tolist()
        windows = (
            (index, *window)
            for index, question in enumerate(questions)
            for window in layout.windows(
                question, passages, numbers[question.passage], prompts, range(*firsts[index : index + 2])
            )
        )
        return cls(passages, prompts, np.fromiter(windows, WINDOW))

    def to_arrays(self) -> Arrays:
        texts = {"passages": self.passages, "prompts": self.prompts}
        arrays = {
            f"{text}.{name}": array for text, tokens in texts.items() for name, array in vars(tokens).items()
        }
        return arrays | {"windows": self.windows}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        passages, prompts = (
            Tokens(*(arrays[f"{text}.{field.name}"] for field in fields(Tokens)))
            for text in ("passages", "prompts")
        )
        return cls(passages, prompts, arrays["windows"])
