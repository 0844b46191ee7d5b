"""Dropout whose random numbers are cheap on a CPU."""

import numpy as np
import torch
from torch import Tensor, nn

LEVELS = 2**16


def dropout(values: Tensor, rate: float) -> Tensor:
    """Ordinary dropout. On a CPU a unit draws 16 bits, which keeps the rate to within 1e-5.

    Torch's own generator would take about a third of a training step there. It still seeds this one.
    """
    if rate == 0:
        return values
    if not values.is_cpu:
        return nn.functional.dropout(values, rate)
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    draws = generator.random_raw(-(-values.numel() // 4)).view(np.uint16)[: values.numel()]
    kept = torch.from_numpy((draws >= round(rate * LEVELS)).view(np.uint8)).view(values.shape)
    return values * kept.to(values.dtype).mul_(1 / (1 - rate))


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p if self.training else 0.0)
