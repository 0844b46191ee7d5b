"""The one attention function: it keeps inputs apart, adds the key bias and shows itself to an observer."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from datamodules.batching.batch import Batch, Sharing
from lightning_modules.backbone.kernels import KEY_MULTIPLE, Kernels
from lightning_modules.backbone.layer_attention import LayerAttention, Observer, Reach

NAME = "gazetune"


@dataclass
class LayerCall:
    """What one layer's attention needs beyond its input. The stock layer passes it on as `call=`."""

    batch: Batch
    depth: int
    mask: Tensor
    """This layer's part of `key_masks`."""
    bias: Tensor | None
    """[heads, inputs, length], unrounded, for the observer."""
    readout: Tensor
    kernels: Kernels
    observer: Observer | None
    sharing: Sharing | None
    """If set, the layer is given its own tokens alone."""
    stop_at_keys: bool = False
    """Keep the keys and values in `memory`, and leave the layer by raising `KeysKept`."""
    memory: tuple[Tensor, Tensor] | None = None
    """The keys and values of all tokens, for a layer that is given the readout tokens alone."""


class KeysKept(Exception):
    """Not an error: the rest of the layer is not wanted."""


def attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    scaling: float,
    dropout: float,
    sliding_window: int | None = None,
    call: LayerCall,
    **unused: Any,
) -> tuple[Tensor, None]:
    """softmax(q·k * scaling + bias[key]) · v within each input, as transformers' attention interface asks.

    Query, key and value are [1, heads, tokens, size], and the result is [1, tokens, heads, size].
    """
    if call.stop_at_keys:
        call.stop_at_keys, call.memory = False, (key, value)
        raise KeysKept
    key, value = call.memory or (key, value)
    if call.sharing is not None:
        key, value = _of_all_tokens(key, call.sharing), _of_all_tokens(value, call.sharing)
    heads, dtype = query.shape[1], value.dtype  # Rotary positions leave queries and keys in fp32.
    layer = LayerAttention(
        batch=call.batch,
        depth=call.depth,
        query=_by_token(query, heads, dtype),
        key=_by_token(key, heads, dtype),
        value=_by_token(value, heads, dtype),
        scaling=scaling,
        bias=call.bias,
        reach=Reach(module.is_causal, sliding_window),
        readout=call.readout,
        readout_only=call.memory is not None,
        sharing=call.sharing if call.memory is None else None,
    )
    if call.observer is not None:
        call.observer(_as_observed(layer))
    mask = call.mask
    if layer.readout_only and layer.reach.limited:
        mask = mask.masked_fill(layer.hidden_from_readout(mask.shape[-1])[:, None, None], -torch.inf)
    return call.kernels.attend(layer, mask, dropout).unsqueeze(0), None


def key_masks(batch: Batch, bias: Tensor | None, dtype: torch.dtype) -> Tensor:
    """[layers, inputs, heads, 1, width]: the bias, and minus infinity past each input's end.

    Without a bias it has one layer and one head.
    """
    present = batch.present[None, :, None, None]
    logits = present.new_zeros((), dtype=dtype) if bias is None else bias.transpose(1, 2)[:, :, :, None]
    masks = torch.where(present, logits.to(dtype), -torch.inf).contiguous()
    return nn.functional.pad(masks, (0, -present.shape[-1] % KEY_MULTIPLE), value=-torch.inf)


def _by_token(part: Tensor, heads: int, dtype: torch.dtype) -> Tensor:
    """[tokens, heads, size], with a head that a group of queries shares once for each of them."""
    rows = part.squeeze(0).transpose(0, 1).to(dtype)
    return rows if rows.shape[1] == heads else rows.repeat_interleave(heads // rows.shape[1], dim=1)


def _of_all_tokens(part: Tensor, sharing: Sharing) -> Tensor:
    return part.transpose(1, 2).squeeze(0).index_select(0, sharing.sources).transpose(0, 1)[None]


def _as_observed(layer: LayerAttention) -> LayerAttention:
    """Without spare rows, and with a query for each borrowed token."""
    tokens = len(layer.batch.ids)
    query = layer.query[:tokens] if layer.sharing is None else layer.query[layer.sharing.sources]
    return replace(layer, query=query, key=layer.key[:tokens], value=layer.value[:tokens], sharing=None)


AttentionInterface.register(NAME, attend)
