"""Bias hooks: from the gaze on each token to what is added to the attention logits of that token as a key."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from configs.errors import InputError
from configs.schema.mask import Formula, Shape


class BiasHook(nn.Module):
    """Subclass this and name the class in `mask._target_`. Its parameters are trained and saved."""

    def __init__(self, layers: int, heads: int) -> None:
        super().__init__()
        self.layers, self.heads = layers, heads

    def forward(self, gaze: Tensor, present: Tensor) -> Tensor:
        """The bias in logits: [inputs, length], or what broadcasts to [layers, heads, inputs, length].

        `gaze` is [inputs, length], and 0 for special tokens and padding. `present` is false for padding.
        """
        raise NotImplementedError


class GazeMask(BiasHook):
    """The standard, weakened and augmented masks of Zhang & Hollenstein (2024)."""

    def __init__(self, layers: int, heads: int, shape: Shape, formula: Formula = Formula.default) -> None:
        super().__init__(layers, heads)
        self.shape, self.formula = shape, formula

    def forward(self, gaze: Tensor, present: Tensor) -> Tensor:
        if self.shape == Shape.standard:
            return standardise(gaze)
        released = self.formula == Formula.released
        values = gaze if released else standardise(gaze)
        peak = values.amax(-1, keepdim=True)
        if self.shape == Shape.weakened:
            return (values - (peak if released else 1)).exp()
        if self.formula == Formula.default:
            return ((values - peak) / deviation(values, present).clamp(min=1e-12)).exp()
        return values.masked_fill(~present, -torch.inf).softmax(-1)


class LearnedMask(BiasHook):
    """The standard mask times a trained gain for each layer and head, which starts at zero."""

    def __init__(self, layers: int, heads: int) -> None:
        super().__init__(layers, heads)
        self.gain = nn.Parameter(torch.zeros(layers, heads))

    def forward(self, gaze: Tensor, present: Tensor) -> Tensor:
        return self.gain[..., None, None] * standardise(gaze)


def check_options(hook_class: type[BiasHook], options: dict[str, Any]) -> None:
    try:
        inspect.signature(hook_class).bind(1, 1, **options)
    except TypeError as error:
        name, signature = hook_class.__name__, inspect.signature(hook_class)
        raise InputError(f"mask.options do not fit {name}{signature}: {error}.") from error


@torch.no_grad()
def check_output(hook: BiasHook, size: tuple[int, int]) -> None:
    """Try a hook on made-up gaze, so that a wrong shape is named before it can reach the encoder."""
    gaze = torch.rand(7, 101)
    bias, wanted = hook.eval()(gaze, torch.ones_like(gaze, dtype=torch.bool)), (*size, *gaze.shape)
    hook.train()
    try:
        bias.expand(wanted)
    except AttributeError, RuntimeError:
        found = list(bias.shape) if isinstance(bias, Tensor) else type(bias).__name__
        raise InputError(
            f"{type(hook).__name__} returned {found} for gaze of {list(gaze.shape)}. It must return a tensor "
            f"of that shape, or one that broadcasts to [layers, heads, inputs, length], here {list(wanted)}."
        ) from None


def standardise(gaze: Tensor) -> Tensor:
    """Each input's gaze over its own peak. All zeros stay zeros."""
    return gaze / gaze.amax(-1, keepdim=True).clamp(min=1e-30)


def deviation(values: Tensor, present: Tensor) -> Tensor:
    """[..., inputs, 1]: the standard deviation over each input's tokens."""
    count = present.sum(-1, keepdim=True)
    mean = (values * present).sum(-1, keepdim=True) / count
    return (((values - mean) * present).square().sum(-1, keepdim=True) / count).sqrt()


def select(layers: Sequence[int] | None, heads: Sequence[int] | None, size: tuple[int, int]) -> Tensor:
    """[layers, heads]: true for the chosen heads of the chosen layers. None chooses all."""
    chosen = []
    for name, indices, count in zip(("layers", "heads"), (layers, heads), size, strict=True):
        if indices is not None and not all(-count <= index < count for index in indices):
            raise InputError(f"mask.{name}={list(indices)}: this model has {name} 0 to {count - 1}.")
        flags = torch.zeros(count, dtype=torch.bool)
        flags[slice(None) if indices is None else list(indices)] = True
        chosen.append(flags)
    return chosen[0][:, None] & chosen[1]
