"""The networks that `analyze.py regress` runs: named models, random-weights twins and heat maps."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from analysis.regression.heat_maps import heat_maps, no_heat_maps
from analysis.regression.models import Model
from analysis.regression.plates import Plate
from analysis.regression.study import Study
from configs.errors import InputError
from configs.schema.regress import RegressConfig
from datamodules.corpora.questions import Question

if TYPE_CHECKING:
    from experiments.reader import Reader

logger = logging.getLogger(__name__)


def short_names(sources: Sequence[str]) -> list[str]:
    """The last part of each path or hub id, or the whole where two would be alike."""
    ends = [Path(source).expanduser().absolute().name for source in sources]
    return [end if ends.count(end) == 1 else source for end, source in zip(ends, sources, strict=True)]


def named_models(study: Study, config: RegressConfig, names: Sequence[str]) -> list[Model]:
    """Every model is loaded before any reads, so that a wrong name costs no time."""
    places = list(map(_split_step, config.model))
    readers = [_load(source, step=step, max_length=config.max_length) for source, step in places]
    models = []
    for name, (source, step) in zip(names, places, strict=True):
        model = _read(name, readers.pop(0), study.questions, step or 0)
        models.append(_with_twin(model, source, study, config, config.max_length))
    return models


def run_with_twin(model: Model, run: Path, study: Study, config: RegressConfig) -> Model:
    """A run that is unfinished or was not fitted has saved no model, but records which one it took."""
    if _has_weights(run):
        return _with_twin(model, str(run), study, config)
    if (run / "config.yaml").exists():
        settings = yaml.safe_load((run / "config.yaml").read_bytes())
        return _with_twin(model, settings["model"]["name"], study, config, settings["max_length"])
    if study.conditions:
        study.notes.append(f"{model.name} holds snapshots but no model, so it has no random-weights twin.")
    return model


def _with_twin(
    model: Model, source: str, study: Study, config: RegressConfig, max_length: int | None = None
) -> Model:
    if not (config.random_weights and study.conditions):
        return model
    ids = {question.id for question in study.questions}
    questions = [question for question in model.probe.questions if question.id in ids]
    reader = _load(source, random_weights=True, seed=config.seed, max_length=max_length)
    return replace(model, twin=_read(f"{model.name} with random weights", reader, questions))


def _has_weights(run: Path) -> bool:
    return (run / "model").is_dir()


def run_heat_maps(runs: dict[str, Path], study: Study, config: RegressConfig) -> Plate:
    """The first masked run against an unmasked run of the same model, or else against itself unmasked."""
    readers = {name: _load(str(run)) for name, run in runs.items() if _has_weights(run)}
    name = next((name for name, reader in readers.items() if reader.biased), None)
    if name is None:
        return no_heat_maps(
            "they need a finished run that was trained with a gaze mask, given as run=FOLDER."
        )
    chosen = [question for question in study.questions if question.id in config.passages[:1]]
    question = min(chosen or study.questions, key=lambda question: len(question.passage.text))
    try:
        tokens, masked = readers[name].attention_maps(question, biased=True)
    except InputError as error:
        return no_heat_maps(f"{name} could not apply its mask to {question.id}. {error}")
    rivals = {other: reader for other, reader in readers.items() if not reader.biased}
    for rival, reader in (rivals | {"the same weights with the mask off": readers[name]}).items():
        rival_tokens, unmasked = reader.attention_maps(question, biased=False)
        if rival_tokens == tokens and unmasked.shape == masked.shape:
            caption = f"Every token's attention on {question.id}. Masked is {name}; unmasked is {rival}."
            break
    return heat_maps(tokens, unmasked, masked, caption, config.heat_layers, config.heat_heads)


def _split_step(source: str) -> tuple[str, int | None]:
    match = re.fullmatch(r"(.+)@(\d+)", source)
    return (match[1], int(match[2])) if match and not Path(source).exists() else (source, None)


def _load(source: str, **options: Any) -> "Reader":
    from experiments.reader import load_reader

    return load_reader(source, **options)


def _read(name: str, reader: "Reader", questions: Sequence[Question], step: int = 0) -> Model:
    logger.info("Reading %d passages with %s.", len(questions), name)
    return Model.from_attention(name, *reader.attention(questions), step)
