"""Attention for a CPU: block by block, so that the scores stay in the cache."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from lightning_modules.cpu_kernels.blocks import Arrangement
from lightning_modules.cpu_kernels.dropout import draw_kept, masked, widened


class BlockAttention(torch.autograd.Function):
    """Projections are [rows, parts, heads, size]; the mask is [inputs, heads, 1, rounded length].

    The backward pass is written out, because autograd's would keep twice as much and copy each block often.
    """

    @staticmethod
    def forward(
        context: Any, mask: Tensor, layout: Arrangement, scaling: float, rate: float, *projections: Tensor
    ) -> Tensor:
        spread = [blocks.spread(rows) for blocks, rows in zip(layout.projections, projections, strict=True)]
        output, saved = layout.output.empty(spread[0]), []
        drawn = draw_kept(torch.Size([sum(shape.numel() for shape in layout.scores)]), rate) if rate else None
        for bias, (q, k, v), (out,), kept in zip(
            layout.output.by_input(mask),
            _split(layout, spread),
            layout.output.split(output),
            _split_kept(layout, drawn, output.dtype),
            strict=True,
        ):
            weights = torch.baddbmm(bias[..., : k.shape[1]], q, k.mT, alpha=scaling).softmax(-1)
            out.baddbmm_(_surviving(weights, kept), v, beta=0, alpha=1 / (1 - rate))
            if projections[0].requires_grad:
                saved.append(weights)
        context.save_for_backward(drawn, *spread, *saved)
        context.settings = layout, scaling, rate, [len(rows) for rows in projections], mask.shape
        return layout.output.collect(output, len(projections[0]))[:, 0]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        layout, scaling, rate, rows, mask_shape = context.settings
        drawn, *saved = context.saved_tensors
        spread = saved[: len(rows)]
        results = [torch.empty_like(part) for part in spread]
        for_mask = gradient.new_zeros(mask_shape) if context.needs_input_grad[0] else None
        for (inputs, length), (q, k, v), (for_q, for_k, for_v), (for_output,), weights, kept in zip(
            layout.projections[-1].groups,
            _split(layout, spread),
            _split(layout, results),
            layout.output.split(layout.output.spread(gradient)),
            saved[len(rows) :],
            _split_kept(layout, drawn, gradient.dtype),
            strict=True,
        ):
            for_weights = _surviving(torch.bmm(for_output, v.mT), kept)
            for_scores = torch._softmax_backward_data(for_weights, weights, -1, weights.dtype)
            for_q.baddbmm_(for_scores, k, beta=0, alpha=scaling / (1 - rate))
            for_k.baddbmm_(for_scores.mT, q, beta=0, alpha=scaling / (1 - rate))
            for_v.baddbmm_(_surviving(weights, kept).mT, for_output, beta=0, alpha=1 / (1 - rate))
            if for_mask is not None:
                for_mask[inputs, :, 0, :length] = for_scores.sum(1).view(len(inputs), -1, length) / (1 - rate)
        collected = zip(layout.projections, results, rows, strict=True)
        return (
            for_mask,
            None,
            None,
            None,
            *(blocks.collect(result, count) for blocks, result, count in collected),
        )


def _split(layout: Arrangement, spread: Sequence[Tensor]) -> list[tuple[Tensor, ...]]:
    """For each group, its queries, keys and values."""
    parts = (blocks.split(own) for blocks, own in zip(layout.projections, spread, strict=True))
    return [sum(group, ()) for group in zip(*parts, strict=True)]


def _split_kept(layout: Arrangement, drawn: Tensor | None, dtype: torch.dtype) -> Sequence[Tensor | None]:
    """For each group, which of its weights survive dropout."""
    if drawn is None:
        return [None] * len(layout.scores)
    parts = widened(drawn, dtype).split([shape.numel() for shape in layout.scores])
    return list(map(Tensor.view, parts, layout.scores, strict=False))


def _surviving(weights: Tensor, kept: Tensor | None) -> Tensor:
    return weights if kept is None else masked(weights, kept)
