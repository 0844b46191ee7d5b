"""A linear layer's products as 1x1 convolutions.

On an x86 CPU, oneDNN runs these close to the processor's peak, and the same matrix multiplications a tenth
slower. In fp32 they also avoid MKL, which is slow on AMD processors.
"""

from functools import cache
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from lightning_modules.backbone import private

NO_PADDING = [0, 0]
POINTWISE = [1, 1], [1, 1], 1
"""The stride, dilation and groups."""


@cache
def is_fast(dtype: torch.dtype) -> bool:
    cpu = torch.cpu.get_capabilities()
    if not (torch.backends.mkldnn.is_available() and cpu["architecture"] == "x86_64"):
        return False
    # With AVX2 alone, MKL is as fast. There oneDNN also wants another layout of the weights for many numbers
    # of rows, and converts to it in every call, at a twentieth of the speed.
    return (dtype == torch.float32 and cpu["avx512_f"]) or (dtype == torch.bfloat16 and cpu["avx512_bf16"])


class Factor(NamedTuple):
    """A matrix to multiply rows by. Either order in memory has a convolution that reads it in place."""

    kernel: Tensor
    transposed: bool
    """Whether the kernel is [inputs, outputs, 1, 1], for a transposed convolution."""

    @classmethod
    def of(cls, matrix: Tensor) -> Self:
        """`matrix` is [inputs, outputs]."""
        transposed = matrix.is_contiguous()
        return cls((matrix if transposed else matrix.T).detach()[..., None, None], transposed)

    def laid_out(self, rows: int) -> Self:
        """As oneDNN reads it, which it would otherwise arrange in every call."""
        if self.transposed:
            image = [1, self.kernel.shape[0], 1, rows]
            kernel = private.lay_out_transposed(self.kernel, NO_PADDING, NO_PADDING, *POINTWISE, image)
        else:
            kernel = private.lay_out(self.kernel, NO_PADDING, *POINTWISE, [1, self.kernel.shape[1], 1, rows])
        return self._replace(kernel=kernel)

    def __call__(self, rows: Tensor, bias: Tensor | None = None, gelu: nn.GELU | None = None) -> Tensor:
        """gelu(rows @ matrix + bias)"""
        then: tuple = ("none", [], "") if gelu is None else ("gelu", [], gelu.approximate)
        # An image one pixel high, channels last, without a copy.
        image = rows.contiguous().view(1, 1, *rows.shape).permute(0, 3, 1, 2)
        if self.transposed:
            image = private.convolve_transposed(
                image, self.kernel, bias, NO_PADDING, NO_PADDING, *POINTWISE, *then
            )
        else:
            image = private.convolve(image, self.kernel, bias, NO_PADDING, *POINTWISE, *then)
        return image[0, :, 0].T


class Convolution:
    """Computes `rows @ weight.T + bias`, in the mode of gradients that it was made in."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.weight, self.bias = weight if torch.is_grad_enabled() else None, bias
        self.forwards, self.backwards = Factor.of(weight.T), Factor.of(weight)

    def lay_out(self, rows: int) -> None:
        self.forwards = self.forwards.laid_out(rows)
        self.backwards = self.forwards if self.weight is None else self.backwards.laid_out(rows)

    def __call__(self, rows: Tensor, gelu: nn.GELU | None) -> Tensor:
        if self.weight is None:
            return self.forwards(rows, self.bias, gelu)
        outputs = _Product.apply(rows, self.weight, self.bias, self.forwards, self.backwards)
        return outputs if gelu is None else gelu(outputs)


class _Product(torch.autograd.Function):
    """With a backward pass of its own, as the convolution's is slow for the weights."""

    @staticmethod
    def forward(
        context: Any, rows: Tensor, weight: Tensor, bias: Tensor | None, forwards: Factor, backwards: Factor
    ) -> Tensor:
        context.save_for_backward(rows if weight.requires_grad else None, backwards.kernel)
        context.transposed = backwards.transposed
        return forwards(rows, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, kernel = context.saved_tensors
        for_weight = for_bias = None
        if context.needs_input_grad[2]:  # First, while the gradient is in the cache.
            for_bias = gradient.sum(0)
        if context.needs_input_grad[1]:  # In the weight's own order in memory, which saves a copy.
            for_weight = _outer(gradient, rows) if context.transposed else _outer(rows, gradient).T
        return Factor(kernel, context.transposed)(gradient), for_weight, for_bias, None, None


def _outer(left: Tensor, right: Tensor) -> Tensor:
    """left.T @ right"""
    if left.shape[1] < right.shape[1]:  # Only then does a transposed copy pay for itself.
        return Factor.of(right)(left.to_mkldnn().transpose(0, 1).to_dense())
    return left.T @ right
