"""Any model's signals for the words of some passages, computed once and then found in the cache."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from configs.errors import InputError
from configs.schema.execution import TrainerConfig
from configs.schema.train import TrainConfig
from datamodules.batching.dataset import Dataset
from datamodules.batching.inputs import Inputs
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question
from datamodules.corpora.snapshots import Probe
from datamodules.files.storage import digest
from datamodules.stored.signal_cache import SignalCache
from experiments.own_code import own_checksum, own_class
from experiments.reader import find_model, load_reader
from experiments.terminal import options
from lightning_modules import hardware
from lightning_modules.inference import if_out_of_memory
from lightning_modules.pretrained import Pretrained
from lightning_modules.signals.base import Signal
from lightning_modules.signals.by_word import TOKEN_COUNT, signals_by_word
from lightning_modules.signals.model import Need, SignalModel, offered_by, size_of
from lightning_modules.signals.other_decoders import OtherDecoder
from lightning_modules.signals.probing import probe_of
from lightning_modules.signals.table import SIGNALS
from lightning_modules.signals.windows import Windows

log = logging.getLogger(__name__)

LONGEST_WINDOW = 1024
"""The default for a model with a longer context, as a layer's attention grows with the square of it."""
SHARD_WORDS = 20_000
"""Passages are read and cached in shards, so memory stays flat and an interrupted command resumes."""

Values = NDArray[np.float32]
ByContent = dict[str, NDArray]
"""[words, ...] for each passage, under the name that `_content` gives it."""


def word_signals(
    source: str,
    questions: Sequence[Question],
    signals: Sequence[str],
    *,
    random_weights: bool = False,
    seed: int = 0,
    step: int | None = None,
    max_length: int | None = None,
    overlap: int | None = None,
    precision: str = "32-true",
    reduce: Callable[[Values], Values] | None = None,
) -> tuple[Probe, dict[str, Values]]:
    """Read passages with a model, with its gaze bias off.

    Args:
        source: A run folder, a model folder, a hub id or a short name such as `gpt2`.
        questions: The model gets each one's question with its passage. `Question(id, passage)` has none.
        signals: Names such as `surprisal`, or FILE.Class for a class of your own in FILE.py.
        random_weights: Keep the architecture and the input, and draw the weights anew from `seed`.
        step: A snapshot step of a run with `snapshots.weights=true`, in place of its final weights.
        max_length: Tokens in a window. By default the run's, or the model's context up to 1,024.
        overlap: Tokens that a later window repeats as context. By default, and at most, half of it.
        precision: As `trainer.precision`. Only the default gives the published values.
        reduce: Makes [words, layers, heads] smaller, a passage at a time.

    Returns:
        The passages' words end to end, and for each signal [words] or [words, layers, heads].
    """
    pretrained = _find(source, step)
    classes = _suitable(source, pretrained, signals, questions)
    dtype = hardware.compute_dtype(hardware.choose_device(), TrainerConfig(precision=precision).precision)
    config = _config(pretrained, max_length)
    job = _Job(source, pretrained, classes, random_weights, seed, config, overlap, dtype)

    inputs: dict[str, Question] = {}
    rows: dict[str, list[slice]] = defaultdict(list)
    total = 0
    for question in map(job.input_of, questions):
        content, words = _content(question), len(question.passage.spans)
        inputs[content] = question
        rows[content].append(slice(total, total + words))
        total += words

    results: dict[str, NDArray] = {}
    for name, found in job.results(inputs):
        for content, values in found.items():
            kept = reduce(values) if reduce and values.ndim == 3 else values
            if name not in results:
                results[name] = np.empty((total, *kept.shape[1:]), kept.dtype)
            for place in rows[content]:
                results[name][place] = kept
    return probe_of(questions, results[TOKEN_COUNT]), {name: results[name] for name in signals}


def check_signals(
    source: str,
    signals: Sequence[str],
    *,
    step: int | None = None,
    questions: Sequence[Question] = (),
    max_length: int | None = None,
) -> tuple[int, int]:
    """Refuse a signal that a model cannot give, without loading its weights. Returns its layers and heads."""
    pretrained = _find(source, step)
    _suitable(source, pretrained, signals, questions)
    if max_length:
        pretrained.input_format(_config(pretrained, max_length))  # It refuses a window that is too long.
    return size_of(pretrained)


def possible_signals(source: str, signals: Sequence[str], step: int | None = None) -> list[str]:
    """Those of the signals that a model can give."""
    return _possible(signals, offered_by(_find(source, step)))


def _find(source: str, step: int | None) -> Pretrained:
    return OtherDecoder.or_supported(find_model(source, step))


def _possible(names: Iterable[str], offered: Need) -> list[str]:
    return [name for name in names if _signal_class(name).suits(offered)]


def _signal_class(name: str) -> type[Signal]:
    if not is_signal(name):
        raise options.unknown("signal", name, list(SIGNALS))
    return SIGNALS.get(name) or own_class(name, Signal, "signals")


def is_signal(name: str) -> bool:
    """Whether a name is one of gazetune's signals, or has the form FILE.Class of a user's own."""
    file, _, own = name.rpartition(".")
    return name in SIGNALS or (bool(file) and own.isidentifier() and own[0].isupper())


def _suitable(
    source: str, pretrained: Pretrained, names: Sequence[str], questions: Sequence[Question]
) -> dict[str, type[Signal]]:
    offered = offered_by(pretrained)
    classes = {name: _signal_class(name) for name in names}
    for name, signal in classes.items():
        if not signal.suits(offered):
            possible = ", ".join(_possible(SIGNALS, offered))
            raise InputError(f"{source} cannot give {name}. It can give: {possible}.")
    if any(signal.needs_gold(offered) for signal in classes.values()):
        input_format = pretrained.input_format(_config(pretrained, None))
        for question in questions:
            if not input_format.gold(question):
                raise InputError(
                    f"{source} is fine-tuned, so its saliency is that of the right answer, which passage "
                    f"{question.id} lacks. Give questions=FILE, with answers in the format of its task."
                )
    return classes


