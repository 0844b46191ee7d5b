"""Linear layers that run as convolutions, and can prepare their weights once for many uses."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn

from lightning_modules.backbone.network import product_dtype
from lightning_modules.cpu_kernels import convolution
from lightning_modules.cpu_kernels.dispatch import runs_here

_prepared: ContextVar[dict[tuple, convolution.Convolution] | None] = ContextVar("prepared", default=None)


class Linear(nn.Module):
    """Stands in for an `nn.Linear`, or for GPT-2's `Conv1D`, and shares its weights."""

    def __init__(self, layer: Any, gelu: nn.GELU | None = None) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.inputs_first = not isinstance(layer, nn.Linear)
        self.gelu = gelu
        """The activation that follows. Without gradients, a CPU computes it within the product."""

    def forward(self, input: Tensor) -> Tensor:
        dtype = product_dtype(input)
        if not (runs_here(input) and convolution.is_fast(dtype)):
            outputs = nn.functional.linear(
                input, self.weight.T if self.inputs_first else self.weight, self.bias
            )
            return outputs if self.gelu is None else self.gelu(outputs)
        rows, prepared = input.flatten(0, -2).to(dtype), _prepared.get()
        if prepared is None:
            product = self._convolution(dtype)
        else:
            key = self, dtype, torch.is_grad_enabled(), self.weight.requires_grad
            if key not in prepared:
                prepared[key] = self._convolution(dtype)
                prepared[key].lay_out(len(rows))
            product = prepared[key]
        return product(rows, self.gelu).unflatten(0, input.shape[:-1])

    def _convolution(self, dtype: torch.dtype) -> convolution.Convolution:
        weight, bias = self.weight.to(dtype), None if self.bias is None else self.bias.to(dtype)
        return convolution.Convolution(weight.T if self.inputs_first else weight, bias)


@contextmanager
def reusing_weights() -> Iterator[None]:
    """Within this, weights are cast and laid out only at their first use, so they must not change."""
    outer = _prepared.get()
    token = _prepared.set({} if outer is None else outer)
    try:
        yield
    finally:
        _prepared.reset(token)
