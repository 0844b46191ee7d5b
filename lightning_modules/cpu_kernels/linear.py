"""Linear layers that share a product where they share an input, and prepare their weights once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Self

import torch
from torch import Tensor, nn

from lightning_modules.cpu_kernels import convolution

Product = Callable[[Tensor, nn.GELU | None], Tensor]
_prepared: ContextVar[dict[tuple, Product] | None] = ContextVar("prepared", default=None)


class Linear(nn.Linear):
    gelu: nn.GELU | None
    """The activation that follows. Without gradients, a CPU computes it within the product."""

    @classmethod
    def sharing(cls, layer: nn.Linear, gelu: nn.GELU | None = None) -> Self:
        twin = cls(layer.in_features, layer.out_features, device="meta")
        twin.weight, twin.bias, twin.gelu = layer.weight, layer.bias, gelu
        return twin

    def forward(self, input: Tensor) -> Tensor:
        return project(input, [self], self.gelu)


class Deferred(Linear):
    """Hands its input on, for whoever receives it to `project`."""

    def forward(self, input: Tensor) -> Tensor:
        return input


def project(input: Tensor, layers: Sequence[nn.Linear], gelu: nn.GELU | None = None) -> Tensor:
    """The outputs of some layers, side by side."""
    rows, prepared = input.flatten(0, -2).to(product_dtype(input)), _prepared.get()
    if prepared is None:
        product = _prepare(layers, rows, reused=False)
    else:
        if (key := (*layers, rows.dtype, torch.is_grad_enabled())) not in prepared:
            prepared[key] = _prepare(layers, rows, reused=True)
        product = prepared[key]
    return product(rows, gelu).unflatten(0, input.shape[:-1])


@contextmanager
def reusing_weights() -> Iterator[None]:
    """Within this, weights are cast and laid out only at their first use, so they must not change."""
    outer = _prepared.get()
    token = _prepared.set({} if outer is None else outer)
    try:
        yield
    finally:
        _prepared.reset(token)


def product_dtype(input: Tensor) -> torch.dtype:
    """What a linear layer would compute in."""
    device = input.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else input.dtype


def _prepare(layers: Sequence[nn.Linear], rows: Tensor, reused: bool) -> Product:
    weight = _join([layer.weight for layer in layers], rows.dtype)
    bias = _join([layer.bias for layer in layers], rows.dtype)
    if not (rows.is_cpu and convolution.is_fast(rows.dtype)):
        return partial(_multiply, weight, bias)
    product = convolution.Convolution(weight, bias)
    if reused:
        product.pack(len(rows))
    return product


def _join(parts: list[Tensor], dtype: torch.dtype) -> Tensor:
    return torch.cat([part.to(dtype) for part in parts]) if len(parts) > 1 else parts[0].to(dtype)


def _multiply(weight: Tensor, bias: Tensor, rows: Tensor, gelu: nn.GELU | None) -> Tensor:
    outputs = nn.functional.linear(rows, weight, bias)
    return gelu(outputs) if gelu else outputs
