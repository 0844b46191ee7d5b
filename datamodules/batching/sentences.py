"""Sentences with values for each word, for the gaze predictor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from datamodules.batching.batch import Batch
from datamodules.batching.dataset import Dataset, Rows
from datamodules.batching.input_formats import InputFormat
from datamodules.batching.preparation import Preparation
from datamodules.corpora.passages import Passage, sentence_numbers
from datamodules.corpora.questions import Question, QuestionSet

Features = Callable[[Sequence[Sequence[str]]], NDArray[np.float32]]


@dataclass(frozen=True, kw_only=True)
class Sentences(Dataset):
    """Texts are cut into sentences because the corpora that predictors learn from hold single sentences."""

    values: NDArray[np.float32]
    """[words, measures + features]: the gaze to learn (NaN where unknown), then the head's other inputs."""
    measures: int
    word_starts: NDArray[np.int64]
    """[sentences]: where each one's words begin in `values`."""
    unit: str = "cmcl"

    @classmethod
    def build(
        cls,
        texts: Sequence[Passage],
        gaze: NDArray[np.float32],
        input_format: InputFormat,
        features: Features | None,
    ) -> Self:
        """`gaze` is [words, measures] for the texts end to end."""
        all_words = [text.words for text in texts]
        sentences = [
            Question(f"{text.id}/{number}", Passage.from_words(text.id, words[start:end]))
            for text, words in zip(texts, all_words, strict=True)
            for number, (start, end) in enumerate(_sentence_ranges(words))
        ]
        dataset = Preparation(input_format).questions(QuestionSet(sentences))
        return cls(
            **vars(replace(dataset, chosen=np.unique(dataset.inputs.windows["question"]))),
            values=np.hstack([gaze, *([features(all_words)] if features else [])], dtype=np.float32),
            measures=gaze.shape[1],
            word_starts=np.cumsum([0, *(len(sentence.passage.words) for sentence in sentences)]),
        )

    @property
    def gaze_values(self) -> NDArray[np.float32]:
        return self.values[:, : self.measures]

    def loss_terms(self, groups: Sequence[Rows]) -> int:
        return sum(len(self.first_tokens(row)[0]) for row in np.concatenate(groups))

    def first_tokens(self, row: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """One input's words as rows of `values`, and the place in it of each one's first token."""
        window = self.inputs.windows[row]
        words, places = np.unique(
            self.inputs.passages.words[window["start"] : window["end"]], return_index=True
        )
        return self.word_starts[window["question"]] + words, places + len(
            self.input_format.tokenizer.single.specials[0]
        )

    def batch(self, rows: Rows) -> Batch:
        """The targets are [inputs, length, measures + features]: a word's `values` on its first token."""
        batch = super().batch(rows)
        targets = np.zeros((*batch.present.shape, self.values.shape[1]), np.float32)
        targets[..., : self.measures] = np.nan
        for grid, row in zip(targets, rows, strict=True):
            words, places = self.first_tokens(row)
            grid[places] = self.values[words]
        return replace(batch, targets=torch.from_numpy(targets))


def _sentence_ranges(words: Sequence[str]) -> list[tuple[int, int]]:
    starts = np.flatnonzero(np.diff(sentence_numbers(words), prepend=-1))
    return list(pairwise([*starts.tolist(), len(words)]))
