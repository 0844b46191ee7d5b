"""How gaze acts on the model: as a bias in its attention, as a loss on its attention, or both."""

import torch
from torch import Tensor, nn

from configs.schema.train import MaskConfig, Shape
from datamodules.batching.batch import NO_WORD, Batch
from lightning_modules.hooks import BiasHook, GazeMask, LearnedMask, deviation, select


class Mask(nn.Module):
    chosen: Tensor

    def __init__(
        self, mask: MaskConfig, size: tuple[int, int], hook_class: type[BiasHook] | None = None
    ) -> None:
        super().__init__()
        self.scale, self.auxiliary = mask.scale, mask.auxiliary
        self.register_buffer("chosen", select(mask.layers, mask.heads, size), persistent=False)
        self.hook: BiasHook | None = None
        if hook_class is not None:
            self.hook = hook_class(*size, **mask.options)
        elif mask.shape == Shape.learned:
            self.hook = LearnedMask(*size)
        elif mask.shape is not None:
            self.hook = GazeMask(*size, mask.shape, mask.formula)

    def forward(self, batch: Batch) -> Tensor | None:
        """The bias as [layers, heads, inputs, length], or None without a hook."""
        if self.hook is None:
            return None
        with torch.autocast(batch.gaze.device.type, enabled=False):
            bias = self.hook(batch.gaze, batch.present).masked_fill(~batch.present, 0)
            if batch.stems is not None:
                # A decoder reads the passage before any option, so no option may change the passage's bias.
                in_stem = torch.arange(bias.shape[-1], device=bias.device) < batch.stems[:, None]
                bias = torch.where(in_stem, self.hook(batch.gaze * in_stem, in_stem), bias)
        return bias * (self.scale * self.chosen[..., None, None])

    @torch.no_grad()
    def bias_size(self, batch: Batch) -> dict[str, Tensor]:
        """In logits, over an input's tokens, averaged over the inputs and the chosen heads."""
        if self.hook is None:
            return {}
        batch = batch.to(self.chosen.device)
        bias, absent = self(batch)[self.chosen], ~batch.present
        span = bias.masked_fill(absent, -torch.inf).amax(-1) - bias.masked_fill(absent, torch.inf).amin(-1)
        return {"bias/span": span.mean(), "bias/sd": deviation(bias, batch.present).mean()}

    def divergence(self, batch: Batch, cls_logits: Tensor) -> Tensor:
        """[inputs]: the KL divergence from gaze to the chosen heads' CLS attention, over the passage.

        A word's gaze is shared among its tokens, so that their summed attention is pulled toward it.
        """
        outside = (batch.words == NO_WORD) | cls_logits.isneginf()  # A local layer sees only some words.
        tokens = (batch.words[:, :, None] == batch.words[:, None]).sum(-1)
        target = nn.functional.normalize(torch.where(outside, 0, batch.gaze / tokens), p=1, dim=-1)
        attention = cls_logits.masked_fill(outside, -torch.inf).log_softmax(-1).masked_fill(outside, 0)
        by_head = (torch.xlogy(target, target) - target * attention).sum(-1)
        return (by_head * self.chosen[..., None]).sum((0, 1)) / self.chosen.sum()
