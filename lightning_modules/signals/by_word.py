"""Running signals over passages, and adding their tokens' values up by word."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from configs.errors import InputError
from datamodules.batching.batch import NO_WORD, Batch
from datamodules.batching.loaders import EvaluationRounds, Worker
from lightning_modules.backbone.network import evaluating
from lightning_modules.signals.base import PredictionSignal, Signal
from lightning_modules.signals.model import Need, SignalModel, size_of
from lightning_modules.signals.model_pass import ModelPass
from lightning_modules.signals.windows import Windows

TOKENS = {"cpu": 1024, "cuda": 8192}
"""In a batch. More would only take memory."""
TOKEN_COUNT = "token count"


def signals_by_word(
    model: SignalModel, signals: Mapping[str, Signal], windows: Windows, advance: Callable[[int], object]
) -> dict[str, NDArray]:
    """For the passages' words end to end: each signal as [words, ...], and `TOKEN_COUNT`.

    `advance` is told after each batch how many more words are done.
    """
    word_counts = [len(question.passage.spans) for question in windows.dataset.questions]
    first_words = np.cumsum([0, *word_counts])
    tokens = np.zeros(first_words[-1], np.int64)
    results: dict[str, NDArray] = {TOKEN_COUNT: tokens}
    needs = reduce(operator.or_, (signal.needs for signal in signals.values()), Need(0))
    measures = [signal.measure for signal in signals.values() if isinstance(signal, PredictionSignal)]

    with evaluating(model.backbone):
        for batch in chain.from_iterable(
            EvaluationRounds(windows.dataset, Worker(TOKENS[model.device.type]))
        ):
            scored, words = _scored_words(batch, windows, first_words)
            is_first = np.append(True, words[1:] != words[:-1]) & (tokens[words] == 0)
            np.add.at(tokens, words, 1)
            model_pass = ModelPass(model, batch.to(model.device), scored.to(model.device), needs, measures)
            for name, signal in signals.items():
                values = _checked(name, signal(model_pass), model_pass)
                if name not in results:
                    results[name] = np.zeros((len(tokens), *values.shape[1:]), np.float32)
                counted = is_first if signal.first_token else slice(None)
                np.add.at(results[name], words[counted], values[counted])
            advance(int(is_first.sum()))
    return results


def _scored_words(
    batch: Batch, windows: Windows, first_words: NDArray[np.int64]
) -> tuple[Tensor, NDArray[np.int64]]:
    """Which of the batch's tokens are scored, [tokens], and the word of each of those among all words."""
    own, ranges = windows.dataset.inputs.windows[batch.rows], windows.scored[batch.rows]
    words = batch.words.numpy()
    in_passage = words != NO_WORD
    places = own["start"][:, None] + in_passage.cumsum(1) - 1
    scored = in_passage & (ranges[:, :1] <= places) & (places < ranges[:, 1:])
    return batch.unpad(torch.from_numpy(scored)), (words + first_words[own["question"], None])[scored]


def _checked(name: str, values: Tensor, model_pass: ModelPass) -> NDArray[np.float32]:
    """The values of the scored tokens. A signal may be a user's own."""
    tokens, size = len(model_pass.scored), size_of(model_pass.model.pretrained)
    if not isinstance(values, Tensor) or values.shape not in ((tokens,), (tokens, *size)):
        given = f"the shape {list(values.shape)}" if isinstance(values, Tensor) else type(values).__name__
        raise InputError(
            f"The signal {name} gave {given} for {tokens} tokens. "
            "It must give a tensor of [tokens] or [tokens, layers, heads]."
        )
    values = values[model_pass.scored].float()
    if not values.isfinite().all():
        raise InputError(f"The signal {name} gave values that are not finite. Check it, and the model.")
    return values.cpu().numpy()
