"""Packed rows, rearranged into contiguous blocks that a CPU's batched products can read in place."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import batched, groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lightning_modules.backbone.kernels import KEY_MULTIPLE
from lightning_modules.backbone.layer_attention import Reach

SCORES_IN_A_BLOCK = 2**19
"""Short inputs share a block as long as its scores stay in the cache."""
QUERIES_IN_A_TILE = 64
"""Where reach is limited, queries are taken this many at a time, with only the keys that they can see."""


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


class Tile(NamedTuple):
    """Scores that are computed at once: some queries of a group's block against some of its keys."""

    group: int
    queries: slice
    positions: slice
    """Of those queries in their inputs."""
    keys: slice
    shape: torch.Size


class Arrangement(NamedTuple):
    queries: Blocks
    """Also of the output."""
    keys: Blocks
    """Also of the values."""
    tiles: list[Tile]


@lru_cache(maxsize=4)
def arrange(lengths: tuple[int, ...], queries: tuple[int, ...], heads: int, reach: Reach) -> Arrangement:
    """`queries` says how many each input has. Where reach is limited, they are its last tokens."""

    def kind(index: int) -> tuple[int, int, int]:
        """The position of the input's first query, and the sizes of its blocks of queries and of keys."""
        first = lengths[index] - queries[index] if reach.limited else 0
        return first, 1 if queries[index] == 1 else _round_up(queries[index]), _round_up(lengths[index])

    query_groups: list[Group] = []
    key_groups: list[Group] = []
    tiles: list[Tile] = []
    for (first, rows, columns), alike in groupby(sorted(range(len(lengths)), key=kind), kind):
        most = max(1, SCORES_IN_A_BLOCK // (heads * rows * columns))
        for inputs in map(list, batched(alike, most, strict=False)):
            tiles += _tiles(len(key_groups), first, torch.Size([len(inputs) * heads, rows, columns]), reach)
            query_groups.append(Group(inputs, rows))
            key_groups.append(Group(inputs, columns))
    keys = Blocks(lengths, heads, key_groups)
    same = queries == lengths and query_groups == key_groups
    return Arrangement(keys if same else Blocks(queries, heads, query_groups), keys, tiles)


def _tiles(group: int, first: int, scores: torch.Size, reach: Reach) -> Iterator[Tile]:
    """Those of one group, whose first query is at position `first`."""
    matrices, rows, columns = scores
    behind = columns + rows if reach.window is None else _round_up(reach.window - 1)
    ahead = 0 if reach.causal else behind
    step = QUERIES_IN_A_TILE if reach.limited else rows
    for start in range(0, rows, step):
        stop = min(start + step, rows)
        keys = slice(max(first + start - behind, 0), min(_round_up(first + stop + ahead), columns))
        shape = torch.Size([matrices, stop - start, keys.stop - keys.start])
        yield Tile(group, slice(start, stop), slice(first + start, first + stop), keys, shape)


def _round_up(length: int) -> int:
    """Softmax is faster on whole vectors, and oneDNN builds fewer kernels for fewer lengths."""
    return length + -length % KEY_MULTIPLE
