"""Scoring outside Lightning's validation loop, and refusing to score what is not a number."""

from itertools import chain
from typing import Any

import lightning as L
import numpy as np

from callbacks.history import History
from configs.errors import InputError
from datamodules.dataset import Dataset
from datamodules.loaders import EvaluationRounds, Share
from lightning_modules.task import Outputs, TaskModule, gather


def evaluation_share(trainer: Any) -> Share:
    return trainer.datamodule.share(trainer.datamodule.evaluation_tokens)


def scores(module: TaskModule, dataset: Dataset, share: Share) -> dict[str, float]:
    """The task's metrics. Every process must call this."""
    outputs = gather(module.infer(chain.from_iterable(EvaluationRounds(dataset, share))))
    return module.conclude(require_numbers(outputs), dataset).metrics


def require_numbers(outputs: Outputs) -> Outputs:
    """NaN would be decoded as the first span or option, and look like a poor score."""
    if any(np.isnan(output).any() for output in outputs.values()):
        raise InputError(
            "The model's outputs are NaN, so nothing was scored. Train with a lower lr or mask.scale, "
            "or with trainer.precision=32-true. A hook of your own must return finite values."
        )
    return outputs


class SoundValidation(L.Callback):
    """Stops at outputs that are NaN, and makes up for a validation that an interruption cut off."""

    def __init__(self, history: History, every: int | None) -> None:
        self.history, self.every = history, every

    def on_train_start(self, trainer: Any, module: Any) -> None:
        # A checkpoint is saved before its step's validation, which Lightning then counts as done.
        if (step := trainer.global_step) and self.every and step % self.every == 0:
            metrics = scores(module, trainer.datamodule.validation, evaluation_share(trainer))
            self.history.record(metrics, step, "val/")

    def on_validation_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        require_numbers(module._outputs)
