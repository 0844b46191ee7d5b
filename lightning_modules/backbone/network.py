"""A Hugging Face encoder, run on packed batches with a key bias in its attention."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import GELUActivation, NewGELUActivation

from datamodules.batching.batch import Batch
from lightning_modules.backbone import attention
from lightning_modules.backbone.families import Family, family_of
from lightning_modules.cpu_kernels.dropout import Dropout
from lightning_modules.cpu_kernels.linear import Deferred, Linear, product_dtype, reusing_weights

CPU_ROW_MULTIPLE = 16
"""Spare rows round the tokens up to this: oneDNN builds new kernels for every count."""
GELUS = {GELUActivation: "none", NewGELUActivation: "tanh"}
"""Transformers' activations, and the `approximate` with which torch computes each in one kernel."""


class Backbone(nn.Module):
    """Calls the stock embeddings and layers in turn.

    Running the layers from here, not through the model's own `forward`, tells each call its depth, which
    ALBERT's one shared layer cannot know.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.family = family_of(model.config, model.config.name_or_path)
        model.config._attn_implementation = attention.NAME
        self.layers = self.family.layers(model)
        _use_faster_equivalents(model, self.family)
        self.first_position = self.family.first_position(model.config)
        self.train()  # from_pretrained leaves dropout off, and Lightning keeps the mode that it finds.

    @property
    def size(self) -> tuple[int, int]:
        """How many layers and heads."""
        return len(self.layers), self.model.config.num_attention_heads

    def forward(
        self,
        batch: Batch,
        bias: Tensor | None = None,
        *,
        cls_only: bool = False,
        observer: attention.Observer | None = None,
    ) -> Tensor:
        """[tokens, hidden], or [inputs, hidden] with `cls_only`, which saves most of the last layer.

        `bias` is [layers, heads, inputs, length].
        """
        positions = batch.positions + self.first_position
        hidden = self.family.embed(self.model, batch.ids[None], batch.types[None], positions[None])
        if hidden.is_cpu:
            hidden = nn.functional.pad(hidden, (0, 0, 0, -len(positions) % CPU_ROW_MULTIPLE))
        masks = attention.key_masks(batch, bias, product_dtype(hidden)).unbind()
        with reusing_weights() if len(set(self.layers)) < len(self.layers) else nullcontext():
            for depth, layer in enumerate(self.layers):
                mask, own_bias = (masks[0], None) if bias is None else (masks[depth], bias[depth])
                call = attention.LayerCall(batch, mask, self.family.projections, own_bias, observer=observer)
                if cls_only and depth == len(self.layers) - 1:
                    call.all_tokens, hidden = hidden, hidden[:, batch.starts]
                hidden = layer(hidden, call=call)
        return hidden.squeeze(0)[: len(positions)]


class ClsRecorder:
    """An observer that keeps the CLS row of each layer."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.rows: list[Tensor] = []

    def __call__(self, query: Tensor, key: Tensor, scaling: float, bias: Tensor | None) -> None:
        self.rows.append(attention.cls_logits(self.batch, query, key, scaling, bias))

    @property
    def logits(self) -> Tensor:
        """[layers, heads, inputs, length]; minus infinity for padding."""
        return torch.stack(self.rows)


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Dropout and gradients off and the weights fixed, and dropout back as it was afterwards."""
    was_training = module.training
    try:
        with torch.no_grad(), reusing_weights():
            module.eval()
            yield
    finally:
        module.train(was_training)


def _use_faster_equivalents(model: nn.Module, family: Family) -> None:
    widening, activation = family.feed_forward
    layer: Any
    for layer in set(family.layers(model)):
        if approximate := GELUS.get(type(layer.get_submodule(activation))):
            layer.set_submodule(widening, Linear.sharing(layer.get_submodule(widening), nn.GELU(approximate)))
            layer.set_submodule(activation, nn.Identity())
    for name, module in list(model.named_modules()):
        if type(module) is nn.Dropout:
            model.set_submodule(name, Dropout(module.p))
        elif type(module) is nn.Linear:
            kind = Deferred if name.rpartition(".")[2] in family.projections else Linear
            model.set_submodule(name, kind.sharing(module))
