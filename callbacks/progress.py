"""Progress bars that count optimizer steps and show the time left."""

import sys
from typing import Any

import lightning as L
from tqdm.auto import tqdm

from callbacks.history import History


class Progress(L.Callback):
    def __init__(self, history: History) -> None:
        self.history = history

    def on_train_start(self, trainer: L.Trainer, module: L.LightningModule) -> None:
        self.training = _bar(
            trainer, "Training", total=trainer.max_steps, initial=trainer.global_step, unit="step"
        )

    def on_train_batch_end(self, trainer: L.Trainer, *unused: Any) -> None:
        if (loss := self.history.rows.get(trainer.global_step, {}).get("train/loss")) is not None:
            self.training.set_postfix_str(f"loss {loss:.3f}", refresh=False)
        self.training.update()

    def on_train_end(self, trainer: L.Trainer, module: L.LightningModule) -> None:
        self.training.close()

    def on_validation_start(self, trainer: L.Trainer, module: L.LightningModule) -> None:
        self.scoring = _bar(trainer, "Scoring", total=trainer.num_val_batches[0], leave=False, unit="part")

    def on_validation_batch_end(self, *unused: Any) -> None:
        self.scoring.update()

    def on_validation_end(self, trainer: L.Trainer, module: L.LightningModule) -> None:
        self.scoring.close()


def _bar(trainer: L.Trainer, name: str, **options: Any) -> tqdm:
    interval = 0.2 if sys.stderr.isatty() else 30  # A log file keeps every redraw.
    return tqdm(
        desc=name,
        disable=not trainer.is_global_zero,
        smoothing=0.1,
        mininterval=interval,
        maxinterval=60,
        **options,
    )
