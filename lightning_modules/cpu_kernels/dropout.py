"""Dropout whose random numbers are cheap on a CPU, where torch's own would take a third of a step."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lightning_modules.cpu_kernels.dispatch import runs_here

INTEGERS = {2: torch.int16, 4: torch.int32, 8: torch.int64}


def dropout(values: Tensor, rate: float) -> Tensor:
    """Ordinary dropout: each unit is zeroed independently, and the rest are scaled up."""
    if not (runs_here(values) and 0 < rate < 1):
        return nn.functional.dropout(values, rate)
    return _Drop.apply(values, widened(draw_kept(values.shape, rate), values.dtype), 1 / (1 - rate))


def draw_kept(shape: torch.Size, rate: float) -> Tensor:
    """Bytes that are 0 with probability `rate`, and otherwise 1. Torch's generator seeds them."""
    random, units = np.random.Generator(np.random.SFC64(int(torch.randint(2**62, ())))), shape.numel()
    level = int(256 * rate)
    kept = random.bit_generator.random_raw(-(-units // 8)).view(np.uint8)[:units] >= level
    # A byte gives the rate only in 256ths. A Poisson number of hits at random places makes up the rest
    # exactly, and leaves the units independent.
    hits = random.poisson(units * math.log((1 - level / 256) / (1 - rate)))
    kept[random.integers(units, size=hits)] = False
    return torch.from_numpy(kept.view(np.uint8)).view(shape)


def widened(kept: Tensor, dtype: torch.dtype) -> Tensor:
    return kept.to(INTEGERS[dtype.itemsize])


def masked(values: Tensor, kept: Tensor) -> Tensor:
    """values * kept, on the numbers' bits, which in bf16 is three times as fast. `kept` is `widened`."""
    return (kept * values.view(kept.dtype)).view(values.dtype)


class _Drop(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, kept: Tensor, scale: float) -> Tensor:
        context.save_for_backward(kept)
        context.scale = scale
        return masked(values, kept).mul_(scale)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return masked(gradient, *context.saved_tensors).mul_(context.scale), None, None


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p) if self.training and self.p else input
