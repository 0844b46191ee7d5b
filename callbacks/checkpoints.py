"""One checkpoint to resume from: saved now and then, and before stopping on a signal."""

import logging
import signal
import time
import zipfile
from pathlib import Path
from typing import Any

import lightning as L
import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from callbacks.history import DIVERGED_ADVICE
from callbacks.stop_signals import STOP_SIGNALS
from configs.errors import InputError
from datamodules.files.storage import atomic, check_format
from lightning_modules.model_files import with_current_names

log = logging.getLogger(__name__)

FORMAT = 2
MOST_STEPS_TO_STOP = 10


class AtomicCheckpointIO(TorchCheckpointIO):
    """The old checkpoint stays until the new one is whole, and loading one never runs code."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with atomic(Path(path)) as scratch, scratch.open("wb") as file:
            try:
                torch.save(checkpoint | {"gazetune_format": FORMAT}, file)
            except RuntimeError as error:  # Torch hides a failed write behind its own error on closing.
                raise (error.__context__ or error) from None

    def load_checkpoint(self, path: Any, *unused: Any, **also_unused: Any) -> dict[str, Any]:
        try:
            with zipfile.ZipFile(path) as archive:  # Torch writes a checksum for each part, but reads none.
                if archive.testzip() is not None:
                    raise zipfile.BadZipFile
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
            found = checkpoint["gazetune_format"]
        except Exception as error:
            raise InputError(
                f"{path} is damaged or is not a checkpoint. Delete it to train from step 0."
            ) from error
        check_format(found, FORMAT, path)
        return checkpoint | {"state_dict": with_current_names(checkpoint["state_dict"])}


class Checkpoints(L.Callback):
    """Goes last among the callbacks, so that a step is saved only once the others have finished with it.

    A signal may reach only one of several processes, and their clocks differ, so they must agree on when to
    save. That waits for the GPUs, so it is done only as often as a step is logged, which waits anyway.
    """

    def __init__(self, path: Path, minutes: float, log_every: int = 1) -> None:
        self.path, self.seconds = path, 60 * minutes
        self.agree_every = min(log_every, MOST_STEPS_TO_STOP) if minutes else 1
        self.signal = 0
        self.stopped_by = 0
        """The signal that all processes have agreed on."""
        self._handlers: dict[int, Any] = {}

    def on_train_start(self, trainer: L.Trainer, module: L.LightningModule) -> None:
        self._saved_at = time.monotonic()
        self._handlers = {number: signal.signal(number, self._note) for number in STOP_SIGNALS}

    def _note(self, number: int, frame: object) -> None:
        if number == self.signal == signal.SIGINT:
            raise KeyboardInterrupt
        self.signal = number
        log.info("\nStopping once a checkpoint is saved. Press Ctrl-C again to stop without.")

    def on_train_batch_end(self, trainer: L.Trainer, module: L.LightningModule, *unused: Any) -> None:
        due, stop = time.monotonic() - self._saved_at >= self.seconds, self.signal
        if trainer.world_size > 1:
            if trainer.global_step % self.agree_every and trainer.global_step < trainer.max_steps:
                return
            due, stop = trainer.strategy.reduce(
                torch.tensor([due, stop], device=module.device), reduce_op="max"
            ).tolist()
        self.stopped_by = stop
        if trainer.global_step == trainer.max_steps:  # The model itself is about to be saved.
            _require_finite_weights(trainer, module)
            return
        if due or stop:
            _require_finite_weights(trainer, module)
            trainer.save_checkpoint(self.path, weights_only=False)
            self._saved_at = time.monotonic()
        self.stop_if_asked(trainer)

    def stop_if_asked(self, trainer: L.Trainer) -> None:
        """To be called once the step or the model is saved."""
        if self.stopped_by:
            log.info("Saved step %d. Repeat the command to resume.", trainer.global_step)
            # Lightning kills all processes at once if one of the others reports a failure.
            raise SystemExit(128 + self.stopped_by if trainer.is_global_zero else 0)

    def on_train_end(self, trainer: L.Trainer, module: L.LightningModule) -> None:
        self._restore_handlers()

    def on_exception(self, trainer: L.Trainer, module: L.LightningModule, exception: BaseException) -> None:
        self._restore_handlers()

    def _restore_handlers(self) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)


def _require_finite_weights(trainer: L.Trainer, module: L.LightningModule) -> None:
    """A run that has diverged must not replace its last good checkpoint."""
    if not torch.stack([weight.detach().sum() for weight in module.parameters()]).isfinite().all():
        raise InputError(
            f"The weights became NaN by step {trainer.global_step}, so training stopped. {DIVERGED_ADVICE}"
        )
