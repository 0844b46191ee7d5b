"""Attention for a CPU: one input at a time, so that its scores stay in the cache."""

from itertools import chain
from typing import Any

import torch
from torch import Tensor

from lightning_modules.dropout import draw_kept, masked

MULTIPLE = 16
"""Lengths are rounded up to this: softmax is faster on whole vectors, and oneDNN builds fewer kernels."""


class ByInput(torch.autograd.Function):
    """Queries, keys and values are [rows, heads, size]; `spans` has each input's query rows and key rows.

    `bias` is [inputs, heads, 1, rounded length], and minus infinity past an input's end. The backward pass
    is written out, because autograd's would keep twice as much and copy each part several times.
    """

    @staticmethod
    def forward(
        context: Any,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        bias: Tensor,
        spans: list[tuple[slice, slice]],
        scaling: float,
        rate: float,
    ) -> Tensor:
        output, saved = torch.zeros_like(query), []
        for (queries, keys), row in zip(spans, bias, strict=True):
            q, k, v = _by_head(query[queries]), _by_head(key[keys]), _by_head(value[keys])
            weights = torch.baddbmm(row[..., : k.shape[1]], q, k.mT, alpha=scaling).softmax(-1)
            kept = draw_kept(weights.shape, rate) if rate else None
            _put(output[queries], torch.bmm(_surviving(weights, kept), v))
            if query.requires_grad:
                saved.append((q, k, v, weights, kept))
        context.save_for_backward(*chain.from_iterable(saved))
        context.settings = spans, scaling, rate, key.shape, bias.shape
        return output.div_(1 - rate) if rate else output

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        spans, scaling, rate, key_shape, bias_shape = context.settings
        saved, gradient = context.saved_tensors, gradient / (1 - rate)
        for_query, for_key, for_value = map(gradient.new_zeros, (gradient.shape, key_shape, key_shape))
        for_bias = gradient.new_zeros(bias_shape) if context.needs_input_grad[3] else None
        for index, (queries, keys) in enumerate(spans):
            q, k, v, weights, kept = saved[5 * index : 5 * index + 5]
            own = _by_head(gradient[queries])
            for_weights = _surviving(torch.bmm(own, v.mT), kept)
            for_scores = torch._softmax_backward_data(for_weights, weights, -1, weights.dtype)
            _put(for_query[queries], torch.bmm(for_scores, k))
            _put(for_key[keys], torch.bmm(for_scores.mT, q))
            _put(for_value[keys], torch.bmm(_surviving(weights, kept).mT, own))
            if for_bias is not None:
                for_bias[index, :, 0, : k.shape[1]] = for_scores.sum(1)
        return for_query.mul_(scaling), for_key.mul_(scaling), for_value, for_bias, None, None, None


def _surviving(weights: Tensor, kept: Tensor | None) -> Tensor:
    return weights if kept is None else masked(weights, kept)


def _by_head(rows: Tensor) -> Tensor:
    """[rows, heads, size] to a contiguous [heads, rounded rows, size]. A lone CLS query stays alone."""
    count, heads, size = rows.shape
    block = rows.new_zeros(heads, count + (count > 1) * (-count % MULTIPLE), size)
    block[:, :count] = rows.transpose(0, 1)
    return block


def _put(rows: Tensor, block: Tensor) -> None:
    """The reverse of `_by_head`."""
    rows.copy_(block[:, : len(rows)].transpose(0, 1))
