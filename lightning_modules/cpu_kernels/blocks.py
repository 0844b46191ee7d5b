"""Packed rows, rearranged into contiguous blocks that a CPU's batched products can read in place."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

MULTIPLE = 16
"""Lengths are rounded up to this: softmax is faster on whole vectors, and oneDNN builds fewer kernels."""
SCORES_IN_A_BLOCK = 2**19
"""Short inputs share a block as long as its scores stay in the cache."""


class Group(NamedTuple):
    inputs: list[int]
    length: int


class Blocks:
    """Between [rows, parts, heads, size] and, for each group, [parts, inputs * heads, length, size]."""

    def __init__(self, lengths: Sequence[int], parts: int, heads: int, groups: list[Group]) -> None:
        self.groups, self.parts, self.heads, self.rows = groups, parts, heads, sum(lengths)
        counts = np.array(lengths)[:, None, None]
        starts = np.cumsum(counts, axis=0) - counts
        columns, grids = np.arange(parts * heads).reshape(parts, 1, heads, 1), []
        for inputs, length in groups:
            places = np.arange(length)
            grid = (starts[inputs] + places) * columns.size + columns
            grids.append(np.where(places < counts[inputs], grid, -1).ravel())
        sources = np.concatenate(grids)
        padding = np.flatnonzero(sources < 0)
        self._sizes = [len(grid) for grid in grids]
        self._sources, self._padding = torch.from_numpy(sources.clip(0)), torch.from_numpy(padding)
        self._places = torch.from_numpy(np.argsort(sources)[len(padding) :])
        self._inputs = torch.tensor([index for group in groups for index in group.inputs])

    def by_input(self, values: Tensor) -> tuple[Tensor, ...]:
        """[inputs, heads, ...] as [inputs * heads, ...] for each group."""
        sizes = [len(group.inputs) * self.heads for group in self.groups]
        return values.index_select(0, self._inputs).flatten(0, 1).split(sizes)

    def spread(self, rows: Tensor) -> Tensor:
        """All the blocks end to end, with zeros for padding."""
        return rows.flatten(0, -2).index_select(0, self._sources).index_fill_(0, self._padding, 0)

    def empty(self, like: Tensor) -> Tensor:
        return like.new_empty(len(self._sources), like.shape[-1])

    def split(self, spread: Tensor) -> list[tuple[Tensor, ...]]:
        """For each group, its block of each part."""
        blocks = zip(spread.split(self._sizes), self.groups, strict=True)
        return [own.view(self.parts, -1, group.length, own.shape[1]).unbind() for own, group in blocks]

    def collect(self, spread: Tensor, rows: int) -> Tensor:
        """The reverse of `spread`. Spare rows are zero."""
        collected = spread.new_empty(rows, self.parts, self.heads, spread.shape[1])
        collected[self.rows :] = 0
        torch.index_select(spread, 0, self._places, out=collected[: self.rows].flatten(0, -2))
        return collected


class Arrangement(NamedTuple):
    projections: list[Blocks]
    """Queries, keys and values together, or the CLS queries apart from the keys and values."""
    output: Blocks
    scores: list[torch.Size]
    """For each group."""


@lru_cache(maxsize=2)
def arrange(lengths: tuple[int, ...], heads: int, cls_only: bool) -> Arrangement:
    rounded = [length + -length % MULTIPLE for length in lengths]
    groups = []
    for length, alike in groupby(sorted(range(len(lengths)), key=rounded.__getitem__), rounded.__getitem__):
        inputs, most = list(alike), max(1, SCORES_IN_A_BLOCK // (heads * length**2))
        groups += [Group(inputs[at : at + most], length) for at in range(0, len(inputs), most)]
    scores = [torch.Size([len(inputs) * heads, 1 if cls_only else size, size]) for inputs, size in groups]
    if cls_only:
        queries = Blocks([1] * len(lengths), 1, heads, [Group(inputs, 1) for inputs, _ in groups])
        return Arrangement([queries, Blocks(lengths, 2, heads, groups)], queries, scores)
    return Arrangement([Blocks(lengths, 3, heads, groups)], Blocks(lengths, 1, heads, groups), scores)
