"""What a signal is: a small class from a model's pass over a batch to a value for each token."""

from typing import ClassVar

from torch import Tensor

from lightning_modules.signals.model import Need, SignalModel
from lightning_modules.signals.model_pass import ModelPass


class Signal:
    """Extend it with `needs` and `__call__`. One instance serves all the batches of one model."""

    needs: ClassVar[Need] = Need.ATTENTION | Need.HIDDEN
    """A model that lacks any of it is refused, and a pass keeps only what its signals need."""
    first_token: ClassVar[bool] = False
    """Whether a word takes its first token's value, in place of the sum over its tokens."""

    def __init__(self, model: SignalModel) -> None:
        self.model = model

    @classmethod
    def suits(cls, offered: Need) -> bool:
        """Whether a model that offers this much can give the signal."""
        return cls.needs in offered

    @classmethod
    def needs_gold(cls, offered: Need) -> bool:
        """Whether each passage must come with its right answer, for a model that offers this much."""
        return Need.ANSWER in cls.needs

    def __call__(self, model_pass: ModelPass) -> Tensor:
        """[tokens], or [tokens, layers, heads]. Only the values of `model_pass.scored` tokens are used."""
        raise NotImplementedError


class PredictionSignal(Signal):
    """A measure of what a causal language model expected just before each token. Extend it with `measure`."""

    needs = Need.NEXT_TOKEN

    def measure(self, log_p: Tensor, came: Tensor) -> Tensor:
        """[n, ...] from log-probabilities [n, vocabulary] and the ids [n] of the tokens that came.

        Other signals get the same `log_p`, so do not change it in place.
        """
        raise NotImplementedError

    def __call__(self, model_pass: ModelPass) -> Tensor:
        return model_pass.measured(self.measure)
