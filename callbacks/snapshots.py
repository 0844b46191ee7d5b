"""Storing the CLS attention on a probe set as training goes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import lightning as L
import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from callbacks.history import History
from callbacks.scoring import evaluation_worker, scores
from datamodules.batching.dataset import Dataset
from datamodules.corpora.snapshots import Probe, Snapshot, save_probe, save_snapshot
from lightning_modules.signals.probing import describe_probe, word_attention
from lightning_modules.tasks.base import Outputs, TaskModule


def snapshot_steps(last: int, count: int) -> list[int]:
    """0, then `count - 1` distinct steps from 1 to `last`, spaced as evenly in log as can be."""
    if count > last:
        return list(range(last + 1))
    steps = [0, 1] if count > 2 else [0]
    for left in range(count - len(steps), 1, -1):
        steps.append(max(steps[-1] + 1, round(steps[-1] * (last / steps[-1]) ** (1 / left))))
    return [*steps, last]


class AttentionSnapshots(L.Callback):
    def __init__(
        self,
        folder: Path,
        dataset: Dataset,
        steps: list[int],
        history: History,
        *,
        biased: bool = False,
        save_model: Callable[[Path], None] | None = None,
    ) -> None:
        self.folder, self.dataset, self.steps, self.history = folder, dataset, steps, history
        self.save_model = save_model
        self.probe = describe_probe(dataset, biased)
        scorable = [bool(dataset.input_format.gold(question)) for question in dataset.chosen_questions]
        self.scored = replace(dataset, chosen=dataset.chosen[scorable])

    def on_train_start(self, trainer: L.Trainer, module: Any) -> None:
        if trainer.global_step == 0:
            self.take(trainer, module)

    def on_train_batch_end(self, trainer: L.Trainer, module: Any, *unused: Any) -> None:
        if trainer.global_step in self.steps:
            self.take(trainer, module)

    def on_validation_start(self, trainer: L.Trainer, module: Any) -> None:
        if self.steps == [0]:  # There is no training.
            self.take(trainer, module)

    def take(self, trainer: L.Trainer, module: TaskModule) -> None:
        step, worker = trainer.global_step, evaluation_worker(trainer)
        one_pass = len(self.scored) and (self.probe.biased or module.mask.hook is None)
        answers: Outputs | None = {} if one_pass else None
        attention = word_attention(module, self.dataset, self.probe, worker, answers)
        metrics = scores(module, self.scored, worker, answers) if len(self.scored) else {}
        if not trainer.is_global_zero:
            return
        if step == 0:
            save_probe(self.folder, self.probe)
        if self.save_model:
            self.save_model(self.folder / f"model-{step:06d}")
        save_snapshot(self.folder, Snapshot(step, attention, metrics))
        self.history.record(metrics | summarise(attention, self.probe), step, "probe/")


def summarise(attention: NDArray[np.float32], probe: Probe) -> dict[str, float]:
    """Means over heads and questions: the share of attention on the passage, and its entropy in nats."""
    weights, starts = np.nan_to_num(attention), np.flatnonzero(probe.words["word_index"] == 0)
    shares = np.add.reduceat(weights, starts).clip(min=1e-30)
    entropy = np.add.reduceat(entr(weights), starts) / shares + np.log(shares)
    return {"passage_share": float(shares.mean()), "entropy": float(entropy.mean())}
