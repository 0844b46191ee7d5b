"""A linear layer's products as 1x1 convolutions.

On an x86 CPU, oneDNN runs these close to the processor's peak, and the same matrix multiplications a tenth
slower. In fp32 they also avoid MKL, which is slow on AMD processors.
"""

import platform
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

ONEDNN = torch.ops.mkldnn
NO_PADDING = [0, 0]
POINTWISE = [1, 1], [1, 1], 1
"""The stride, dilation and groups."""


@cache
def is_fast(dtype: torch.dtype) -> bool:
    if not (torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")):
        return False
    return dtype == torch.float32 or (dtype == torch.bfloat16 and ONEDNN._is_mkldnn_bf16_supported())


class Convolution:
    """Computes `rows @ weight.T + bias`, in the mode of gradients that it was made in."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self.weight, self.bias = weight if torch.is_grad_enabled() else None, bias
        self.forwards = self.backwards = weight.detach()[..., None, None]

    def pack(self, rows: int) -> None:
        """Lay the weights out as oneDNN reads them, which it would otherwise do in every call."""
        kernel, (outputs, inputs) = self.forwards, self.forwards.shape[:2]
        self.forwards = self.backwards = ONEDNN._reorder_convolution_weight(
            kernel, NO_PADDING, *POINTWISE, [1, inputs, 1, rows]
        )
        if self.weight is not None:
            self.backwards = ONEDNN._reorder_convolution_transpose_weight(
                kernel, NO_PADDING, NO_PADDING, *POINTWISE, [1, outputs, 1, rows]
            )

    def __call__(self, rows: Tensor, gelu: nn.GELU | None) -> Tensor:
        if self.weight is None:
            return _convolve(rows, self.forwards, self.bias, gelu)
        outputs = _Product.apply(rows, self.weight, self.bias, self.forwards, self.backwards)
        return gelu(outputs) if gelu else outputs


class _Product(torch.autograd.Function):
    """With a backward pass of its own, as the convolution's is slow for the weights."""

    @staticmethod
    def forward(
        context: Any, rows: Tensor, weight: Tensor, bias: Tensor, forwards: Tensor, backwards: Tensor
    ) -> Tensor:
        context.save_for_backward(rows, backwards)
        return _convolve(rows, forwards, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, backwards = context.saved_tensors
        for_bias = gradient.sum(0)  # First, while the gradient is in the cache.
        if gradient.shape[1] < rows.shape[1]:  # Only then does a transposed copy pay for itself.
            transposed = gradient.to_mkldnn().transpose(0, 1).to_dense()
            for_weight = _convolve_back(transposed, rows[..., None, None])
        else:
            for_weight = gradient.T @ rows
        return _convolve_back(gradient, backwards), for_weight, for_bias, None, None


def _convolve(rows: Tensor, kernel: Tensor, bias: Tensor, gelu: nn.GELU | None = None) -> Tensor:
    """gelu(rows @ kernel.T + bias)"""
    then, formula = ("gelu", gelu.approximate) if gelu else ("none", "")
    return _rows(
        ONEDNN._convolution_pointwise(_pixels(rows), kernel, bias, NO_PADDING, *POINTWISE, then, [], formula)
    )


def _convolve_back(rows: Tensor, kernel: Tensor) -> Tensor:
    """rows @ kernel"""
    return _rows(
        ONEDNN._convolution_transpose_pointwise(
            _pixels(rows), kernel, None, NO_PADDING, NO_PADDING, *POINTWISE, "none", [], ""
        )
    )


def _pixels(rows: Tensor) -> Tensor:
    """[rows, columns] as an image one pixel high, channels last, without a copy."""
    return rows.contiguous().view(1, 1, *rows.shape).permute(0, 3, 1, 2)


def _rows(pixels: Tensor) -> Tensor:
    return pixels[0, :, 0].T
