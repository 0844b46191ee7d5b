"""The gaze predictor and the gaze source that a config names."""

import os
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
from datamodules.cache import digest
from datamodules.gaze import GazeSource
from lightning_modules.lexical.language import require_english
from lightning_modules.lexical.predictor import SHIPPED_WEIGHTS, LexicalPredictor
from lightning_modules.model_files import LEXICAL_WEIGHTS, ModelFiles

if TYPE_CHECKING:
    from experiments.reader import Reader


class GazePredictor:
    """The mean of some trained predictors, or without any the lexical one."""

    def __init__(self, checkpoints: Sequence[str] = (), weights: str | None = None) -> None:
        self.lexical = LexicalPredictor(Path(weights) if weights else None)
        self.models = [_predictor_files(checkpoint) for checkpoint in checkpoints]
        self.checksum = (
            digest([model.content for model in self.models]) if self.models else self.lexical.checksum
        )

        self._configs = [config for model in self.models if (config := model.stored_config())]
        units = {str(config.gaze.unit) for config in self._configs} or {"cmcl"}
        if len(units) > 1:
            raise InputError(f"Predictors in different units cannot be averaged: {', '.join(sorted(units))}.")
        self.unit = units.pop()

    def predict(self, texts: Sequence[Sequence[str]]) -> NDArray[np.float32]:
        """[all words, 5]: the CMCL measures of the texts' words, end to end."""
        if not self.models or any(c.predictor.lexical or c.data.language == "en" for c in self._configs):
            require_english(texts, "Gaze prediction")
        if not self.models:
            return self.lexical.predict(texts)
        return np.mean([reader.gaze(texts) for reader in self._readers], axis=0)

    @cached_property
    def _readers(self) -> list["Reader"]:
        from experiments.reader import load_reader

        return [load_reader(model.name) for model in self.models]


def gaze_source(config: TrainConfig) -> GazeSource:
    predictor = GazePredictor(config.gaze.checkpoint, config.gaze.weights)
    return GazeSource(config.gaze, predictor, config.mask, config.seed, config.data.language)


def store_gaze(gaze: GazeConfig, folder: Path) -> GazeConfig:
    """Put the predictors into a model folder, and return the config that finds them there.

    Eye-tracking files stay where they are: they hold participants' data, and models get shared.
    """
    shutil.copyfile(gaze.weights or SHIPPED_WEIGHTS, folder / LEXICAL_WEIGHTS)
    names = [f"gaze-predictor-{index}" for index in range(len(gaze.checkpoint))]
    for checkpoint, name in zip(gaze.checkpoint, names, strict=True):
        source = Path(ModelFiles.find(checkpoint).name)
        same_disk = source.stat().st_dev == folder.stat().st_dev
        shutil.copytree(source, folder / name, copy_function=os.link if same_disk else shutil.copy2)
    return replace(
        gaze, weights=LEXICAL_WEIGHTS, checkpoint=names, path=[_absolute(path) for path in gaze.path]
    )


def stored_gaze(gaze: GazeConfig, folder: Path) -> GazeConfig:
    """The inverse of `store_gaze`."""
    checkpoints = [str(folder / name) for name in gaze.checkpoint]
    return replace(gaze, weights=str(folder / LEXICAL_WEIGHTS), checkpoint=checkpoints)


def _predictor_files(checkpoint: str) -> ModelFiles:
    files = ModelFiles.find(checkpoint) if Path(checkpoint).is_dir() else None
    if files is None or (config := files.stored_config()) is None or config.data.task != Task.gaze:
        raise InputError(f"{checkpoint} is not the run folder of a gaze predictor. Train one with data=cmcl.")
    return files


def _absolute(path: str) -> str:
    """A corpus may also be given by name."""
    return str(Path(path).resolve()) if Path(path).exists() else path
