"""How widely a decoder's token spreads its attention over the tokens before it (Oh & Schuler 2022)."""

import torch
from torch import Tensor

from lightning_modules.signals.base import Signal
from lightning_modules.signals.model import Need
from lightning_modules.signals.model_pass import ModelPass

TINY = torch.finfo(torch.float32).tiny


class AttentionEntropy(Signal):
    """From 0, for all attention on one earlier token, to 1, for the same on each."""

    needs = Need.ATTENTION | Need.CAUSAL

    def __call__(self, model_pass: ModelPass) -> Tensor:
        return model_pass.over_attention(_normalised_entropy)


def _normalised_entropy(weights: Tensor, in_passage: Tensor) -> Tensor:
    weights.diagonal(dim1=1, dim2=2).zero_()
    total = weights.sum(-1).clamp(min=TINY)
    # The entropy of weights / total, without that division of the whole map.
    entropy = total.log() - weights.clamp(min=TINY).log_().mul_(weights).sum(-1) / total
    earlier = torch.arange(weights.shape[1], device=weights.device)
    return torch.where(earlier > 1, entropy.clamp(min=0) / earlier.log(), 0)
