"""The networks that `analyze.py regress` runs: named models, random-weights twins and heat maps."""

import logging
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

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
        if _needs_twins(study, config):
            model = replace(model, twin=_twin(name, source, study.questions, config.seed, config.max_length))
        models.append(model)
    return models


def runs_with_twins(
    runs: Sequence[Model], folders: dict[str, Path], study: Study, config: RegressConfig
) -> list[Model]:
    """Runs that started from one model, and read the same input, share a twin."""
    if not _needs_twins(study, config):
        return list(runs)
    ids, twins, models = {question.id for question in study.questions}, {}, []
    for model in runs:
        folder = folders[model.name]
        questions = tuple(question for question in model.probe.questions if question.id in ids)
        if (key := (_reading_settings(folder), questions)) not in twins and (source := _source(folder)):
            twins[key] = _twin(model.name, source[0], questions, config.seed, source[1])
        if key not in twins:
            study.notes.append(f"{model.name} holds snapshots but no model, so has no random-weights twin.")
        models.append(replace(model, twin=twins.get(key)))
    return models


def run_heat_maps(runs: dict[str, Path], study: Study, config: RegressConfig) -> FigureRecipe:
    """The first masked run against an unmasked run of the same model, or else against itself unmasked."""
    stored = {
        name: ModelFiles.find(str(run)).stored_config() for name, run in runs.items() if _has_weights(run)
    }
    biased = {name: bool(own and own.mask.biases) for name, own in stored.items()}
    if (name := next(filter(biased.get, biased), None)) is None:
        return no_heat_maps(
            "they need a finished run that was trained with a gaze mask, given as run=FOLDER."
        )
    chosen = [question for question in study.questions if question.id in config.passages[:1]]
    question = min(chosen or study.questions, key=lambda question: len(question.passage.text))
    reader = _load(str(runs[name]))
    try:
        tokens, masked = reader.attention_maps(question, biased=True)
    except InputError as error:
        return no_heat_maps(f"{name} could not apply its mask to {question.id}. {error}")
    for rival in (other for other in biased if not biased[other]):
        rival_tokens, unmasked = _load(str(runs[rival])).attention_maps(question, biased=False)
        if rival_tokens == tokens and unmasked.shape == masked.shape:
            break
    else:
        rival, unmasked = "the same weights with the mask off", reader.attention_maps(question, False)[1]
    caption = f"Every token's attention on {question.id}. Masked is {name}; unmasked is {rival}."
    return heat_maps(tokens, unmasked, masked, caption, config.heat_layers, config.heat_heads)


def _needs_twins(study: Study, config: RegressConfig) -> bool:
    return config.random_weights and bool(study.conditions)


def _twin(name: str, source: str, questions: Sequence[Question], seed: int, max_length: int | None) -> Model:
    reader = _load(source, random_weights=True, seed=seed, max_length=max_length)
    return _read(f"{name} with random weights", reader, questions)


def _has_weights(run: Path) -> bool:
    return (run / "model").is_dir()


def _source(run: Path) -> tuple[str, int | None] | None:
    """The model and length limit. An unfinished or unfitted run only records its model's name."""
    if _has_weights(run):
        return str(run), None
    if not (path := run / "config.yaml").exists():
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


def _split_step(source: str) -> tuple[str, int | None]:
    match = re.fullmatch(r"(.+)@(\d+)", source)
    return (match[1], int(match[2])) if match and not Path(source).exists() else (source, None)


def _load(source: str, **options: Any) -> LoadedModel:
    from experiments.reader import load_reader

    return load_reader(source, **options)


def _read(name: str, reader: LoadedModel, questions: Sequence[Question], step: int = 0) -> Model:
    logger.info("Reading %d passages with %s.", len(questions), name)
    return Model.from_attention(name, *reader.attention(questions), step)
