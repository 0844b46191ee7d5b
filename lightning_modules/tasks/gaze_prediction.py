"""Predicting gaze from each word's first token, after Li & Rudzicz (2021)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from configs.schema.corpus import TimeUnit
from configs.schema.gaze import Loss
from configs.schema.train import TrainConfig
from datamodules.batching.batch import Batch
from datamodules.batching.dataset import Dataset
from datamodules.batching.input_formats import InputFormat, Window, whole_words
from datamodules.batching.sentences import Sentences
from datamodules.batching.tokens import Tokens
from datamodules.corpora.eye_tracking import CMCL_MEASURES
from datamodules.corpora.questions import Question
from lightning_modules.backbone.network import Backbone
from lightning_modules.mask import Mask
from lightning_modules.tasks.base import Outputs, TaskModule, new_linear
from lightning_modules.tasks.evaluation import Evaluation

MEASURES = len(CMCL_MEASURES)


class WordFormat(InputFormat):
    """The passage alone, in as many windows of whole words as it takes."""

    unit = "sentences"

    def windows(
        self, question: Question, passages: Tokens, passage: int, prompts: Tokens, own: Sequence[int]
    ) -> Iterator[Window]:
        start, last = passages.bounds[passage : passage + 2].tolist()
        while start < last:
            end = whole_words(passages.words, start, last, self.room(0))
            yield Window(start, end, own[0], 0, 0)
            start = end


class GazeHead(nn.Module):
    """A linear map, in standard deviations of each measure, added to a baseline for the word."""

    mean: Tensor
    deviation: Tensor
    lexical_gain: Tensor

    def __init__(self, hidden: int, initial_deviation: float) -> None:
        super().__init__()
        self.linear = new_linear(hidden, MEASURES, initial_deviation)
        self.register_buffer("mean", torch.zeros(MEASURES))
        self.register_buffer("deviation", torch.ones(MEASURES))
        self.register_buffer("lexical_gain", torch.zeros(MEASURES))

    def calibrate(self, sentences: Sentences) -> None:
        """Start from the corpus's own scale, so that any unit will do. A measure that it lacks is NaN."""
        gaze, lexical = torch.from_numpy(sentences.values).tensor_split([MEASURES], dim=1)
        self.mean = gaze.nanmean(0)
        self.deviation = (gaze - self.mean).square().nanmean(0).sqrt()
        if lexical.numel():
            self.lexical_gain, self.mean = self.mean / lexical.mean(0), 0 * self.mean

    def forward(self, hidden: Tensor, lexical: Tensor) -> Tensor:
        baseline = self.mean + self.lexical_gain * lexical if lexical.numel() else self.mean
        return baseline.nan_to_num() + self.deviation.nan_to_num() * self.linear(hidden)


class GazeModule(TaskModule):
    input_format = WordFormat
    head: GazeHead

    def __init__(self, backbone: Backbone, mask: Mask, config: TrainConfig) -> None:
        super().__init__(backbone, mask, config)
        self.head = GazeHead(backbone.model.config.hidden_size, backbone.model.config.initializer_range)
        if config.predictor.lexical:  # It starts as the lexical predictor, and learns what that one misses.
            nn.init.zeros_(self.head.linear.weight)

    def prepare_new_head(self, dataset: Dataset) -> None:
        self.head.calibrate(cast(Sentences, dataset))

    def config_to_store(self, config: TrainConfig, training: Dataset | None) -> TrainConfig:
        """A predictor predicts in the unit of the corpus that it learnt from."""
        unit = TimeUnit(training.unit) if isinstance(training, Sentences) else config.gaze.unit
        return replace(config, gaze=replace(config.gaze, unit=unit))

    def logits(self, hidden: Tensor, batch: Batch) -> Tensor:
        """[inputs, length, measures], in the corpus's units."""
        return batch.pad(self.head(hidden, batch.unpad(batch.targets)[:, MEASURES:]))

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        gaze = batch.targets[..., :MEASURES]
        errors = (logits - gaze.nan_to_num()) * gaze.isfinite() / self.head.deviation.nanmean()
        errors = errors.abs() if self.config.predictor.loss == Loss.absolute else errors.square()
        return errors.sum((1, 2)) / MEASURES

    def word_values(self, outputs: Outputs, sentences: Sentences) -> NDArray[np.float32]:
        """[words, measures]: never negative, and 0 for a word that has no token."""
        values = np.zeros_like(sentences.gaze_values)
        for row, output in outputs.items():
            words, places = sentences.first_tokens(row)
            values[words] = output[places].clip(min=0)
        values[:, self.head.mean.isnan().cpu().numpy()] = np.nan
        return values

    def conclude(self, outputs: Outputs, dataset: Dataset) -> Evaluation:
        sentences = cast(Sentences, dataset)
        values = self.word_values(outputs, sentences)
        errors = np.ma.masked_invalid(abs(values - sentences.gaze_values)).mean(0)
        known = {name: index for index, name in enumerate(CMCL_MEASURES) if errors[index] is not np.ma.masked}
        predictions = {}
        for sentence, own in zip(
            sentences.questions, np.split(values, sentences.word_starts[1:-1]), strict=True
        ):
            rounded = own.astype(float).round(3)
            predictions[sentence.id] = {name: rounded[:, index].tolist() for name, index in known.items()}
        by_measure = {f"mae/{name}": float(errors[index]) for name, index in known.items()}
        return Evaluation(predictions, metrics={"mae": float(errors.mean())} | by_measure)
