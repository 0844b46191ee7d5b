"""The gaze predictor and the gaze source that a config names."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from configs.errors import InputError
from configs.schema.train import GazeConfig, Task, TrainConfig
from datamodules.corpora.language.detection import why_not_in
from datamodules.files.storage import digest
from datamodules.gaze.source import GazeSource
from lightning_modules.model_files import LEXICAL_WEIGHTS, ModelFiles
from lightning_modules.predictors.lexical.predictor import SHIPPED_WEIGHTS, LexicalPredictor

if TYPE_CHECKING:
    from datamodules.batching.sentences import Features
    from experiments.reader import LoadedModel


class GazePredictor:
    """The mean of some trained predictors, or without any the lexical one."""

    def __init__(self, checkpoints: Sequence[str] = (), weights: str | None = None) -> None:
        self.lexical = _lexical(weights)
        self.models = [_predictor_files(checkpoint) for checkpoint in checkpoints]
        self.checksum = (
            digest([model.content for model in self.models]) if self.models else self.lexical.checksum
        )

        configs = [config for model in self.models if (config := model.stored_config())]
        units = {str(config.gaze.unit) for config in configs} or {"cmcl"}
        if len(units) > 1:
            raise InputError(f"Predictors in different units cannot be averaged: {', '.join(sorted(units))}.")
        self.unit = units.pop()
        self.languages = sorted(set(map(language_of, configs))) or ["en"]

    def predict(self, texts: Sequence[Sequence[str]]) -> NDArray[np.float32]:
        """[all words, 5]: the CMCL measures of the texts' words, end to end."""
        for language in self.languages:
            if why := why_not_in(language, texts):
                known = "English" if language == "en" else f"the language '{language}'"
                raise InputError(
                    f"Gaze prediction: {why}, and this predictor knows only {known} with spaces between its "
                    "words. Use eye-tracking data instead: gaze=measured gaze.path=FILE."
                )
        if not self.models:
            return self.lexical.predict(texts)
        return np.mean([reader.gaze(texts) for reader in self._readers], axis=0)

    @cached_property
    def _readers(self) -> list[LoadedModel]:
        from experiments.reader import load_reader

        return [load_reader(model.name) for model in self.models]


def language_of(config: TrainConfig) -> str:
    """The language that the predictor trained with this config knows, without a region as in en-GB."""
    return "en" if config.predictor.lexical else re.split("[-_]", config.data.language.lower())[0]


def lexical_baseline(config: TrainConfig) -> Features | None:
    """The prediction that the predictor trained with this config corrects, if any."""
    return _lexical(config.gaze.weights).predict if config.predictor.lexical else None


def gaze_source(config: TrainConfig) -> GazeSource:
    predictor = GazePredictor(config.gaze.checkpoint, config.gaze.weights)
    return GazeSource(config.gaze, predictor, config.mask, config.seed, config.data.language)


def store_gaze(gaze: GazeConfig, folder: Path) -> GazeConfig:
    """Put the predictors into a model folder, and return the config that finds them there.

    Eye-tracking files stay where they are: they hold participants' data, and models get shared.
    """
    shutil.copyfile(Path(gaze.weights or SHIPPED_WEIGHTS).expanduser(), folder / LEXICAL_WEIGHTS)
    names = [f"gaze-predictor-{index}" for index in range(len(gaze.checkpoint))]
    for checkpoint, name in zip(gaze.checkpoint, names, strict=True):
        shutil.copytree(ModelFiles.find(checkpoint).name, folder / name, copy_function=_link_or_copy)
    paths, text = [_absolute(path) for path in gaze.path], gaze.text and _absolute(gaze.text)
    return replace(gaze, weights=LEXICAL_WEIGHTS, checkpoint=names, path=paths, text=text)


def stored_gaze(gaze: GazeConfig, folder: Path) -> GazeConfig:
    """The inverse of `store_gaze`."""
    checkpoints = [str(folder / name) for name in gaze.checkpoint]
    return replace(gaze, weights=str(folder / LEXICAL_WEIGHTS), checkpoint=checkpoints)


def _lexical(weights: str | None) -> LexicalPredictor:
    return LexicalPredictor(Path(weights).expanduser() if weights else None)


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Another disk, or one that has no hard links.
        shutil.copy2(source, target)


def _predictor_files(checkpoint: str) -> ModelFiles:
    files = ModelFiles.find(checkpoint) if Path(checkpoint).expanduser().is_dir() else None
    if files is None or (config := files.stored_config()) is None or config.data.task != Task.gaze:
        raise InputError(f"{checkpoint} is not the run folder of a gaze predictor. Train one with data=cmcl.")
    return files


def _absolute(path: str) -> str:
    """A corpus may also be given by name."""
    return str(file.resolve()) if (file := Path(path).expanduser()).exists() else path
