"""One pass of a model over a batch, which all the signals of that batch share."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from configs.errors import InputError
from datamodules.batching.batch import NO_WORD, Batch
from lightning_modules.backbone.layer_attention import LayerAttention
from lightning_modules.backbone.network import ClsRecorder
from lightning_modules.signals.model import Need, SignalModel

PREDICTED_AT_ONCE = {"cpu": 128, "cuda": 2048}
"""Tokens. Each one's prediction is as long as the vocabulary, so they are never all held."""
MEASURED_AT_ONCE = {"cpu": 4, "cuda": 2048}
"""On a CPU, so few that what a signal works out stays in the cache."""

Measure = Callable[[Tensor, Tensor], Tensor]
"""As `PredictionSignal.measure`."""


class _Kept(NamedTuple):
    hidden: Tensor
    layers: list[LayerAttention]
    recorder: ClsRecorder


@dataclass
class ModelPass:
    """The model runs when a signal first asks for something. The tokens of all inputs lie end to end.

    A layer is kept as its queries and keys, and its attention is worked out for one input when asked for.
    So memory holds one layer's map at a time.
    """

    model: SignalModel
    batch: Batch
    scored: Tensor
    """[tokens]: false for special tokens, for the question, and for the context that a window repeats."""
    needs: Need
    """Of all the signals that share the pass."""
    measures: Collection[Measure]
    """Theirs too. They are taken together, so that each prediction is made once."""

    @cached_property
    def words(self) -> Tensor:
        """[tokens]: the word of each passage token, and `NO_WORD` for all others."""
        return self.batch.unpad(self.batch.words)

    @property
    def hidden(self) -> Tensor:
        """[tokens, hidden]: the final vectors."""
        self._require(Need.HIDDEN)
        return self._kept.hidden.float()

    @property
    def layers(self) -> list[LayerAttention]:
        """`layers[depth].weights(index)` is the attention [heads, queries, keys] of one input."""
        self._require(Need.ATTENTION)
        return self._kept.layers

    @property
    def recorder(self) -> ClsRecorder:
        self._require(Need.READOUT_ATTENTION)
        return self._kept.recorder

    def over_attention(self, measure: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        """[tokens, layers, heads]: a measure of the attention in each layer and input.

        Args:
            measure: From the weights [heads, queries, keys], and from which of the input's tokens are the
                passage's [tokens], to [heads, tokens].
        """
        values = []
        for index, in_passage in enumerate((self.words != NO_WORD).split(self.batch.lengths)):
            by_layer = [measure(layer.weights(index), in_passage) for layer in self.layers]
            values.append(torch.stack(by_layer).permute(2, 0, 1))
        return torch.cat(values)

    def measured(self, measure: Measure) -> Tensor:
        """[tokens, ...]: one of `measures`, of the prediction just before each token.

        That of the prediction just after a token is in the next row, or for the last token in the first.
        """
        self._require(Need.NEXT_TOKEN)
        return self._measured[measure]

    @cached_property
    def _kept(self) -> _Kept:
        layers, recorder = [], ClsRecorder(self.batch)

        def observe(layer: LayerAttention) -> None:
            if Need.ATTENTION in self.needs:
                layers.append(layer)
            if Need.READOUT_ATTENTION in self.needs:
                recorder(layer)

        readout_only = self.needs == Need.READOUT_ATTENTION
        with self.model.autocast():
            hidden = self.model.backbone(self.batch, readout_only=readout_only, observer=observe)
        return _Kept(hidden, layers, recorder)

    @cached_property
    def _measured(self) -> dict[Measure, Tensor]:
        places = (self.scored | self.scored.roll(-1)).nonzero()[:, 0]
        parts: dict[Measure, list[Tensor]] = {measure: [] for measure in self.measures}
        for log_p, came in self._predictions(places):
            for measure, own in parts.items():
                own.append(measure(log_p, came))
        measured = {}
        for measure, own in parts.items():
            values = own[0].new_full((len(self.scored), *own[0].shape[1:]), torch.nan, dtype=torch.float32)
            values[places] = torch.cat(own).float()
            measured[measure] = values.roll(1, 0)
        return measured

    def _predictions(self, places: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """The log-probabilities after some tokens, and the ids that came next, a few at a time."""
        following, size = self.batch.ids.roll(-1), MEASURED_AT_ONCE[places.device.type]
        for own in places.split(PREDICTED_AT_ONCE[places.device.type]):
            with self.model.autocast():
                logits = self.model.language_model.head(self._kept.hidden[own])
            for rows, came in zip(logits.split(size), following[own].split(size), strict=True):
                yield rows.log_softmax(-1, dtype=torch.float32), came

    def _require(self, need: Need) -> None:
        if need not in self.needs:
            raise InputError(f"A signal uses more than it asked for. Add Need.{need.name} to its `needs`.")
