"""How uncertain a causal language model is just before a word."""

from torch import Tensor

from lightning_modules.signals.base import PredictionSignal


class Entropy(PredictionSignal):
    """Of the next-token distribution, in nats."""

    first_token = True

    def measure(self, log_p: Tensor, came: Tensor) -> Tensor:
        return -log_p.exp().mul_(log_p).sum(-1)
