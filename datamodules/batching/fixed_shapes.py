"""Batches of a few fixed shapes, as CUDA graphs need. They end in filler inputs, whose loss has no weight."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from datamodules.batching.batch import NO_WORD, Batch
from datamodules.batching.loaders import TrainingSteps

MOST_BUDGETS = 4
TOKEN_MULTIPLE = 16
INPUT_MULTIPLE = 4


@dataclass(frozen=True)
class FixedShapes:
    budgets: list[int]
    """The numbers of tokens that a batch may have, rising."""
    inputs: int
    length: int

    @classmethod
    def of(cls, steps: TrainingSteps) -> Self:
        """The shapes that hold every step of a run in one piece, with the fewest filler tokens."""
        length = max(int(stage.dataset.lengths.max()) for stage in steps.stages)
        own_inputs, own_tokens = steps.sizes().T
        inputs = _round_up(int(own_inputs.max()) + 1, INPUT_MULTIPLE)
        while True:
            fillers = inputs - own_inputs  # Each has from one token to `length`.
            budgets = best_budgets(_round_up(own_tokens + fillers, TOKEN_MULTIPLE), MOST_BUDGETS)
            spare = budgets[np.searchsorted(budgets, own_tokens + fillers)] - own_tokens
            if (spare <= fillers * length).all():
                return cls(budgets.tolist(), inputs, length)
            inputs += INPUT_MULTIPLE

    def fill(self, batch: Batch) -> Batch:
        """The batch, followed by fillers up to the smallest budget that holds it."""
        needed = len(batch.ids) + self.inputs - len(batch.lengths)
        return self._build(batch, len(batch.lengths), min(size for size in self.budgets if size >= needed))

    def blank(self, like: Batch, budget: int) -> Batch:
        """Nothing but fillers, with targets of the form that `like` has."""
        return self._build(like, 0, budget)

    def _build(self, batch: Batch, kept: int, budget: int) -> Batch:
        tokens, fillers = sum(batch.lengths[:kept]), self.inputs - kept
        shares = np.diff(np.arange(fillers + 1) * (budget - tokens) // fillers)
        lengths = np.array([*batch.lengths[:kept], *shares])
        slots = batch.slots.numpy()[:tokens]
        columns = [
            _extended(batch.ids.numpy()[:tokens], budget),
            _extended(batch.types.numpy()[:tokens], budget),
            _extended(batch.gaze.numpy().ravel()[slots], budget),
            _extended(batch.words.numpy().ravel()[slots], budget, NO_WORD),
        ]
        targets = _extended(batch.targets.numpy()[:kept], self.inputs)
        if targets.ndim == 3:  # There are some for each token.
            targets = np.pad(targets, [(0, 0), (0, self.length - targets.shape[1]), (0, 0)])
        filled = Batch.pack(columns, lengths, batch.rows[:kept], targets, self.length)
        return replace(filled, weights=torch.from_numpy(_extended(batch.weights.numpy()[:kept], self.inputs)))


def best_budgets(needs: NDArray[np.int64], most: int) -> NDArray[np.int64]:
    """Up to `most` sizes, rising, such that rounding each need up to one of them adds the least in all."""
    sizes, counts = np.unique(needs, return_counts=True)
    up_to = counts.cumsum()
    # For each size: the least total of the needs up to it when it is a budget, and the budgets that give it.
    totals, choices = sizes * up_to, [[size] for size in sizes]
    for _ in range(most - 1):
        for top in reversed(range(1, len(sizes))):
            options = totals[:top] + sizes[top] * (up_to[top] - up_to[:top])
            totals[top], choices[top] = options.min(), [*choices[options.argmin()], sizes[top]]
    return np.array(choices[-1])


def _extended(values: NDArray, size: int, fill: int = 0) -> NDArray:
    return np.concatenate([values, np.full((size - len(values), *values.shape[1:]), fill, values.dtype)])


def _round_up[Count: (int, NDArray[np.int64])](value: Count, multiple: int) -> Count:
    return value + -value % multiple
