"""Attention for a CPU: block by block, so that the scores stay in the cache."""

from typing import Any

import torch
from torch import Tensor

from lightning_modules.blocks import Blocks
from lightning_modules.dropout import draw_kept, masked


class BlockAttention(torch.autograd.Function):
    """Queries, keys and values are [rows, heads, size]; the mask is [inputs, heads, 1, rounded length].

    The backward pass is written out, because autograd's would keep twice as much and copy each block often.
    """

    @staticmethod
    def forward(
        context: Any,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        mask: Tensor,
        blocks: tuple[Blocks, Blocks],
        scaling: float,
        rate: float,
    ) -> Tensor:
        queries, keys = blocks
        parts = queries.spread(query), keys.spread(key), keys.spread(value)
        output, saved = torch.empty_like(parts[0]), []
        for (inputs, length), q, k, v, out in zip(
            keys.groups, *_split(blocks, parts), queries.split(output), strict=True
        ):
            bias = mask[inputs, :, :, :length].flatten(0, 1)
            weights = torch.baddbmm(bias, q, k.mT, alpha=scaling).softmax(-1)
            kept = draw_kept(weights.shape, rate) if rate else None
            torch.bmm(_surviving(weights, kept), v, out=out)
            if query.requires_grad:
                saved += [weights, kept]
        context.save_for_backward(*parts, *saved)
        context.settings = blocks, scaling, rate, len(key), mask.shape
        return queries.collect(output.div_(1 - rate) if rate else output, len(query))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        blocks, scaling, rate, key_rows, mask_shape = context.settings
        (queries, keys), saved = blocks, context.saved_tensors
        results = [torch.empty_like(part) for part in saved[:3]]
        for_mask = gradient.new_zeros(mask_shape) if context.needs_input_grad[3] else None
        for (inputs, length), q, k, v, for_q, for_k, for_v, for_output, weights, kept in zip(
            keys.groups,
            *_split(blocks, saved[:3]),
            *_split(blocks, results),
            queries.split(queries.spread(gradient).div_(1 - rate)),
            saved[3::2],
            saved[4::2],
            strict=True,
        ):
            for_weights = _surviving(torch.bmm(for_output, v.mT), kept)
            for_scores = torch._softmax_backward_data(for_weights, weights, -1, weights.dtype)
            for_q.baddbmm_(for_scores, k, beta=0, alpha=scaling)
            for_k.baddbmm_(for_scores.mT, q, beta=0, alpha=scaling)
            torch.bmm(_surviving(weights, kept).mT, for_output, out=for_v)
            if for_mask is not None:
                for_mask[inputs, :, 0, :length] = for_scores.sum(1).view(len(inputs), -1, length)
        for_key, for_value = (keys.collect(result, key_rows) for result in results[1:])
        return queries.collect(results[0], len(gradient)), for_key, for_value, for_mask, None, None, None


def _split(blocks: tuple[Blocks, Blocks], parts: Any) -> tuple[list[Tensor], ...]:
    """The blocks of spread queries, keys and values."""
    return blocks[0].split(parts[0]), blocks[1].split(parts[1]), blocks[1].split(parts[2])


def _surviving(weights: Tensor, kept: Tensor | None) -> Tensor:
    return weights if kept is None else masked(weights, kept)
