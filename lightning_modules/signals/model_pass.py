"""One pass of a model over a batch, which all the signals of that batch share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from configs.errors import InputError
from datamodules.batching.batch import NO_WORD, Batch
from lightning_modules.backbone.layer_attention import LayerAttention
from lightning_modules.backbone.network import ClsRecorder
from lightning_modules.signals.base import Need
from lightning_modules.signals.model import SignalModel

CPU_PREDICTIONS = 8
"""How many predictions a signal gets at once on a CPU, so that what it works out stays in the cache."""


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

    def over_predictions(self, measure: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        """[tokens, ...]: a measure of what the model expected just before each token.

        What it expected just after a token is in the next row, or for the last token in the first.

        Args:
            measure: From log-probabilities [n, vocabulary], and the ids [n] of the tokens that came, to
                [n, ...].
        """
        self._require(Need.NEXT_TOKEN)
        places, log_probabilities = self._predictions
        size = CPU_PREDICTIONS if places.is_cpu else len(places)
        came = self.batch.ids.roll(-1)[places]
        measured = torch.cat(list(map(measure, log_probabilities.split(size), came.split(size), strict=True)))
        values = measured.new_full((len(self.scored), *measured.shape[1:]), torch.nan)
        values[places] = measured
        return values.roll(1, 0)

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
    def _predictions(self) -> tuple[Tensor, Tensor]:
        """The tokens that are scored or just before a scored one, and the log-probabilities after each."""
        places = (self.scored | self.scored.roll(-1)).nonzero()[:, 0]
        with self.model.autocast():
            logits = self.model.language_model.head(self._kept.hidden[places]).float()
        for rows in logits.split(CPU_PREDICTIONS if places.is_cpu else len(places)):
            rows.copy_(rows.log_softmax(-1))
        return places, logits

    def _require(self, need: Need) -> None:
        if need not in self.needs:
            raise InputError(f"A signal uses more than it asked for. Add Need.{need.name} to its `needs`.")
