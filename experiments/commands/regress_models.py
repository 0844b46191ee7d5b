"""The networks that `analyze.py regress` runs: named models, random-weights twins and heat maps.

torch is imported only once a network is needed: a run's snapshots and a corpus's own columns need none.
"""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from analysis.regression.inputs.own_columns import offer
from analysis.regression.models import Model
from analysis.regression.reporting.catalogue import FigureRecipe
from analysis.regression.reporting.heat_maps import heat_maps, no_heat_maps
from analysis.regression.study import Study
from configs.errors import InputError
from configs.schema.regress import RegressConfig
from datamodules.corpora.questions import Question
from datamodules.stored.runs import RECORD, read_record
from lightning_modules.model_files import ModelFiles

if TYPE_CHECKING:
    from experiments.reader import LoadedModel

CLS = "cls"


def short_names(sources: Sequence[str]) -> list[str]:
    """The last part of each path or hub id, or the whole where two would be alike."""
    ends = [Path(source).expanduser().absolute().name for source in sources]
    return [end if ends.count(end) == 1 else source for end, source in zip(ends, sources, strict=True)]


def split_step(source: str) -> tuple[str, int | None]:
    """RUN@STEP as the run and the step."""
    match = re.fullmatch(r"(.+)@(\d+)", source)
    return (match[1], int(match[2])) if match and not Path(source).exists() else (source, None)


class ModelSources:
    """Gives a study's models the signals that the config names, and their twins."""

    def __init__(self, study: Study, config: RegressConfig) -> None:
        self.study, self.config = study, config
        self.signals = _model_signals(study, config)
        self.beyond_snapshots = [name for name in self.signals if name != CLS]
        self.needs_twins = config.random_weights and bool(study.conditions)
        self._twins: dict[Hashable, Model] = {}

    def check(self, runs: dict[str, Path]) -> None:
        """Refuse a wrong name, or a signal that a model cannot give, without loading any weights."""
        for source, step in map(split_step, self.config.model):
            self._check(source, self.signals, step=step, max_length=self.config.max_length)
        if self.config.surprisal:
            if "surprisal" in self.study.feature_sets:
                raise InputError("surprisal= and the corpus's column surprisal share a name. Leave one out.")
            self._check(self.config.surprisal, ["surprisal"])
        for name, run in runs.items() if self.beyond_snapshots else ():
            if not _has_weights(run):
                raise InputError(
                    f"The snapshots of {name} hold only cls, and {self.beyond_snapshots[0]} needs its final "
                    "weights, which it lacks. Finish the run, or set signals=[cls]."
                )
            self._check(str(run), self.beyond_snapshots)

    def add_surprisal(self) -> None:
        """That of `surprisal=`, if the config names one."""
        source = self.config.surprisal
        if source:
            alone = [Question(question.id, question.passage) for question in self.study.questions]
            model = self._read(source, source, alone, ["surprisal"])
            self.study.add_surprisal(model.signals["surprisal"], source)

    def named(self, name: str, source: str) -> Model:
        """One of `model=`."""
        source, step = split_step(source)
        reading = source, self.study.questions, self.signals
        model = self._read(name, *reading, step=step, max_length=self.config.max_length)
        if not self.needs_twins:
            return model
        return replace(model, twin=self._twin(name, *reading, max_length=self.config.max_length))

    def completed(self, model: Model, run: Path) -> Model:
        """One of `run=`. Its snapshots give cls, and its final weights any other signal."""
        ids = {question.id for question in self.study.questions}
        questions = tuple(question for question in model.probe.questions if question.id in ids)
        if CLS not in self.signals:
            model = replace(model, at=None, steps=model.steps[-1:])
        if self.beyond_snapshots:
            final = self._read(model.name, str(run), questions, self.beyond_snapshots)
            model = model.with_signals(final.probe, final.signals)
        if not self.needs_twins:
            return model

        # Runs that started from one model, and read the same input, share a twin.
        key = _reading_settings(run), questions
        source = None if key in self._twins else _source(run)
        if source:
            self._twins[key] = self._twin(model.name, source[0], questions, self.signals, source[1])
        if key not in self._twins:
            self.study.notes.append(f"{model.name} holds snapshots but no model, so it has no twin.")
        return replace(model, twin=self._twins.get(key))

    def _check(self, source: str, signals: Sequence[str], **options: Any) -> None:
        from experiments.word_signals import check_signals

        check_signals(source, signals, questions=self.study.questions, **options)

    def _twin(
        self,
        name: str,
        source: str,
        questions: Sequence[Question],
        signals: Sequence[str],
        max_length: int | None,
    ) -> Model:
        options = {"random_weights": True, "seed": self.config.seed, "max_length": max_length}
        return self._read(f"the twin of {name}", source, questions, signals, **options)

    def _read(
        self, name: str, source: str, questions: Sequence[Question], signals: Sequence[str], **options: Any
    ) -> Model:
        from experiments.word_signals import word_signals

        probe, values = word_signals(source, questions, signals, precision=self.config.precision, **options)
        in_order = {signal: values[signal] for signal in signals}
        return Model.from_signals(name, probe, in_order, options.get("step") or 0)


