"""The one attention function: it keeps inputs apart, adds the key bias and records weights on request."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from datamodules.batching.batch import Batch
from lightning_modules.cpu_kernels.attention import BlockAttention
from lightning_modules.cpu_kernels.blocks import MULTIPLE, arrange
from lightning_modules.cpu_kernels.linear import project

NAME = "gazetune"

Observer = Callable[[Tensor, Tensor, float, Tensor | None], None]
"""Is shown a layer's queries and keys, each [tokens, heads, size], its scaling and its bias."""


@dataclass
class LayerCall:
    """What one layer's attention needs beyond its input."""

    batch: Batch
    mask: Tensor
    """This layer's part of `key_masks`."""
    projections: tuple[str, str, str]
    """The names of the module's `Deferred` layers for queries, keys and values."""
    bias: Tensor | None = None
    """[heads, inputs, length], unrounded, for the observer."""
    all_tokens: Tensor | None = None
    """[1, tokens, hidden]: set when the layer is given the CLS tokens alone."""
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
    """softmax(q·k * scaling + bias[key]) · v within each input.

    Query, key and value all come as the layer's input, [1, heads, tokens, size], so that one product
    can project the three.
    """
    hidden, layers = query.transpose(1, 2).flatten(2), [getattr(module, name) for name in call.projections]
    if call.all_tokens is None:
        products = [project(hidden, layers)]
    else:
        products = [project(hidden, layers[:1]), project(call.all_tokens, layers[1:])]
    projections = [part.view(part.shape[1], -1, query.shape[1], query.shape[3]) for part in products]
    if call.observer:
        query, key, _ = _apart([part[: len(call.batch.ids)] for part in projections])
        call.observer(query, key, scaling, call.bias)
    kernel = in_blocks if hidden.is_cpu else all_at_once
    return kernel(projections, call, scaling, dropout).unsqueeze(0), None


def in_blocks(projections: list[Tensor], call: LayerCall, scaling: float, rate: float) -> Tensor:
    """For a CPU, where padding would only add work. Projections are [rows, parts, heads, size]."""
    layout = arrange(tuple(call.batch.lengths), heads := projections[0].shape[2], call.all_tokens is not None)
    return BlockAttention.apply(call.mask.expand(-1, heads, -1, -1), layout, scaling, rate, *projections)


def all_at_once(projections: list[Tensor], call: LayerCall, scaling: float, rate: float) -> Tensor:
    """For a GPU, where one fused kernel over padded inputs beats many small ones."""
    batch, mask = call.batch, call.mask[..., : call.batch.present.shape[1]]
    grids = [*(cls[:, None] for cls in projections[:-1]), batch.pad(projections[-1])]
    q, k, v = (grid.transpose(1, 2) for grid in _apart(grids))
    # Flash attention takes no bias, and cuDNN's would compile anew for each input length.
    with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        output = scaled_dot_product_attention(q, k, v, mask, dropout_p=rate, scale=scaling).transpose(1, 2)
    return batch.unpad(output) if call.all_tokens is None else output[:, 0]


def _apart(projections: list[Tensor]) -> list[Tensor]:
    """The queries, keys and values."""
    return [part for projection in projections for part in projection.unbind(-3)]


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
