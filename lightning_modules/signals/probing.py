"""Reading attention off a model: the CLS row summed by word, or one input's full maps."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from datamodules.batching.batch import NO_WORD, Batch
from datamodules.batching.dataset import Dataset, Rows
from datamodules.batching.loaders import EvaluationRounds, Worker
from datamodules.batching.tokens import Tokens
from datamodules.corpora.questions import Question
from datamodules.corpora.snapshots import Probe
from lightning_modules.backbone.layer_attention import LayerAttention
from lightning_modules.backbone.network import ClsRecorder, evaluating
from lightning_modules.tasks.base import Outputs, TaskModule, gather


def probed_rows(dataset: Dataset) -> Rows:
    """One input for each question: that of its right option, or its first window."""
    rows = []
    for index in dataset.chosen:
        option = dataset.questions[index].label if dataset.input_format.inputs_compete else None
        rows.append(dataset.rows(index)[option or 0])
    return np.array(rows)


def describe_probe(dataset: Dataset, biased: bool) -> Probe:
    """The words that `word_attention` has a row for."""
    questions, tokens = dataset.chosen_questions, dataset.inputs.passages
    counts, missing = [], []
    for question, window in zip(questions, dataset.inputs.windows[probed_rows(dataset)], strict=True):
        words, last = len(question.passage.spans), passage_end(tokens, window["start"])
        counts.append(np.bincount(tokens.words[window["start"] : last], minlength=words))
        first_cut = tokens.words[window["end"]] if window["end"] < last else words
        missing.append(np.arange(words) >= first_cut)
    return probe_of(questions, np.concatenate(counts), np.concatenate(missing), biased)


def probe_of(
    questions: Sequence[Question], tokens: NDArray, missing: NDArray | bool = False, biased: bool = False
) -> Probe:
    """`tokens` and `missing` have a value for each of the passages' words, end to end."""
    words = [question.passage.words for question in questions]
    table = {
        "passage": np.repeat([question.id for question in questions], [len(own) for own in words]),
        "word_index": np.concatenate([np.arange(len(own)) for own in words]),
        "word": list(chain.from_iterable(words)),
        "tokens": tokens,
        "missing": missing,
    }
    return Probe(questions, pd.DataFrame(table), biased)


def passage_end(tokens: Tokens, start: int) -> int:
    """Where the passage ends that holds the token at `start`."""
    return tokens.bounds[np.searchsorted(tokens.bounds, start, side="right")]


def word_attention(
    module: TaskModule, dataset: Dataset, probe: Probe, worker: Worker, answers: Outputs | None = None
) -> NDArray[np.float32]:
    """[words, layers, heads]: the CLS row of every head, summed over each word's tokens.

    Given `answers`, the pass is the task's own, with its bias if it has one, and adds its outputs to them.
    """
    rows = probed_rows(dataset)
    outputs: Outputs = {}
    with evaluating(module):
        for batch in chain.from_iterable(EvaluationRounds(dataset, worker, rows)):
            batch = batch.to(module.device)
            recorder = ClsRecorder(batch)
            if answers is None:
                with module.autocast():
                    bias = module.mask(batch) if probe.biased else None
                    module.backbone(batch, bias, readout_only=True, observer=recorder)
            else:
                kept = module.keep(module(batch, recorder), batch)
                answers.update(zip(batch.rows.tolist(), kept.cpu().numpy(), strict=True))
            outputs |= _sum_by_word(recorder)
    outputs = gather(outputs)
    attention = np.zeros((len(probe.words), *module.backbone.size), np.float32)
    for row, start in zip(rows, np.flatnonzero(probe.words["word_index"] == 0), strict=True):
        attention[start : start + len(outputs[row])] = outputs[row]
    attention[probe.words["missing"]] = np.nan
    return attention


def _sum_by_word(recorder: ClsRecorder) -> Outputs:
    batch, weights = recorder.batch, recorder.logits.softmax(-1).permute(2, 3, 0, 1).cpu().numpy()
    outputs = {}
    for row, tokens, words in zip(batch.rows.tolist(), weights, batch.words.cpu().numpy(), strict=True):
        inside = words != NO_WORD
        found, firsts = np.unique(words[inside], return_index=True)
        outputs[row] = np.zeros((found[-1] + 1, *tokens.shape[1:]), np.float32)
        outputs[row][found] = np.add.reduceat(tokens[inside], firsts)
    return outputs


def token_maps(module: TaskModule, batch: Batch, biased: bool) -> NDArray[np.float32]:
    """[layers, heads, queries, keys] for a batch of one input."""
    maps = []

    def observe(layer: LayerAttention) -> None:
        maps.append(layer.weights(0))

    with evaluating(module), module.autocast():
        batch = batch.to(module.device)
        module.backbone(batch, module.mask(batch) if biased else None, observer=observe)
    return torch.stack(maps).cpu().numpy()
