"""Putting the kernels into a model."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from lightning_modules.backbone.kernels import Kernels
from lightning_modules.backbone.layer_attention import LayerAttention
from lightning_modules.backbone.network import Backbone
from lightning_modules.cpu_kernels.attention import attend_in_blocks
from lightning_modules.cpu_kernels.dispatch import runs_here
from lightning_modules.cpu_kernels.dropout import Dropout
from lightning_modules.cpu_kernels.linear import Linear, reusing_weights

ROW_MULTIPLE = 16
"""Spare rows round the tokens up to this: oneDNN builds new kernels for every count."""


class CpuKernels(Kernels):
    def spare_rows(self, tokens: Tensor) -> int:
        return -len(tokens) % ROW_MULTIPLE if runs_here(tokens) else 0

    def fixed_weights(self) -> AbstractContextManager[None]:
        return nullcontext() if torch.compiler.is_compiling() else reusing_weights()

    def attend(self, layer: LayerAttention, mask: Tensor, dropout: float) -> Tensor:
        if runs_here(layer.query):
            return attend_in_blocks(layer, mask, dropout)
        return super().attend(layer, mask, dropout)


def install(module: nn.Module, backbone: Backbone) -> None:
    """`module` is the backbone or holds it. Its weights keep their names and their order."""
    backbone.kernels = CpuKernels()
    for name, part in list(module.named_modules()):
        if type(part) is nn.Dropout:
            module.set_submodule(name, Dropout(part.p).train(part.training))
    for name, part in list(backbone.named_modules()):
        if type(part) in (nn.Linear, Conv1D):
            backbone.set_submodule(name, Linear(part))
    if backbone.model_type.feed_forward is not None:
        for layer in set(backbone.layers):
            _join_gelu(layer, *backbone.model_type.feed_forward)


def _join_gelu(layer: nn.Module, widening: str, activation: str) -> None:
    linear, gelu = layer.get_submodule(widening), layer.get_submodule(activation)
    if isinstance(gelu, nn.GELU):
        linear.gelu = gelu
        layer.set_submodule(activation, nn.Identity())
