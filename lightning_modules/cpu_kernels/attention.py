"""Attention for a CPU: block by block, so that the scores stay in the cache."""

import operator
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from lightning_modules.backbone import private
from lightning_modules.backbone.kernels import KEY_MULTIPLE
from lightning_modules.backbone.layer_attention import LayerAttention, Reach
from lightning_modules.cpu_kernels.blocks import Arrangement, Tile, arrange
from lightning_modules.cpu_kernels.dropout import draw_kept, masked, widened

_reach_mask = lru_cache(maxsize=2)(Reach.mask)


class Settings(NamedTuple):
    arrangement: Arrangement
    scaling: float
    dropout: float
    reach: Tensor | None = None
    """[positions, keys], added to the scores."""


def attend_in_blocks(layer: LayerAttention, mask: Tensor, dropout: float) -> Tensor:
    """As `Kernels.attend`, without the padding, which on a CPU would only add work."""
    lengths = queries = tuple(layer.batch.lengths)
    heads, reach = layer.query.shape[1], layer.reach
    if layer.readout_only:  # The mask hides what is out of these tokens' reach.
        queries, reach = (1,) * len(lengths), Reach()
    elif layer.sharing is not None:
        queries = tuple(map(operator.sub, lengths, layer.sharing.borrowed, strict=True))
    arrangement = arrange(lengths, queries, heads, reach)
    width = mask.shape[-1] + KEY_MULTIPLE  # A block's padding can lie past the last key.
    reach_mask = _reach_mask(reach, width, mask.dtype, mask.device) if reach.limited else None
    settings = Settings(arrangement, layer.scaling, dropout, reach_mask)
    return BlockAttention.apply(layer.query, layer.key, layer.value, mask.expand(-1, heads, -1, -1), settings)


class BlockAttention(torch.autograd.Function):
    """Query, key and value are [rows, heads, size]; the mask is [inputs, heads, 1, width].

    The backward pass is written out, because autograd's would keep twice as much and copy each block often.
    """

    @staticmethod
    def forward(
        context: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, settings: Settings
    ) -> Tensor:
        (queries, keys, tiles), scaling, rate, reach = settings
        spread = queries.spread(query), keys.spread(key), keys.spread(value)
        output, biases, saved = torch.empty_like(spread[0]), keys.by_input(mask), []
        drawn = draw_kept(torch.Size([sum(tile.shape.numel() for tile in tiles)]), rate) if rate else None
        for tile, (q, k, v), out, kept in zip(
            tiles,
            _by_tile(settings.arrangement, *spread),
            _queries_by_tile(settings.arrangement, output),
            _kept_by_tile(tiles, drawn, output.dtype),
            strict=True,
        ):
            scores = torch.baddbmm(biases[tile.group][..., tile.keys], q, k.mT, alpha=scaling)
            if reach is not None:
                scores += reach[tile.positions, tile.keys]
            weights = scores.softmax(-1)
            _multiply_into(out, _surviving(weights, kept), v, 1 / (1 - rate))
            if any(context.needs_input_grad):
                saved.append(weights)
        context.save_for_backward(drawn, *spread, *saved)
        context.settings, context.key_rows, context.mask_shape = settings, len(key), mask.shape
        return queries.collect(output, len(query))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        arrangement, scaling, rate, reach = context.settings
        queries, keys, tiles = arrangement
        drawn, query, key, value, *saved = context.saved_tensors
        overlap = reach is not None  # Then a key's gradient is a sum over the tiles that reach it.
        for_query = torch.empty_like(query)
        for_key, for_value = map(torch.zeros_like if overlap else torch.empty_like, (key, value))
        for_mask = gradient.new_zeros(context.mask_shape) if context.needs_input_grad[3] else None
        for tile, (q, k, v), (for_q, for_k, for_v), for_output, weights, kept in zip(
            tiles,
            _by_tile(arrangement, query, key, value),
            _by_tile(arrangement, for_query, for_key, for_value),
            _queries_by_tile(arrangement, queries.spread(gradient)),
            saved,
            _kept_by_tile(tiles, drawn, gradient.dtype),
            strict=True,
        ):
            for_weights = _surviving(torch.bmm(for_output, v.mT), kept)
            for_scores = private.softmax_backward(for_weights, weights, -1, weights.dtype)
            _multiply_into(for_q, for_scores, k, scaling / (1 - rate))
            _multiply_into(for_k, for_scores.mT, q, scaling / (1 - rate), add=overlap)
            _multiply_into(for_v, _surviving(weights, kept).mT, for_output, 1 / (1 - rate), add=overlap)
            if for_mask is not None:
                inputs, by_key = keys.groups[tile.group].inputs, for_scores.sum(1) / (1 - rate)
                for_mask[inputs, :, 0, tile.keys] += by_key.unflatten(0, (len(inputs), -1))
        return (
            queries.collect(for_query, len(gradient)),
            keys.collect(for_key, context.key_rows),
            keys.collect(for_value, context.key_rows),
            for_mask,
            None,
        )


def _queries_by_tile(arrangement: Arrangement, spread: Tensor) -> list[Tensor]:
    blocks = arrangement.queries.split(spread)
    return [blocks[tile.group][:, tile.queries] for tile in arrangement.tiles]


def _keys_by_tile(arrangement: Arrangement, spread: Tensor) -> list[Tensor]:
    blocks = arrangement.keys.split(spread)
    return [blocks[tile.group][:, tile.keys] for tile in arrangement.tiles]


def _by_tile(
    arrangement: Arrangement, query: Tensor, key: Tensor, value: Tensor
) -> Iterator[tuple[Tensor, ...]]:
    queries = _queries_by_tile(arrangement, query)
    return zip(queries, _keys_by_tile(arrangement, key), _keys_by_tile(arrangement, value), strict=True)


def _kept_by_tile(tiles: list[Tile], drawn: Tensor | None, dtype: torch.dtype) -> Sequence[Tensor | None]:
    """Which of each tile's weights survive dropout."""
    if drawn is None:
        return [None] * len(tiles)
    parts = widened(drawn, dtype).split([tile.shape.numel() for tile in tiles])
    return [part.view(tile.shape) for part, tile in zip(parts, tiles, strict=True)]


def _multiply_into(target: Tensor, left: Tensor, right: Tensor, scale: float, add: bool = False) -> None:
    """Write `scale * left @ right` into `target`, or add it."""
    if target.is_contiguous():
        target.baddbmm_(left, right, beta=int(add), alpha=scale)
    elif add:  # A product into part of a block takes a slow path.
        target.add_(torch.bmm(left, right), alpha=scale)
    else:
        torch.mul(torch.bmm(left, right), scale, out=target)


def _surviving(weights: Tensor, kept: Tensor | None) -> Tensor:
    return weights if kept is None else masked(weights, kept)
