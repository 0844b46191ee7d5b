"""How a backbone computes, in PyTorch's own operations, on any device."""

from contextlib import AbstractContextManager, nullcontext

from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from lightning_modules.backbone import flash
from lightning_modules.backbone.layer_attention import LayerAttention

KEY_MULTIPLE = 16
"""Masks are this many keys wide or a multiple of it. A GPU's kernel would copy any other."""


class Kernels:
    """A subclass may do the same work faster on some hardware."""

    use_flash = False
    """Whether a GPU that has flash attention takes it. Its speed is unmeasured."""

    def spare_rows(self, tokens: Tensor) -> int:
        """How many rows of zeros should follow a batch's [tokens, ...] through the layers."""
        return 0

    def fixed_weights(self) -> AbstractContextManager[None]:
        """Within this, the caller promises that no weight changes."""
        return nullcontext()

    def attend(self, layer: LayerAttention, mask: Tensor, dropout: float) -> Tensor:
        """The attention's output, shaped like its queries. `mask` is [inputs, heads or 1, 1, width]."""
        if self.use_flash and flash.serves(layer):
            return flash.attend(layer, dropout)
        return attend_padded(layer, mask, dropout)


def attend_padded(layer: LayerAttention, mask: Tensor, dropout: float) -> Tensor:
    """One kernel over the padded inputs, which on a GPU beats many small ones."""
    batch, sharing, length = layer.batch, layer.sharing, layer.batch.present.shape[1]
    query = layer.query if sharing is None else layer.query[sharing.sources]
    query = query[:, None] if layer.readout_only else batch.pad(query)
    if layer.reach.limited and not layer.readout_only:
        mask = mask + layer.reach.mask(mask.shape[-1], mask.dtype, mask.device)[:length]
    grids = [grid.transpose(1, 2) for grid in (query, batch.pad(layer.key), batch.pad(layer.value))]
    # Flash attention takes no mask, and cuDNN's would compile anew for each input length.
    with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        output = scaled_dot_product_attention(
            grids[0], grids[1], grids[2], mask[..., :length], dropout_p=dropout, scale=layer.scaling
        )
    if layer.readout_only:
        return output[:, :, 0]
    output = batch.unpad(output.transpose(1, 2))
    return output if sharing is None else output[sharing.own]