def _config(pretrained: Pretrained, max_length: int | None) -> TrainConfig:
    config = pretrained.files.stored_config()
    config = config or TrainConfig(max_length=min(pretrained.longest_input, LONGEST_WINDOW))
    return replace(config, max_length=max_length or config.max_length)


def _content(question: Question) -> str:
    """Names all that a model is given of a question. Its id is no part of that."""
    passage = question.passage
    answer = question.options, question.label, question.answers[:1], question.category
    return digest(passage.text, passage.spans.tolist(), question.text, answer)


def _single_spaced(passage: Passage) -> Passage:
    """A word's probability is defined for words between single spaces, and not after a line break."""
    spans, end = [], -1
    for word in passage.words:
        start = end + 1 if word else max(end, 0)
        spans.append((start, start + len(word)))
        end += len(word) + bool(word)
    return Passage(passage.id, " ".join(filter(None, passage.words)), tuple(spans))


@dataclass
class _Job:
    """One model's signals. Its weights are loaded only if the cache lacks something."""

    source: str
    pretrained: Pretrained
    classes: dict[str, type[Signal]]
    random_weights: bool
    seed: int
    config: TrainConfig
    overlap: int | None
    dtype: torch.dtype

    def input_of(self, question: Question) -> Question:
        if Need.NEXT_TOKEN not in self._offered:
            return question
        return Question(question.id, _single_spaced(question.passage), question.text)

    def results(self, inputs: dict[str, Question]) -> Iterator[tuple[str, ByContent]]:
        """Each signal and `TOKEN_COUNT`, some passages at a time: first those in the cache, then the rest."""
        caches = {name: SignalCache(self._key(name)) for name in [TOKEN_COUNT, *self.classes]}
        lacking = {name: set(inputs) for name in caches}
        for name, cache in caches.items():
            for found in cache.read(inputs):
                lacking[name].difference_update(found)
                yield name, found

        unread = set.union(*lacking.values())
        questions = {content: question for content, question in inputs.items() if content in unread}
        words = sum(len(question.passage.spans) for question in questions.values())
        if words:
            twin = " with random weights" * self.random_weights
            log.info("Reading %s words with %s%s.", f"{words:,}", self.source, twin)
        with tqdm(total=words, unit=" words", delay=2, leave=False, disable=None) as progress:
            for shard in _shards(questions):
                names = [name for name in caches if not lacking[name].isdisjoint(shard)]
                computed = self._compute(list(shard.values()), names, progress.update)
                bounds = np.cumsum([len(question.passage.spans) for question in shard.values()])
                for name in names:
                    found = dict(zip(shard, np.split(computed[name], bounds[:-1]), strict=True))
                    caches[name].add(found)
                    yield name, found

    def _compute(
        self, questions: list[Question], names: list[str], advance: Callable[[int], object]
    ) -> dict[str, NDArray]:
        windows = Windows.over(self._dataset(questions), self.overlap, self.pretrained.causal)
        with if_out_of_memory("Close other programs that use it, or set a smaller max_length."):
            signals = {name: signal for name, signal in self._signals.items() if name in names}
            return signals_by_word(self._model, signals, windows, advance)

    def _dataset(self, questions: list[Question]) -> Dataset:
        """A model that was trained for no task takes questions in their own format."""
        task = None
        if Need.ANSWER not in self._offered:
            task = "choice" if questions[0].options else "span"
        input_format = self.pretrained.input_format(self.config, task)
        inputs = Inputs.build(questions, input_format)
        for repair, count in input_format.repairs.items():
            if repair.startswith("questions cut"):  # The others are about passages, which windows mend.
                log.info("%s %s", f"{count:,}", repair)
        keys = np.zeros(len(questions), np.uint64)
        return Dataset(input_format, inputs, np.arange(len(questions)), keys, questions)

    def _key(self, name: str) -> list[object]:
        is_own = name in self.classes and name not in SIGNALS
        code = own_checksum(name, "signals") if is_own else None
        seed = self.seed if self.random_weights else None
        return [name, code, self._weights, seed, str(self.dtype), self.config.max_length, self.overlap]

    @cached_property
    def _weights(self) -> str:
        return self.pretrained.files.content

    @cached_property
    def _offered(self) -> Need:
        return offered_by(self.pretrained)

    @cached_property
    def _signals(self) -> dict[str, Signal]:
        return {name: signal(self._model) for name, signal in self.classes.items()}

    @cached_property
    def _model(self) -> SignalModel:
        task, device = None, hardware.choose_device()
        if device.type == "cpu":
            hardware.tune_cpu_memory()
        if Need.NEXT_TOKEN not in self._offered:
            name = self.pretrained.files.name
            task = load_reader(name, random_weights=self.random_weights, seed=self.seed).module
        return SignalModel(self.pretrained, task, device, self.dtype, self.random_weights, self.seed)


def _shards(inputs: Mapping[str, Question]) -> Iterator[dict[str, Question]]:
    """About `SHARD_WORDS` words each. Questions with options have another input format, so they go apart."""
    for has_options in (False, True):
        shard, words = {}, 0
        for content, question in inputs.items():
            if bool(question.options) == has_options:
                shard[content] = question
                words += len(question.passage.spans)
            if words >= SHARD_WORDS:
                yield shard
                shard, words = {}, 0
        if shard:
            yield shard
