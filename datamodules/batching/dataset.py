"""A split that is ready to be batched."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from datamodules.batching.batch import NO_WORD, Batch, Sharing
from datamodules.batching.input_formats import InputFormat
from datamodules.batching.inputs import Inputs
from datamodules.corpora.questions import Question
from datamodules.gaze.source import WordGaze

Rows = NDArray[np.int64]
"""Indices into `Inputs.windows`."""


@dataclass(frozen=True)
class Dataset:
    input_format: InputFormat
    inputs: Inputs
    chosen: NDArray[np.int64]
    """The indices of the questions that are in use."""
    passage_keys: NDArray[np.uint64]
    """[questions]: equal for equal passage text, in any split."""
    questions: Sequence[Question] = ()
    """All that `chosen` indexes. A training split does without them."""
    gaze: WordGaze | None = None
    dropped: dict[str, str] = field(default_factory=dict)
    """Why questions were left out, by id."""

    def __len__(self) -> int:
        return len(self.chosen)

    @property
    def chosen_questions(self) -> list[Question]:
        return [self.questions[index] for index in self.chosen]

    @property
    def shares_passages(self) -> bool:
        """Whether a question's inputs begin with one passage, which a decoder reads alike in all of them."""
        own = self.input_format
        return own.tokenizer.causal and own.inputs_compete and not own.prompt_first

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        """[inputs]: in tokens."""
        windows, tokenizer = self.inputs.windows, self.input_format.tokenizer
        prompts = windows["prompt_end"] - windows["prompt_start"]
        specials = np.where(prompts > 0, tokenizer.pair.size, tokenizer.single.size)
        return windows["end"] - windows["start"] + prompts + specials

    @cached_property
    def _first_rows(self) -> Rows:
        return np.searchsorted(self.inputs.windows["question"], np.arange(len(self.passage_keys) + 1))

    def sizes(self) -> NDArray[np.int64]:
        """[questions, 2]: how many inputs and how many tokens each has."""
        tokens = np.cumsum([0, *self.lengths])[self._first_rows]
        return np.diff(np.stack([self._first_rows, tokens], axis=1), axis=0)

    def rows(self, question: int) -> Rows:
        return np.arange(*self._first_rows[question : question + 2])

    def groups(self, questions: Iterable[int]) -> list[Rows]:
        """The inputs of some questions, in the smallest sets that can be trained on apart."""
        rows = [self.rows(question) for question in questions]
        return rows if self.input_format.inputs_compete else list(np.concatenate(rows)[:, None])

    def loss_terms(self, groups: Sequence[Rows]) -> int:
        """Over how many terms the loss of these groups is averaged."""
        return len(groups)

    def batch(self, rows: Rows) -> Batch:
        windows = self.inputs.windows[rows]
        pieces = [piece for window in windows for piece in self._pieces(window)]
        columns = [np.concatenate(column) for column in zip(*pieces, strict=True)]
        batch = Batch.pack(columns, self.lengths[rows], rows, windows["targets"].copy())
        if not self.shares_passages:
            return batch
        stems = len(self.input_format.tokenizer.pair.specials[0]) + windows["end"] - windows["start"]
        follows = np.diff(windows["question"], prepend=-1) == 0
        borrowed = np.minimum(stems, self.lengths[rows] - 1) * follows  # The last token is always its own.
        return replace(batch, stems=torch.from_numpy(stems), sharing=Sharing.of(self.lengths[rows], borrowed))

    def _pieces(self, window: np.void) -> Iterable[tuple[Sequence | NDArray, ...]]:
        """The ids, types, gaze and words of each stretch of one input."""
        passages, prompts = self.inputs.passages, self.inputs.prompts
        passage, prompt = (
            slice(window["start"], window["end"]),
            slice(window["prompt_start"], window["prompt_end"]),
        )
        words, prompt_words = passages.words[passage], prompts.words[prompt]
        if self.gaze is None:
            gaze, prompt_gaze = np.zeros(len(words)), np.zeros(len(prompt_words))
        else:
            gaze = self.gaze.values[self.gaze.passage_starts[window["question"]] + words]
            prompt_gaze = self.gaze.values[self.gaze.prompt_starts[window["prompt"]] + prompt_words]

        texts, template = [(passages.ids[passage], gaze, words)], self.input_format.tokenizer.single
        if len(prompt_words):
            template = self.input_format.tokenizer.pair
            text = (prompts.ids[prompt], prompt_gaze, np.full_like(prompt_words, NO_WORD))
            texts.insert(0 if self.input_format.prompt_first else 1, text)
        for index, (ids, types) in enumerate(zip(template.specials, template.types, strict=True)):
            if ids:
                yield ids, types, [0.0] * len(ids), [NO_WORD] * len(ids)
            if index < len(texts):
                text_ids, text_gaze, text_words = texts[index]
                yield text_ids, np.full_like(text_ids, template.text_types[index]), text_gaze, text_words
