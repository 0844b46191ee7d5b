"""A linear layer that is quicker on an x86 CPU.

oneDNN runs a convolution with a 1x1 kernel close to the processor's peak, and the same product as a matrix
multiplication a fifth slower. In fp32 on several threads it also avoids MKL, which is slow on AMD processors.
"""

import platform
from functools import cache
from typing import Any, Self

import torch
from torch import Tensor, nn


class Linear(nn.Linear):
    @classmethod
    def sharing(cls, layer: nn.Linear) -> Self:
        twin = cls(layer.in_features, layer.out_features, device="meta")
        twin.weight, twin.bias = layer.weight, layer.bias
        return twin

    def forward(self, input: Tensor) -> Tensor:
        if not (input.is_cpu and _has_fast_convolution(dtype := product_dtype(input))):
            return super().forward(input)
        rows = _Product.apply(input.flatten(0, -2).to(dtype), self.weight.to(dtype), self.bias.to(dtype))
        return rows.unflatten(0, input.shape[:-1])


def product_dtype(input: Tensor) -> torch.dtype:
    """What a linear layer would compute in."""
    device = input.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else input.dtype


@cache
def _has_fast_convolution(dtype: torch.dtype) -> bool:
    if not (torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")):
        return False
    return dtype == torch.float32 or (
        dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


class _Product(torch.autograd.Function):
    """With a backward pass of its own, as the convolution's is slow for the weights."""

    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(rows, weight)
        return _rows(torch.conv2d(_pixels(rows), weight[..., None, None], bias))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        rows, weight = context.saved_tensors
        if gradient.shape[1] < rows.shape[1]:  # Only then does a transposed copy pay for itself.
            for_weight = _times(gradient.to_mkldnn().transpose(0, 1).to_dense(), rows)
        else:
            for_weight = gradient.T @ rows
        return _times(gradient, weight), for_weight, gradient.sum(0)


def _times(left: Tensor, right: Tensor) -> Tensor:
    """left @ right"""
    return _rows(torch.conv_transpose2d(_pixels(left), right[..., None, None]))


def _pixels(rows: Tensor) -> Tensor:
    """[rows, columns] as an image one pixel high, channels last, without a copy."""
    return rows.contiguous().view(1, 1, *rows.shape).permute(0, 3, 1, 2)


def _rows(pixels: Tensor) -> Tensor:
    return pixels[0, :, 0].T
