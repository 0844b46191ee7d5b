"""What differs between the supported kinds of model. To add one, declare it here and list it in the table."""

from typing import Any

from torch import Tensor, nn

from configs.errors import InputError


class ModelType:
    """Where the parts of a stock model are. Names are paths for `get_submodule`."""

    causal = False
    layers_at: str
    final_norm: str | None = None
    """What follows the last layer."""
    feed_forward: tuple[str, str] | None = None
    """Within a layer: the widening linear layer and its activation, if nothing comes between them."""
    language_head: tuple[str, ...] = ("lm_head",)
    """Within the language model: the modules that turn a final vector into logits, in running order."""
    auto_class = "AutoModel"
    """The class of transformers that loads the model for a task."""
    needs_fp32 = False
    """Whether half precision ruins its gradients, so that `auto` must not choose it."""

    def embed(self, model: Any, words: Tensor, types: Tensor, positions: Tensor) -> Tensor:
        """The first layer's input, from word embeddings [1, tokens, size] and two [1, tokens] tensors."""
        raise NotImplementedError

    def layers(self, model: Any) -> list[nn.Module]:
        """In running order, a shared layer once for each time that it runs."""
        return list(model.get_submodule(self.layers_at))

    def layer_arguments(self, model: Any, hidden: Tensor, positions: Tensor) -> list[dict[str, Any]]:
        """For each layer, the keyword arguments that it needs beside its input."""
        return [{} for _ in self.layers(model)]

    def first_position(self, config: Any) -> int:
        return 0


class Bert(ModelType):
    layers_at = "encoder.layer"
    feed_forward = "intermediate.dense", "intermediate.intermediate_act_fn"
    language_head: tuple[str, ...] = ("cls",)
    # This class leaves out the pooler, which no task uses, and brings the span head of a QA model.
    auto_class = "AutoModelForQuestionAnswering"

    def embed(self, model: Any, words: Tensor, types: Tensor, positions: Tensor) -> Tensor:
        return model.embeddings(inputs_embeds=words, token_type_ids=types, position_ids=positions)


class Roberta(Bert):
    language_head = ("lm_head",)

    def first_position(self, config: Any) -> int:
        return config.pad_token_id + 1


class Albert(Bert):
    feed_forward = "ffn", "activation"
    language_head = ("predictions",)

    def embed(self, model: Any, words: Tensor, types: Tensor, positions: Tensor) -> Tensor:
        return model.encoder.embedding_hidden_mapping_in(super().embed(model, words, types, positions))

    def layers(self, model: Any) -> list[nn.Module]:
        groups, depth = model.encoder.albert_layer_groups, model.config.num_hidden_layers
        layers = []
        for index in range(depth):
            layers += groups[index * len(groups) // depth].albert_layers
        return layers


class DistilBert(Bert):
    layers_at = "transformer.layer"
    feed_forward = "ffn.lin1", "ffn.activation"
    language_head = "vocab_transform", "activation", "vocab_layer_norm", "vocab_projector"

    def embed(self, model: Any, words: Tensor, types: Tensor, positions: Tensor) -> Tensor:
        return model.embeddings(input_ids=None, inputs_embeds=words, position_ids=positions)


class ModernBert(ModelType):
    layers_at = "layers"
    final_norm = "final_norm"
    language_head = "head", "decoder"

    def embed(self, model: Any, words: Tensor, types: Tensor, positions: Tensor) -> Tensor:
        return model.embeddings(inputs_embeds=words)

    def layer_arguments(self, model: Any, hidden: Tensor, positions: Tensor) -> list[dict[str, Any]]:
        kinds = model.config.layer_types  # Local and global layers rotate at different rates.
        rotations = {kind: model.rotary_emb(hidden, positions, kind) for kind in dict.fromkeys(kinds)}
        return [{"position_embeddings": rotations[kind]} for kind in kinds]


class Gpt2(ModelType):
    causal = True
    layers_at = "h"
    final_norm = "ln_f"
    feed_forward = "mlp.c_fc", "mlp.act"

    def embed(self, model: Any, words: Tensor, types: Tensor, positions: Tensor) -> Tensor:
        return model.drop(words + model.wpe(positions))


class Llama(ModelType):
    causal = True
    layers_at = "layers"
    final_norm = "norm"

    def embed(self, model: Any, words: Tensor, types: Tensor, positions: Tensor) -> Tensor:
        return words

    def layer_arguments(self, model: Any, hidden: Tensor, positions: Tensor) -> list[dict[str, Any]]:
        rotation = model.rotary_emb(hidden, positions)
        return [{"position_embeddings": rotation} for _ in model.layers]


class Pythia(Llama):
    final_norm = "final_layer_norm"
    feed_forward = "mlp.dense_h_to_4h", "mlp.act"
    needs_fp32 = True  # In bf16, the error in the stock pythia-70m's gradient is many times its size.

    def embed(self, model: Any, words: Tensor, types: Tensor, positions: Tensor) -> Tensor:
        return model.emb_dropout(words)


MODEL_TYPES: dict[str, ModelType] = {
    "bert": Bert(),
    "albert": Albert(),
    "roberta": Roberta(),
    "xlm-roberta": Roberta(),
    "distilbert": DistilBert(),
    "modernbert": ModernBert(),
    "gpt2": Gpt2(),
    "llama": Llama(),
    "gpt_neox": Pythia(),
}
"""By the `model_type` of config.json. The tests compare every entry with the stock model."""


def model_type_of(config: Any, name: str) -> ModelType:
    """Refuse a model that has not been shown to equal its stock self: its results could be silently wrong."""
    problem = _problem(config)
    if problem:
        raise InputError(
            f"{name} {problem}, which is not supported. Use a model of type: {', '.join(MODEL_TYPES)}."
        )
    return MODEL_TYPES[config.model_type]


def _problem(config: Any) -> str | None:
    if config.model_type not in MODEL_TYPES:
        return f"is a {config.model_type} model"
    causal = MODEL_TYPES[config.model_type].causal
    if not causal and getattr(config, "is_decoder", False):
        return "is an encoder set up as a decoder"
    if causal and not getattr(config, "is_causal", True):
        return "is a decoder set up to look ahead"
    if getattr(config, "add_cross_attention", False):
        return "has cross-attention"
    if getattr(config, "position_embedding_type", "absolute") != "absolute":
        return "has relative positions"
    if (getattr(config, "rope_parameters", None) or {}).get("rope_type") == "longrope":
        return "has positions that depend on the longest input of a batch"
    return None
