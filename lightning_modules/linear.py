"""A linear layer that is quicker for inference on an x86 CPU."""

import platform
from typing import Self

import torch
from torch import Tensor, nn

HAS_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")
TYPICAL_TOKENS = 2048


class Linear(nn.Linear):
    """Outside training, it lays its weights out for oneDNN once, and not again for every batch.

    In fp32 this also avoids MKL, which runs at half speed on AMD processors.
    """

    _packed: tuple[tuple, Tensor, Tensor] | None = None

    @classmethod
    def sharing(cls, layer: nn.Linear) -> Self:
        twin = cls(layer.in_features, layer.out_features, device="meta")
        twin.weight, twin.bias = layer.weight, layer.bias
        return twin

    def forward(self, input: Tensor) -> Tensor:
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else input.dtype
        if torch.is_grad_enabled() or not (
            input.is_cpu and HAS_ONEDNN and dtype in (torch.float32, torch.bfloat16)
        ):
            self._packed = (
                None  # A fused optimizer is about to change the weights without counting a version.
            )
            return super().forward(input)
        state = dtype, self.weight.data_ptr(), self.weight._version, self.bias._version
        if self._packed is None or self._packed[0] != state:
            weight = torch.ops.mkldnn._reorder_linear_weight(self.weight.to(dtype), TYPICAL_TOKENS)
            self._packed = state, weight, self.bias.detach().to(dtype)
        return torch.ops.mkldnn._linear_pointwise(input.to(dtype), *self._packed[1:], "none", [], "")
