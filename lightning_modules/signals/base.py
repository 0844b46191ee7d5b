"""What a signal is: a small class from a model's pass over a batch to a value for each token."""

from enum import Flag, auto
from typing import TYPE_CHECKING, ClassVar

from torch import Tensor

if TYPE_CHECKING:
    from lightning_modules.signals.model import SignalModel
    from lightning_modules.signals.model_pass import ModelPass


class Need(Flag):
    """What a signal can ask of a model. Join several with `|`."""

    READOUT_ATTENTION = auto()
    """The attention from the one token that a task's head reads. Every supported family has it."""
    ATTENTION = auto()
    """The attention from every token. Every supported family has it."""
    HIDDEN = auto()
    """The final vector of every token. Every supported family has them."""
    CAUSAL = auto()
    """Each token sees only those before it."""
    NEXT_TOKEN = auto()
    """A causal language model's head."""
    MASKED_TOKEN = auto()
    """A masked language model's head."""
    ANSWER = auto()
    """A head that was trained for a task."""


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
        return model_pass.measured(self)
