"""A model's signals as columns beside a corpus's words, for `signals` and `likelihood` alike."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from analysis.words.sheet import WordSheet
from configs.errors import InputError
from configs.schema.signals import SignalOptions
from datamodules.corpora.eye_tracking import corpus_files
from datamodules.corpora.qa import read_questions
from datamodules.corpora.questions import Question

Columns = dict[str, NDArray[np.floating]]


def input_files(options: SignalOptions) -> list[Path | str]:
    """What a command reads, and so must not replace."""
    others = filter(None, [options.questions, options.frequencies, options.text])
    return [*(file for path in options.corpus for file in corpus_files(path)), *others]


def given_questions(options: SignalOptions) -> list[Question] | None:
    if not options.questions:
        return None
    return read_questions(Path(options.questions).expanduser(), answers_required=False).questions


class HeadChoice:
    """The columns that `layers=` and `heads=` ask of a signal that has a value for each head."""

    def __init__(self, options: SignalOptions, size: Sequence[int], model: str) -> None:
        layers = _numbers("layers", options.layers, size[0], model)
        heads = _numbers("heads", options.heads, size[1], model)
        self.places: dict[str, tuple[int, slice]] = {"": (-1, slice(None))}
        """By the ending of a column's name: its layer, and the heads that it is the mean of."""
        for layer in [] if heads else layers:
            self.places[f"_L{layer}"] = layer - 1, slice(None)
        for layer, head in product(layers or [size[0]], heads):
            self.places[f"_L{layer}_H{head}"] = layer - 1, slice(head - 1, head)

    def reduce(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """[words, layers, heads] to [words, columns]."""
        return np.column_stack([values[:, layer, heads].mean(1) for layer, heads in self.places.values()])

    def columns(self, signals: Mapping[str, NDArray[np.float32]], sheet: WordSheet) -> Columns:
        """From signals of [words], or reduced to [words, columns], to named columns of the sheet's rows."""
        columns = {}
        for name, values in signals.items():
            for ending, column in zip(self.places, np.atleast_2d(values.T), strict=False):
                columns[name + ending] = sheet.by_row(column)
        return columns


class SignalSource:
    """A model that has been checked, without its weights, to give some signals for a sheet's words."""

    def __init__(
        self, source: str, step: int | None, signals: Sequence[str], sheet: WordSheet, options: SignalOptions
    ) -> None:
        from experiments.word_signals import check_signals

        self.source, self.step, self.signals, self.sheet, self.options = source, step, signals, sheet, options
        size = check_signals(
            source, signals, step=step, questions=sheet.questions, max_length=options.max_length
        )
        self.heads = HeadChoice(options, size, source)

    def columns(self, twin_seed: int | None = None) -> Columns:
        """With `twin_seed`, from the same network with random weights."""
        from experiments.word_signals import word_signals

        _, signals = word_signals(
            self.source,
            self.sheet.questions,
            self.signals,
            random_weights=twin_seed is not None,
            seed=twin_seed or 0,
            step=self.step,
            max_length=self.options.max_length,
            overlap=self.options.overlap,
            precision=self.options.precision,
            reduce=self.heads.reduce,
        )
        return self.heads.columns(signals, self.sheet)


def _numbers(key: str, chosen: list[str], most: int, model: str) -> list[int]:
    numbers = list(range(1, most + 1) if chosen == ["all"] else map(int, chosen))
    if max(numbers, default=1) > most:
        raise InputError(f"{key}= names {max(numbers)}, but {model} has {key} 1 to {most}.")
    return numbers
