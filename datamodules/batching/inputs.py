"""Questions as model inputs: tokenized once, and put together only when a batch asks for them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from datamodules.batching.input_formats import InputFormat
from datamodules.batching.tokens import Tokens
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question
from datamodules.files.cache import Arrays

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
    def build(cls, questions: Sequence[Question], input_format: InputFormat) -> Self:
        numbers: dict[Passage, int] = {}
        for question in questions:
            numbers.setdefault(question.passage, len(numbers))
        texts = [input_format.prompts(question) for question in questions]
        passages = input_format.tokenizer(list(numbers), spans=input_format.needs_spans)
        prompts = input_format.tokenizer([Passage("", text) for own in texts for text in own])
        firsts = np.cumsum([0, *map(len, texts)]).tolist()
        windows = (
            (index, *window)
            for index, question in enumerate(questions)
            for window in input_format.windows(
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
