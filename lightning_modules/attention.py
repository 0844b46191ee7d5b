"""The one attention function: it keeps inputs apart, adds the key bias and records weights on request."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from datamodules.batch import Batch
from lightning_modules.blocks import MULTIPLE, arrange
from lightning_modules.cpu_attention import BlockAttention

NAME = "gazetune"

Observer = Callable[[Tensor, Tensor, float, Tensor | None], None]
"""Is shown a layer's queries and keys, each [tokens, heads, size], its scaling and its bias."""


@dataclass
class LayerCall:
    """What one layer's attention needs beyond its queries, keys and values."""

    batch: Batch
    mask: Tensor
    """This layer's part of `key_masks`."""
    bias: Tensor | None = None
    """[heads, inputs, length], unrounded, for the observer."""
    keys_and_values: Callable[[nn.Module], list[Tensor]] | None = None
    """Set when the layer is given the CLS tokens alone: projects all the tokens."""
    observer: Observer | None = None


def attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    scaling: float,
    dropout: float,
    call: LayerCall,
    **unused: Any,
) -> tuple[Tensor, None]:
    """softmax(q·k * scaling + bias[key]) · v within each input. Tensors come as [1, heads, tokens, size]."""
    query, key, value = (part.squeeze(0).transpose(0, 1) for part in (query, key, value))
    if call.keys_and_values:
        key, value = (part.view(-1, *query.shape[1:]) for part in call.keys_and_values(module))
    if call.observer:
        tokens = len(call.batch.ids)
        call.observer(query[:tokens], key[:tokens], scaling, call.bias)
    kernel = in_blocks if query.is_cpu else all_at_once
    return kernel(query, key, value, call, scaling, dropout).unsqueeze(0), None


def in_blocks(
    query: Tensor, key: Tensor, value: Tensor, call: LayerCall, scaling: float, rate: float
) -> Tensor:
    """For a CPU, where padding would only add work."""
    blocks = arrange(tuple(call.batch.lengths), heads := query.shape[1], call.keys_and_values is not None)
    return BlockAttention.apply(query, key, value, call.mask.expand(-1, heads, -1, -1), blocks, scaling, rate)


def all_at_once(
    query: Tensor, key: Tensor, value: Tensor, call: LayerCall, scaling: float, rate: float
) -> Tensor:
    """For a GPU, where one fused kernel over padded inputs beats many small ones."""
    batch, mask = call.batch, call.mask[..., : call.batch.present.shape[1]]
    grids = query[:, None] if call.keys_and_values else batch.pad(query), batch.pad(key), batch.pad(value)
    q, k, v = (grid.transpose(1, 2) for grid in grids)
    # Flash attention takes no bias, and cuDNN's would compile anew for each input length.
    with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        output = scaled_dot_product_attention(q, k, v, mask, dropout_p=rate, scale=scaling).transpose(1, 2)
    return output[:, 0] if call.keys_and_values else batch.unpad(output)


def key_masks(batch: Batch, bias: Tensor | None, dtype: torch.dtype) -> Tensor:
    """[layers, inputs, heads, 1, rounded length]: the bias, and minus infinity past each input's end.

    Without a bias it has one layer and one head. A GPU's kernel would copy rows of an unrounded length.
    """
    present = batch.present[None, :, None, None]
    logits = present.new_zeros((), dtype=dtype) if bias is None else bias.transpose(1, 2)[:, :, :, None]
    masks = torch.where(present, logits.to(dtype), -torch.inf).contiguous()
    return nn.functional.pad(masks, (0, -present.shape[-1] % MULTIPLE), value=-torch.inf)


def cls_logits(batch: Batch, query: Tensor, key: Tensor, scaling: float, bias: Tensor | None) -> Tensor:
    """[heads, inputs, length]: the CLS row of each input before its softmax, without the other rows."""
    if len(query) == len(key):
        query = query[batch.starts]
    logits = batch.pad(((scaling * query.float())[batch.owners] * key).sum(-1), -torch.inf).permute(2, 0, 1)
    return logits if bias is None else logits + bias


AttentionInterface.register(NAME, attend)
