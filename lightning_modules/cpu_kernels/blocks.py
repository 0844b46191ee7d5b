"""Packed rows, rearranged into contiguous blocks that a CPU's batched products can read in place."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import batched, groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lightning_modules.backbone.kernels import KEY_MULTIPLE

SCORES_IN_A_BLOCK = 2**19
"""Short inputs share a block as long as its scores stay in the cache."""


class Group(NamedTuple):
    inputs: list[int]
    length: int


class Blocks:
    """Between [rows, heads, size] and, for each group, [inputs * heads, length, size]."""

    def __init__(self, lengths: Sequence[int], heads: int, groups: list[Group]) -> None:
        self.groups, self.heads, self.rows = groups, heads, sum(lengths)
        counts = np.array(lengths)[:, None, None]
        starts = np.cumsum(counts, axis=0) - counts
        grids = []
        for inputs, length in groups:
            places = np.arange(length)
            grid = (starts[inputs] + places) * heads + np.arange(heads)[:, None]
            grids.append(np.where(places < counts[inputs], grid, -1).ravel())
        sources = np.concatenate(grids)
        padding = np.flatnonzero(sources < 0)
        self._sizes = [len(grid) for grid in grids]
        self._sources, self._padding = torch.from_numpy(sources.clip(0)), torch.from_numpy(padding)
        self._places = torch.from_numpy(np.argsort(sources)[len(padding) :])
        self._inputs = torch.from_numpy(np.concatenate([group.inputs for group in groups]))

    def by_input(self, values: Tensor) -> tuple[Tensor, ...]:
        """[inputs, heads, ...] as [inputs * heads, ...] for each group."""
        sizes = [len(group.inputs) * self.heads for group in self.groups]
        return values.index_select(0, self._inputs).flatten(0, 1).split(sizes)

    def spread(self, rows: Tensor) -> Tensor:
        """All the blocks end to end, with zeros for padding."""
        return rows.flatten(0, 1).index_select(0, self._sources).index_fill_(0, self._padding, 0)

    def split(self, spread: Tensor) -> list[Tensor]:
        """Each group's block."""
        blocks = zip(spread.split(self._sizes), self.groups, strict=True)
        return [block.unflatten(0, (-1, group.length)) for block, group in blocks]

    def collect(self, spread: Tensor, rows: int) -> Tensor:
        """The reverse of `spread`. Spare rows are zero."""
        collected = spread.new_empty(rows, self.heads, spread.shape[1])
        collected[self.rows :] = 0
        torch.index_select(spread, 0, self._places, out=collected[: self.rows].flatten(0, 1))
        return collected


class Arrangement(NamedTuple):
    queries: Blocks
    """Also of the output."""
    keys: Blocks
    """Also of the values."""
    scores: list[torch.Size]
    """For each group."""


@lru_cache(maxsize=2)
def arrange(lengths: tuple[int, ...], heads: int, readout_only: bool) -> Arrangement:
    # Softmax is faster on whole vectors, and oneDNN builds fewer kernels for fewer lengths.
    rounded = [length + -length % KEY_MULTIPLE for length in lengths]
    groups = []
    for length, alike in groupby(sorted(range(len(lengths)), key=rounded.__getitem__), rounded.__getitem__):
        most = max(1, SCORES_IN_A_BLOCK // (heads * length**2))
        groups += [Group(list(inputs), length) for inputs in batched(alike, most, strict=False)]
    queries = keys = Blocks(lengths, heads, groups)
    if readout_only:
        queries = Blocks([1] * len(lengths), heads, [Group(inputs, 1) for inputs, _ in groups])
    scores = [torch.Size([len(inputs) * heads, 1 if readout_only else size, size]) for inputs, size in groups]
    return Arrangement(queries, keys, scores)
