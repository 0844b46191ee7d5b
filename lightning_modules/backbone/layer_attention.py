"""One layer's attention before it is computed: what a kernel works from, and what an observer is shown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from datamodules.batching.batch import Batch, Sharing


class Reach(NamedTuple):
    """Which keys of its own input a query sees."""

    causal: bool = False
    window: int | None = None
    """A query sees only keys that are fewer than this many tokens away."""

    @property
    def limited(self) -> bool:
        return self.causal or self.window is not None

    def hides(self, queries: Tensor, length: int) -> Tensor:
        """[queries, length]: true for the keys that queries at these positions do not see."""
        behind = queries[:, None] - torch.arange(length, device=queries.device)
        outside = behind.abs() >= (self.window or length)
        return outside | (behind < 0) if self.causal else outside

    def mask(self, length: int, dtype: torch.dtype, device: torch.device) -> Tensor:
        """[length, length], to add to the logits. It is finite, as a row of padding may see no key at all."""
        hidden = self.hides(torch.arange(length, device=device), length)
        return torch.zeros(hidden.shape, dtype=dtype, device=device).masked_fill(
            hidden, torch.finfo(dtype).min / 2
        )


@dataclass
class LayerAttention:
    """Rotary positions are already applied, and grouped keys and values are repeated for each head."""

    batch: Batch
    depth: int
    """Counted from 0."""
    query: Tensor
    """[tokens, heads, size], or [inputs, heads, size] with `readout_only`."""
    key: Tensor
    """[tokens, heads, size]"""
    value: Tensor
    """[tokens, heads, size]"""
    scaling: float
    bias: Tensor | None
    """[heads, inputs, length]"""
    reach: Reach
    readout: Tensor
    """[inputs]: the token that a task's head reads, as an index into the batch's tokens."""
    readout_only: bool
    """Whether the layer computes those tokens alone."""
    sharing: Sharing | None = None
    """If set, only its own tokens have a query. An observer is always shown every query."""

    def hidden_from_readout(self, length: int) -> Tensor:
        """[inputs, length]: true for the keys that are out of the readout token's reach."""
        return self.reach.hides(self.batch.positions[self.readout], length)

    def readout_logits(self) -> Tensor:
        """[heads, inputs, length]: each readout token's row before its softmax, in fp32.

        It is minus infinity for padding and for keys out of reach.
        """
        query = self.query if self.readout_only else self.query[self.readout]
        products = ((self.scaling * query.float())[self.batch.owners] * self.key).sum(-1)
        logits = self.batch.pad(products, -torch.inf).permute(2, 0, 1)
        if self.bias is not None:
            logits = logits + self.bias
        if self.reach.limited:
            logits = logits.masked_fill(self.hidden_from_readout(logits.shape[-1]), -torch.inf)
        return logits

    def weights(self, index: int) -> Tensor:
        """[heads, queries, keys]: the whole attention of the batch's `index`th input, in fp32."""
        if self.readout_only:
            raise ValueError("The last layer of a pass with readout_only has no queries but the readout's.")
        start, length = sum(self.batch.lengths[:index]), self.batch.lengths[index]
        query = self.query[start : start + length].transpose(0, 1).float()
        key = self.key[start : start + length].transpose(0, 1).float()
        with torch.autocast(key.device.type, enabled=False):
            logits = (self.scaling * query) @ key.mT
        if self.bias is not None:
            logits += self.bias[:, index, None, :length]
        if self.reach.limited:
            logits += self.reach.mask(length, logits.dtype, logits.device)
        return logits.softmax(-1)


Observer = Callable[[LayerAttention], None]
