"""Saying so when a multiple-choice model learns nothing."""

import logging
from statistics import fmean
from typing import Any

import lightning as L

from callbacks.history import History

log = logging.getLogger(__name__)

GRACE_STEPS = 400
"""A healthy run can stay near chance for a few hundred steps after its warm-up."""
WINDOW_STEPS = 100
MARGIN = 0.02


class CollapseWarning(L.Callback):
    """`chance` is the loss of guessing: the mean log of the number of options."""

    def __init__(self, history: History, chance: float, warmup: int) -> None:
        self.history, self.chance, self.warmup = history, chance, warmup
        self.stalled = False

    def on_train_batch_end(self, trainer: L.Trainer, *unused: Any) -> None:
        step = trainer.global_step
        if step not in self.history.rows or step < min(self.warmup + GRACE_STEPS, trainer.max_steps):
            return
        since = step - min(WINDOW_STEPS, max(step // 2, 1))
        recent = [loss for at, loss in self.history.series("train/loss").items() if at > since]
        was_stalled, self.stalled = self.stalled, bool(recent) and fmean(recent) > self.chance - MARGIN
        if self.stalled and not was_stalled:
            log.warning(
                "\nThe loss has stalled at chance: %.3f over steps %d to %d, where guessing gives %.3f. "
                "Try a lower lr, more warmup or steps, a larger batch_size or another seed.",
                *(fmean(recent), since + 1, step, self.chance),
            )
