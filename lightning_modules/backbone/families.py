"""What differs between the supported encoder families: where their parts are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from configs.errors import InputError

Embed = Callable[[Any, Tensor, Tensor, Tensor], Tensor]


def _embed(model: Any, ids: Tensor, types: Tensor, positions: Tensor) -> Tensor:
    return model.embeddings(input_ids=ids, token_type_ids=types, position_ids=positions)


def _embed_albert(model: Any, ids: Tensor, types: Tensor, positions: Tensor) -> Tensor:
    return model.encoder.embedding_hidden_mapping_in(_embed(model, ids, types, positions))


def _embed_distilbert(model: Any, ids: Tensor, types: Tensor, positions: Tensor) -> Tensor:
    return model.embeddings(input_ids=ids, position_ids=positions)


def _albert_layers(model: Any) -> list[nn.Module]:
    groups, depth = model.encoder.albert_layer_groups, model.config.num_hidden_layers
    return [layer for index in range(depth) for layer in groups[index * len(groups) // depth].albert_layers]


@dataclass(frozen=True)
class Family:
    embed: Embed = _embed
    layers: Callable[[Any], list[nn.Module]] = lambda model: list(model.encoder.layer)
    """In running order, a shared layer once for each time that it runs."""
    projections: tuple[str, str, str] = ("query", "key", "value")
    feed_forward: tuple[str, str] = ("intermediate.dense", "intermediate.intermediate_act_fn")
    """Within a layer: the widening linear layer, and its activation."""
    first_position: Callable[[Any], int] = lambda config: 0


_ROBERTA = Family(first_position=lambda config: config.pad_token_id + 1)

FAMILIES = {
    "bert": Family(),
    "albert": Family(_embed_albert, _albert_layers, feed_forward=("ffn", "activation")),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "distilbert": Family(
        _embed_distilbert,
        lambda model: list(model.transformer.layer),
        ("q_lin", "k_lin", "v_lin"),
        ("ffn.lin1", "ffn.activation"),
    ),
}


def family_of(config: Any, name: str) -> Family:
    """Refuse a model whose attention is not plain and bidirectional: its results would be silently wrong."""
    if config.model_type not in FAMILIES:
        problem = f"is a {config.model_type} model"
    elif getattr(config, "is_decoder", False):
        problem = "is set up as a decoder"
    elif getattr(config, "position_embedding_type", "absolute") != "absolute":
        problem = "has relative positions"
    else:
        return FAMILIES[config.model_type]
    raise InputError(
        f"{name} {problem}, which is not supported. Use an encoder of type: {', '.join(FAMILIES)}."
    )
