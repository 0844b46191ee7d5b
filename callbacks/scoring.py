"""Scoring outside Lightning's validation loop."""

from itertools import chain
from typing import Any

import lightning as L
import numpy as np

from callbacks.history import History
from datamodules.batching.dataset import Dataset
from datamodules.batching.loaders import EvaluationRounds, Worker
from lightning_modules.tasks.base import Outputs, TaskModule, gather, require_numbers


def evaluation_worker(trainer: Any) -> Worker:
    return trainer.datamodule.worker(trainer.datamodule.evaluation_tokens)


def scores(
    module: TaskModule, dataset: Dataset, worker: Worker, known: Outputs | None = None
) -> dict[str, float]:
    """The task's metrics. Every process must call this, with any outputs that it has already."""
    outputs = gather(known or {})
    rows = np.concatenate([dataset.rows(question) for question in dataset.chosen])
    rows = rows[~np.isin(rows, list(outputs))]
    if len(rows):
        outputs |= gather(module.infer(chain.from_iterable(EvaluationRounds(dataset, worker, rows))))
    return module.conclude(require_numbers(outputs), dataset).metrics


class LostValidation(L.Callback):
    """Makes up for a validation that an interruption cut off."""

    def __init__(self, history: History, every: int | None) -> None:
        self.history, self.every = history, every

    def on_train_start(self, trainer: Any, module: Any) -> None:
        # A checkpoint is saved before its step's validation, which Lightning then counts as done.
        step = trainer.global_step
        if step and self.every and step % self.every == 0:
            metrics = scores(module, trainer.datamodule.validation, evaluation_worker(trainer))
            self.history.record(metrics, step, "val/")
