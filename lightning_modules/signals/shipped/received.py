"""The attention that a token gets from all the passage's tokens (Bensemann et al. 2022)."""

from torch import Tensor

from lightning_modules.signals.base import Signal
from lightning_modules.signals.model import Need
from lightning_modules.signals.model_pass import ModelPass


class Received(Signal):
    needs = Need.ATTENTION

    def __call__(self, model_pass: ModelPass) -> Tensor:
        return model_pass.over_attention(self._received)

    def _received(self, weights: Tensor, in_passage: Tensor) -> Tensor:
        total = in_passage.float() @ weights
        if not self.model.backbone.causal:
            return total
        # More tokens can see an early one, so the total would show little but position.
        viewers = in_passage.flip(0).cumsum(0).flip(0)
        return total / viewers.clamp(min=1)
