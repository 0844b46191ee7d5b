"""How far a decoder's attention moves from one token to the next (Oh & Schuler 2022)."""

from torch import Tensor, nn

from lightning_modules.signals.base import Signal
from lightning_modules.signals.model import Need
from lightning_modules.signals.model_pass import ModelPass


class AttentionShift(Signal):
    """The Manhattan distance between a token's attention and the previous token's, from 0 to 2."""

    needs = Need.ATTENTION | Need.CAUSAL

    def __call__(self, model_pass: ModelPass) -> Tensor:
        return model_pass.over_attention(_distance)


def _distance(weights: Tensor, in_passage: Tensor) -> Tensor:
    return nn.functional.pad(weights.diff(dim=1).abs_().sum(-1), (1, 0))
