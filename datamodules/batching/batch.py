"""A batch of inputs laid end to end, so that no padding passes through the linear layers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

NO_WORD = -1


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
    lengths: list[int]
    rows: NDArray[np.int64]
    """[inputs]: which inputs of the data set these are."""
    targets: Tensor
    """[inputs, ...], as the task defines them."""
    weight: float = 1.0
    """What turns this batch's summed loss into its share of the mean over the global batch."""

    @classmethod
    def pack(
        cls, columns: Sequence[NDArray], lengths: NDArray[np.int64], rows: NDArray[np.int64], targets: NDArray
    ) -> Self:
        """From the ids, types, gaze and words of all tokens, end to end."""
        ids, types, gaze, words = columns
        present = np.arange(lengths.max()) < lengths[:, None]
        gaze_grid, word_grid = np.zeros(present.shape, np.float32), np.full(present.shape, NO_WORD)
        gaze_grid[present], word_grid[present] = gaze, words
        slots, starts = np.flatnonzero(present), np.cumsum(lengths) - lengths
        return cls(
            ids=torch.from_numpy(ids).long(),
            types=torch.from_numpy(types).long(),
            gaze=torch.from_numpy(gaze_grid),
            words=torch.from_numpy(word_grid),
            present=torch.from_numpy(present),
            slots=torch.from_numpy(slots),
            starts=torch.from_numpy(starts),
            lengths=lengths.tolist(),
            rows=rows,
            targets=torch.from_numpy(targets),
        )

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
        # Only a copy from pinned memory leaves the host free to queue the next kernels.
        pin = device.type == "cuda"
        moved: dict = {}
        for name, value in vars(self).items():
            if isinstance(value, Tensor):
                source = value.pin_memory() if pin else value
                moved[name] = source.to(device, non_blocking=non_blocking and pin)
        return replace(self, **moved)
