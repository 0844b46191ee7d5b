"""Lightning's progress bar, counting optimizer steps."""

import sys
from typing import Any

import lightning as L
from lightning.pytorch.callbacks import TQDMProgressBar

from callbacks.history import History

STEPS_PER_LOG_LINE = 50


class Progress(TQDMProgressBar):
    def __init__(self, history: History) -> None:
        super().__init__(refresh_rate=1 if sys.stdout.isatty() else STEPS_PER_LOG_LINE)
        self.history = history

    def on_train_epoch_start(self, trainer: L.Trainer, *others: Any) -> None:
        super().on_train_epoch_start(trainer, *others)
        self.train_progress_bar.initial = self.train_progress_bar.n = trainer.global_step
        self.train_progress_bar.set_description("Training")  # One of Lightning's epochs is the whole run.

    def init_validation_tqdm(self) -> Any:
        bar = super().init_validation_tqdm()
        bar.leave = False  # The scores take its place.
        return bar

    def on_exception(self, trainer: L.Trainer, *unused: Any) -> None:
        if self._train_progress_bar is not None:
            self.train_progress_bar.close()

    def get_metrics(self, trainer: L.Trainer, module: L.LightningModule) -> dict[str, Any]:
        losses = (row["train/loss"] for row in reversed(self.history.rows.values()) if "train/loss" in row)
        return {"loss": next(losses, "")}
