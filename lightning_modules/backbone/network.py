"""A Hugging Face encoder or decoder, run on packed batches with a key bias in its attention."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import GELUActivation, NewGELUActivation

from datamodules.batching.batch import Batch
from lightning_modules.backbone import attention
from lightning_modules.backbone.kernels import Kernels
from lightning_modules.backbone.layer_attention import LayerAttention, Observer
from lightning_modules.backbone.model_types import model_type_of

GELUS = {GELUActivation: "none", NewGELUActivation: "tanh"}
"""Transformers' activations, and the `approximate` with which torch computes each in one kernel."""
HEAD_DROPOUTS = "classifier_dropout", "classifier_dropout_prob", "seq_classif_dropout", "hidden_dropout_prob"
"""What configs call the dropout before a classifier, in the order in which the stock models look."""


class Backbone(nn.Module):
    """Calls the stock embeddings and layers in turn.

    Running the layers from here, not through the model's own `forward`, tells each call its depth, which
    ALBERT's one shared layer cannot know.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.model_type = model_type_of(model.config, model.config.name_or_path)
        self.layers = self.model_type.layers(model)
        self.kernels = Kernels()
        self._first_position = self.model_type.first_position(model.config)
        self._shares_layers = len(set(self.layers)) < len(self.layers)
        model.set_attn_implementation(attention.NAME)
        for name, module in list(model.named_modules()):
            if type(module) in GELUS:
                model.set_submodule(name, nn.GELU(GELUS[type(module)]))
        self.train()  # from_pretrained leaves dropout off, and Lightning keeps the mode that it finds.

    @property
    def size(self) -> tuple[int, int]:
        """How many layers and heads."""
        return len(self.layers), self.model.config.num_attention_heads

    @property
    def hidden_size(self) -> int:
        return self.model.config.hidden_size

    @property
    def causal(self) -> bool:
        """Whether a token sees only those before it."""
        return self.model_type.causal

    @property
    def head_dropout(self) -> float:
        """The rate that the stock model's classifier has."""
        rates = (getattr(self.model.config, name, None) for name in HEAD_DROPOUTS)
        return next((rate for rate in rates if rate is not None), 0.0)

    def embed(self, batch: Batch) -> Tensor:
        """[tokens, size]: the word embeddings, before positions are added."""
        return self.model.get_input_embeddings()(batch.ids)

    def readout(self, batch: Batch) -> Tensor:
        """[inputs]: the index among the batch's tokens of each input's CLS, or of a decoder's last token."""
        return batch.starts + batch.present.sum(1) - 1 if self.causal else batch.starts

    def forward(
        self,
        batch: Batch,
        bias: Tensor | None = None,
        *,
        readout_only: bool = False,
        readout: Tensor | None = None,
        observer: Observer | None = None,
        embeddings: Tensor | None = None,
    ) -> Tensor:
        """The final vectors, [tokens, hidden].

        Args:
            batch: The inputs.
            bias: [layers, heads, inputs, length], added to the attention logits of each token as a key. It
                must be the same wherever a token is shared.
            readout_only: Give [inputs, hidden], for the readout tokens. It saves most of the last layer,
                and the tokens that the batch's inputs share.
            readout: Takes the place of `readout(batch)`: one token of each input.
            observer: Is shown each layer's attention in turn.
            embeddings: Takes the place of `embed(batch)`.
        """
        readout = self.readout(batch) if readout is None else readout
        sharing = batch.sharing if readout_only and embeddings is None else None
        own = slice(None) if sharing is None else sharing.own
        readout_rows = readout if sharing is None else sharing.sources[readout]
        words = (self.embed(batch) if embeddings is None else embeddings)[own]
        positions = batch.positions[None, own] + self._first_position
        hidden = self.model_type.embed(self.model, words[None], batch.types[None, own], positions)
        spare = self.kernels.spare_rows(words)
        if spare:
            hidden = nn.functional.pad(hidden, (0, 0, 0, spare))
            positions = nn.functional.pad(positions, (0, spare))
        arguments = self.model_type.layer_arguments(self.model, hidden, positions)
        masks = attention.key_masks(batch, bias, product_dtype(hidden)).unbind()
        with self.kernels.fixed_weights() if self._shares_layers else nullcontext():
            for depth, layer in enumerate(self.layers):
                mask, own_bias = (masks[0], None) if bias is None else (masks[depth], bias[depth])
                call = attention.LayerCall(
                    batch, depth, mask, own_bias, readout, self.kernels, observer, sharing
                )
                if readout_only and depth == len(self.layers) - 1:
                    _keep_keys(layer, hidden, call, arguments[depth])
                    hidden, positions = hidden[:, readout_rows], positions[:, readout_rows]
                    arguments = self.model_type.layer_arguments(self.model, hidden, positions)
                hidden = layer(hidden, call=call, **arguments[depth])
        hidden = hidden.squeeze(0)[: len(batch.ids)]
        norm = self.model_type.final_norm
        return hidden if norm is None else self.model.get_submodule(norm)(hidden)


class LanguageModel(Backbone):
    """A backbone with the head that it was pre-trained with, causal or masked."""

    def __init__(self, model: Any) -> None:
        super().__init__(model.base_model)
        self.head = nn.Sequential(*map(model.get_submodule, self.model_type.language_head))
        """From final vectors [n, hidden] to logits [n, vocabulary]."""


class ClsRecorder:
    """An observer that keeps the readout token's row of each layer."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.rows: list[Tensor] = []

    def __call__(self, layer: LayerAttention) -> None:
        self.rows.append(layer.readout_logits())

    @property
    def logits(self) -> Tensor:
        """[layers, heads, inputs, length]; minus infinity for padding and outside a local window."""
        return torch.stack(self.rows)


@contextmanager
def evaluating(module: nn.Module, *, gradients: bool = False) -> Iterator[None]:
    """Dropout off and the weights fixed, and both back as they were afterwards.

    With `gradients`, they flow to the inputs that ask for them, and none is computed for a weight.
    """
    with ExitStack() as stack:
        stack.callback(module.train, module.training)
        module.eval()
        stack.enter_context(torch.set_grad_enabled(gradients))
        for weight in module.parameters() if gradients else ():
            stack.callback(weight.requires_grad_, weight.requires_grad)
            weight.requires_grad_(False)
        for part in module.modules():
            if isinstance(part, Backbone):
                stack.enter_context(part.kernels.fixed_weights())
        yield


def product_dtype(input: Tensor) -> torch.dtype:
    """What a linear layer would compute in."""
    device = input.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else input.dtype


def _keep_keys(
    layer: nn.Module, hidden: Tensor, call: attention.LayerCall, arguments: dict[str, Any]
) -> None:
    """Run a stock layer only as far as its attention, which leaves all tokens' keys and values in `call`."""
    call.stop_at_keys = True
    try:  # noqa: SIM105 (torch.compile cannot follow contextlib.suppress)
        layer(hidden, call=call, **arguments)
    except attention.KeysKept:
        pass
