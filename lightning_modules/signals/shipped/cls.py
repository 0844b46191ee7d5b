"""The attention from the token that a task's head reads: CLS, or a decoder's last (Zou & Ding 2021)."""

from torch import Tensor

from lightning_modules.signals.base import Signal
from lightning_modules.signals.model import Need
from lightning_modules.signals.model_pass import ModelPass


class Cls(Signal):
    needs = Need.READOUT_ATTENTION

    def __call__(self, model_pass: ModelPass) -> Tensor:
        return model_pass.batch.unpad(model_pass.recorder.logits.softmax(-1).permute(2, 3, 0, 1))
