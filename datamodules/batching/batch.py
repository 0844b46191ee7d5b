"""A batch of inputs laid end to end, so that no padding passes through the linear layers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

NO_WORD = -1


class Sharing(NamedTuple):
    """Inputs that begin alike, so that a decoder need compute their common tokens only once."""

    own: Tensor
    """[own tokens]: those that are computed, as indices into the batch's tokens."""
    sources: Tensor
    """[tokens]: which of the own tokens stands for each."""
    bounds: Tensor
    """[inputs + 1]: where each input's own tokens begin."""
    borrowed: list[int]
    """For each input, how many of its first tokens are an earlier input's."""

    @classmethod
    def of(cls, lengths: NDArray[np.int64], borrowed: NDArray[np.int64]) -> Self:
        """An input borrows from the last one before it that borrows nothing."""
        starts = starts_of(lengths)
        lenders = np.maximum.accumulate(np.where(borrowed == 0, starts, 0))
        positions = np.arange(lengths.sum()) - np.repeat(starts, lengths)
        is_own = positions >= np.repeat(borrowed, lengths)
        sources = np.cumsum(is_own) - 1
        sources = np.where(is_own, sources, sources[np.repeat(lenders, lengths) + positions * ~is_own])
        own = torch.from_numpy(np.flatnonzero(is_own))
        return cls(own, torch.from_numpy(sources), _bounds(lengths - borrowed), borrowed.tolist())


@dataclass
class Batch:
    """`tokens` counts the tokens of all inputs; `length` is that of the longest."""

    ids: Tensor
    """[tokens]"""
    types: Tensor
    """[tokens]: which of the two texts each belongs to."""
    gaze: Tensor
    """[inputs, length]: the value of each token's word; 0 for special tokens."""
    words: Tensor
    """[inputs, length]: the word of each passage token; `NO_WORD` for all others."""
    present: Tensor
    """[inputs, length]: true where there is a token."""
    slots: Tensor
    """[tokens]: the place of each token in a flattened [inputs, length] grid."""
    starts: Tensor
    """[inputs]: where each input, and so its CLS token, begins."""
    bounds: Tensor
    """[inputs + 1]: the same, and where the last one ends, in the 32 bits that a GPU's kernel takes."""
    lengths: list[int]
    rows: NDArray[np.int64]
    """[inputs]: which inputs of the data set these are."""
    targets: Tensor
    """[inputs, ...], as the task defines them."""
    weights: Tensor
    """[inputs]: what turns each one's loss into its share of the mean over the global batch."""
    stems: Tensor | None = None
    """[inputs]: for a decoder, how many first tokens are the same for all the options of the question."""
    sharing: Sharing | None = None

    @classmethod
    def pack(
        cls,
        columns: Sequence[NDArray],
        lengths: NDArray[np.int64],
        rows: NDArray[np.int64],
        targets: NDArray,
        length: int | None = None,
    ) -> Self:
        """From the ids, types, gaze and words of all tokens, end to end. `length` may exceed the longest."""
        ids, types, gaze, words = columns
        present = np.arange(length or lengths.max()) < lengths[:, None]
        gaze_grid, word_grid = np.zeros(present.shape, np.float32), np.full(present.shape, NO_WORD)
        gaze_grid[present], word_grid[present] = gaze, words
        slots, starts = np.flatnonzero(present), starts_of(lengths)
        return cls(
            ids=torch.from_numpy(ids).long(),
            types=torch.from_numpy(types).long(),
            gaze=torch.from_numpy(gaze_grid),
            words=torch.from_numpy(word_grid),
            present=torch.from_numpy(present),
            slots=torch.from_numpy(slots),
            starts=torch.from_numpy(starts),
            bounds=_bounds(lengths),
            lengths=lengths.tolist(),
            rows=rows,
            targets=torch.from_numpy(targets),
            weights=torch.ones(len(lengths), dtype=torch.float32),
        )

    def tensors(self) -> list[Tensor]:
        values = [*vars(self).values(), *(self.sharing or ())]
        return [value for value in values if isinstance(value, Tensor)]

    @property
    def positions(self) -> Tensor:
        """[tokens]: the place of each token in its own input."""
        return self.slots % self.present.shape[1]

    @property
    def owners(self) -> Tensor:
        """[tokens]: the input that each token belongs to."""
        return self.slots // self.present.shape[1]

    def pad(self, values: Tensor, fill: float = 0.0) -> Tensor:
        """[tokens, ...] to [inputs, length, ...]."""
        grid = values.new_full((self.present.numel(), *values.shape[1:]), fill)
        return grid.index_copy_(0, self.slots, values).unflatten(0, self.present.shape)

    def unpad(self, values: Tensor) -> Tensor:
        """[inputs, length, ...] to [tokens, ...]."""
        return values.flatten(0, 1).index_select(0, self.slots)

    def to(self, device: torch.device, non_blocking: bool = True) -> Self:
        """On the device. A batch that is there already comes back as it is."""
        if self.ids.device.type == device.type:
            return self

        def move(value: Any) -> Any:
            if isinstance(value, Sharing):
                return Sharing(*map(move, value))
            if not isinstance(value, Tensor):
                return value
            # Only a copy from pinned memory leaves the host free to queue the next kernels.
            pin = device.type == "cuda"
            return (value.pin_memory() if pin else value).to(device, non_blocking=non_blocking and pin)

        return replace(self, **{name: move(value) for name, value in vars(self).items()})


def starts_of(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """Where each piece begins, when pieces of these lengths lie end to end."""
    return np.cumsum(lengths) - lengths


def _bounds(lengths: NDArray[np.int64]) -> Tensor:
    return torch.from_numpy(np.cumsum([0, *lengths], dtype=np.int32))