def run_heat_maps(runs: dict[str, Path], study: Study, config: RegressConfig) -> FigureRecipe:
    """The first masked run against an unmasked run of the same model, or else against itself unmasked."""
    finished = [name for name, run in runs.items() if _has_weights(run)]
    masked_runs = [name for name in finished if _is_masked(runs[name])]
    if not masked_runs:
        return no_heat_maps(
            "they need a finished run that was trained with a gaze mask, given as run=FOLDER."
        )
    name, wanted = masked_runs[0], study.ids_for(config.passages[0]) if config.passages else []
    chosen = [question for question in study.questions if question.id in wanted] or study.questions
    question = min(chosen, key=lambda question: (len(question.passage.text), question.id))
    model = _load(runs[name])
    try:
        tokens, masked = model.attention_maps(question, biased=True)
    except InputError as error:
        return no_heat_maps(f"{name} could not apply its mask to {question.id}. {error}")
    for rival in (other for other in finished if other not in masked_runs):
        rival_tokens, unmasked = _load(runs[rival]).attention_maps(question, biased=False)
        if rival_tokens == tokens and unmasked.shape == masked.shape:
            break
    else:
        rival, unmasked = "the same weights with the mask off", model.attention_maps(question, False)[1]
    caption = f"Every token's attention on {question.id}. Masked is {name}; unmasked is {rival}."
    return heat_maps(tokens, unmasked, masked, caption, config.heat_layers, config.heat_heads)


def _model_signals(study: Study, config: RegressConfig) -> list[str]:
    """Those of `signals=` that a model gives. One that is also a column of the corpus is taken from both."""
    has_models, signals = bool(config.run or config.model), []
    for name in config.signals:
        if has_models and _is_signal(name):
            signals.append(name)
        elif name not in study.own_columns:
            remedy = "Check its spelling" if has_models else "For a model's signal, give model=NAME"
            kinds = "neither a signal nor a column" if has_models else "no column"
            raise InputError(
                f"signals= names {name}, which is {kinds} of the corpus. {remedy}. {offer(study.own_columns)}"
            )
    if has_models and not signals:
        raise InputError("signals= names nothing that a model gives. Add one, such as cls, or name no model.")
    return signals


def _is_signal(name: str) -> bool:
    if name == CLS:
        return True
    from experiments.word_signals import is_signal

    return is_signal(name)


def _is_masked(run: Path) -> bool:
    config = ModelFiles.find(str(run)).stored_config()
    return bool(config and config.mask.biases)


def _has_weights(run: Path) -> bool:
    return (run / "model").is_dir()


def _source(run: Path) -> tuple[str, int | None] | None:
    """The model and length limit. An unfinished or unfitted run only records its model's name."""
    if _has_weights(run):
        return str(run), None
    path = run / "config.yaml"
    if not path.exists():
        return None
    try:
        settings = yaml.safe_load(path.read_bytes())
        return settings["model"]["name"], settings["max_length"]
    except (yaml.YAMLError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged. Restore it, or set random_weights=false.") from error


def _reading_settings(run: Path) -> Hashable:
    """What decides a twin's attention; for a folder without a record, the folder itself."""
    if not (run / RECORD).exists():
        return run
    settings = read_record(run / RECORD)["settings"]
    return tuple(
        settings.get(key, run) for key in ("model.content", "data.task", "data.overlap", "max_length")
    )


def _load(run: Path) -> LoadedModel:
    from experiments.reader import load_reader

    return load_reader(run)
