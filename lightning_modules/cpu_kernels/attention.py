"""Attention for a CPU: block by block, so that the scores stay in the cache."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from lightning_modules.backbone.layer_attention import LayerAttention, Reach
from lightning_modules.cpu_kernels import private
from lightning_modules.cpu_kernels.blocks import Arrangement, arrange
from lightning_modules.cpu_kernels.dropout import draw_kept, masked, widened

_reach_mask = lru_cache(maxsize=2)(Reach.mask)


class Settings(NamedTuple):
    arrangement: Arrangement
    scaling: float
    dropout: float
    reach: Tensor | None = None
    """[width, width], added to the scores of every block."""


def attend_in_blocks(layer: LayerAttention, mask: Tensor, dropout: float) -> Tensor:
    """As `Kernels.attend`, without the padding, which on a CPU would only add work."""
    heads, reach = layer.query.shape[1], None
    if layer.reach.limited and not layer.readout_only:
        reach = _reach_mask(layer.reach, mask.shape[-1], mask.dtype, mask.device)
    arrangement = arrange(tuple(layer.batch.lengths), heads, layer.readout_only)
    settings = Settings(arrangement, layer.scaling, dropout, reach)
    return BlockAttention.apply(layer.query, layer.key, layer.value, mask.expand(-1, heads, -1, -1), settings)


class BlockAttention(torch.autograd.Function):
    """Query, key and value are [rows, heads, size]; the mask is [inputs, heads, 1, width].

    The backward pass is written out, because autograd's would keep twice as much and copy each block often.
    """

    @staticmethod
    def forward(
        context: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, settings: Settings
    ) -> Tensor:
        (queries, keys, shapes), scaling, rate, reach = settings
        spread = queries.spread(query), keys.spread(key), keys.spread(value)
        output, saved = torch.empty_like(spread[0]), []
        drawn = draw_kept(torch.Size([sum(shape.numel() for shape in shapes)]), rate) if rate else None
        for bias, (q, k, v), out, kept in zip(
            keys.by_input(mask),
            _split(settings.arrangement, spread),
            queries.split(output),
            _split_kept(shapes, drawn, output.dtype),
            strict=True,
        ):
            length = k.shape[1]
            scores = torch.baddbmm(bias[..., :length], q, k.mT, alpha=scaling)
            if reach is not None:
                scores += reach[:length, :length]
            weights = scores.softmax(-1)
            out.baddbmm_(_surviving(weights, kept), v, beta=0, alpha=1 / (1 - rate))
            if any(context.needs_input_grad):
                saved.append(weights)
        context.save_for_backward(drawn, *spread, *saved)
        context.settings, context.key_rows, context.mask_shape = settings, len(key), mask.shape
        return queries.collect(output, len(query))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        arrangement, scaling, rate, _ = context.settings
        queries, keys, shapes = arrangement
        drawn, query, key, value, *saved = context.saved_tensors
        for_query, for_key, for_value = map(torch.empty_like, (query, key, value))
        for_mask = gradient.new_zeros(context.mask_shape) if context.needs_input_grad[3] else None
        for (inputs, length), (q, k, v), (for_q, for_k, for_v), for_output, weights, kept in zip(
            keys.groups,
            _split(arrangement, (query, key, value)),
            _split(arrangement, (for_query, for_key, for_value)),
            queries.split(queries.spread(gradient)),
            saved,
            _split_kept(shapes, drawn, gradient.dtype),
            strict=True,
        ):
            for_weights = _surviving(torch.bmm(for_output, v.mT), kept)
            for_scores = private.softmax_backward(for_weights, weights, -1, weights.dtype)
            for_q.baddbmm_(for_scores, k, beta=0, alpha=scaling / (1 - rate))
            for_k.baddbmm_(for_scores.mT, q, beta=0, alpha=scaling / (1 - rate))
            for_v.baddbmm_(_surviving(weights, kept).mT, for_output, beta=0, alpha=1 / (1 - rate))
            if for_mask is not None:
                for_mask[inputs, :, 0, :length] = for_scores.sum(1).view(len(inputs), -1, length) / (1 - rate)
        return (
            queries.collect(for_query, len(gradient)),
            keys.collect(for_key, context.key_rows),
            keys.collect(for_value, context.key_rows),
            for_mask,
            None,
        )


def _split(arrangement: Arrangement, spread: Sequence[Tensor]) -> list[tuple[Tensor, Tensor, Tensor]]:
    """For each group, its queries, keys and values."""
    (query, key, value), (queries, keys, _) = spread, arrangement
    return list(zip(queries.split(query), keys.split(key), keys.split(value), strict=True))


def _split_kept(
    shapes: list[torch.Size], drawn: Tensor | None, dtype: torch.dtype
) -> Sequence[Tensor | None]:
    """For each group, which of its weights survive dropout."""
    if drawn is None:
        return [None] * len(shapes)
    parts = widened(drawn, dtype).split([shape.numel() for shape in shapes])
    return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]


def _surviving(weights: Tensor, kept: Tensor | None) -> Tensor:
    return weights if kept is None else masked(weights, kept)
