"""Flash attention on a GPU, over the inputs as they lie end to end.

The kernel takes no bias, so the bias rides in one more channel: every query has a constant there, and each
key has its bias, divided by that constant and by the scaling.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from lightning_modules.backbone import private
from lightning_modules.backbone.layer_attention import LayerAttention

CHANNEL_MULTIPLE = 8
LARGEST_HEAD = 128
QUERY_CONSTANT = 16.0
"""A power of two loses nothing to rounding, and this one keeps large biases within fp16's range."""


def serves(layer: LayerAttention) -> bool:
    query, size = layer.query, layer.query.shape[-1]
    fits = size % CHANNEL_MULTIPLE == 0 and size <= LARGEST_HEAD and not layer.readout_only
    return fits and query.is_cuda and query.dtype in (torch.bfloat16, torch.float16) and card_has_it()


@torch.compiler.assume_constant_result
def card_has_it() -> bool:
    built = torch.version.cuda is not None and torch.backends.cuda.is_flash_attention_available()
    return built and torch.cuda.get_device_capability() >= (8, 0)


def attend(layer: LayerAttention, dropout: float) -> Tensor:
    """The attention's output, shaped like its queries."""
    batch, query, key, value = layer.batch, layer.query, layer.key, layer.value
    if layer.bias is not None:
        bias = batch.unpad(layer.bias.permute(1, 2, 0)) / (QUERY_CONSTANT * layer.scaling)
        query = pad(query, (0, CHANNEL_MULTIPLE), value=QUERY_CONSTANT)
        key = torch.cat([key, pad(bias.to(key.dtype)[..., None], (0, CHANNEL_MULTIPLE - 1))], dim=-1)
        value = pad(value, (0, CHANNEL_MULTIPLE))
    # With fewer queries than keys, the kernel takes them to be the input's last tokens.
    query_bounds = batch.bounds if layer.sharing is None else layer.sharing.bounds
    length, (causal, window) = batch.present.shape[1], layer.reach
    behind = None if window is None else window - 1
    output = private.flash_attention(
        *(query, key, value, query_bounds, batch.bounds, length, length, dropout, causal, False),
        scale=layer.scaling,
        window_size_left=behind,
        window_size_right=None if causal else behind,
    )[0]
    return output[..., : layer.value.shape[-1]]
