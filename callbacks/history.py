"""The curves of a run: loss, learning rate, throughput and the size of the bias."""

import math
import time
from collections.abc import Callable
from typing import Any

import lightning as L
from torch import Tensor

from configs.errors import InputError
from datamodules.batching.batch import Batch

DIVERGED_ADVICE = "Lower lr or mask.scale, add warmup, or set trainer.precision=32-true."

Sink = Callable[[dict[str, float], int], None]


class History(L.Callback):
    """Keeps its records through interruptions, and passes them on. Only a logged step waits for a GPU."""

    def __init__(self, every: int) -> None:
        self.every = every
        self.sink: Sink | None = None
        self.rows: dict[int, dict[str, float]] = {}
        self._losses: list[dict[str, Tensor]] = []
        self._tokens, self._seconds, self._started, self._rate = 0, 0.0, 0.0, 0.0

    def record(self, values: dict[str, float], step: int, prefix: str = "") -> None:
        values = {prefix + name: value for name, value in values.items()}
        self.rows.setdefault(step, {}).update(values)
        if self.sink:
            self.sink(values, step)

    def series(self, name: str) -> dict[int, float]:
        return {step: row[name] for step, row in self.rows.items() if name in row}

    def on_train_batch_start(
        self, trainer: L.Trainer, module: L.LightningModule, pieces: Any, index: int
    ) -> None:
        self._started, self._rate = time.perf_counter(), trainer.optimizers[0].param_groups[0]["lr"]

    def on_train_batch_end(
        self, trainer: L.Trainer, module: Any, losses: Any, pieces: list[Batch], index: int
    ) -> None:
        self._losses.append(losses)
        self._tokens += sum(sum(piece.lengths) for piece in pieces)
        step = trainer.global_step
        if step % self.every and step not in (1, trainer.max_steps):
            self._seconds += time.perf_counter() - self._started
            return
        steps = len(self._losses)
        means = {
            f"train/{name}": sum(each[name].to(module.device) for each in self._losses) / steps
            for name in losses
        }
        means |= module.mask.bias_size(pieces[0])
        values = {name: float(trainer.strategy.reduce(value)) for name, value in means.items()}
        seconds = self._seconds + time.perf_counter() - self._started
        values |= {
            "lr": self._rate,
            "throughput/seconds_per_step": seconds / steps,
            "throughput/tokens_per_second": self._tokens * trainer.world_size / seconds,
        }
        if not math.isfinite(values["train/loss"]):
            loss = values["train/loss"]
            raise InputError(f"The loss became {loss} by step {step}, so training stopped. {DIVERGED_ADVICE}")
        self.record(values, step)
        self._losses, self._tokens, self._seconds = [], 0, 0.0

    def on_validation_end(self, trainer: L.Trainer, module: Any) -> None:
        if trainer.state.fn == "fit":
            self.record(module.evaluation.metrics, trainer.global_step, "val/")

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows, "losses": self._losses, "tokens": self._tokens, "seconds": self._seconds}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rows, self._losses = state["rows"], state["losses"]
        self._tokens, self._seconds = state["tokens"], state["seconds"]
