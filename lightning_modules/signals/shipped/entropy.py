"""How uncertain a causal language model is just before a word."""

from torch import Tensor

from lightning_modules.signals.base import Need, Signal
from lightning_modules.signals.model_pass import ModelPass


class Entropy(Signal):
    """Of the next-token distribution, in nats."""

    needs = Need.NEXT_TOKEN
    first_token = True

    def __call__(self, model_pass: ModelPass) -> Tensor:
        return model_pass.over_predictions(lambda log_p, came: -log_p.exp().mul_(log_p).sum(-1))
