"""The gaze predictor that a config names. It needs no torch until a trained network predicts."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from configs.errors import InputError
from configs.schema.train import TrainConfig
from datamodules.corpora.language.detection import why_not_in
from datamodules.files.storage import digest
from lightning_modules.model_files import ModelFiles
from lightning_modules.predictors.lexical.predictor import LexicalPredictor


class GazePredictor:
    """The mean of some trained predictors, or without any the lexical one."""

    def __init__(self, checkpoints: Sequence[str] = (), weights: str | None = None) -> None:
        self.lexical = LexicalPredictor(weights)
        self.models = list(map(_trained_predictor, checkpoints))
        contents = [files.content for files, _ in self.models]
        self.checksum = digest(contents) if contents else self.lexical.checksum
        units = {str(config.gaze.unit) for _, config in self.models} or {"cmcl"}
        if len(units) > 1:
            raise InputError(f"Predictors in different units cannot be averaged: {', '.join(sorted(units))}.")
        self.unit = units.pop()
        self.languages = sorted({language_of(config) for _, config in self.models}) or ["en"]

    def predict(self, texts: Sequence[Sequence[str]]) -> NDArray[np.float32]:
        """[all words, 5]: the CMCL measures of the texts' words, end to end."""
        for language in self.languages:
            why = why_not_in(language, texts)
            if why:
                known = "English" if language == "en" else f"the language '{language}'"
                raise InputError(
                    f"Gaze prediction: {why}, and this predictor knows only {known} with spaces between its "
                    "words. Use eye-tracking data instead: gaze=measured gaze.path=FILE."
                )
        if not self.models:
            return self.lexical.predict(texts)
        from lightning_modules.predictors.trained import predict_gaze

        # Each network is loaded for the call, so that none holds on to a GPU's memory during training.
        return np.mean([predict_gaze(files, config, texts) for files, config in self.models], axis=0)


def language_of(config: TrainConfig) -> str:
    """The language that the predictor trained with this config knows, without a region as in en-GB."""
    return "en" if config.predictor.lexical else re.split("[-_]", config.data.language.lower())[0]


def _trained_predictor(checkpoint: str) -> tuple[ModelFiles, TrainConfig]:
    if Path(checkpoint).expanduser().is_dir():
        files = ModelFiles.find(checkpoint)
        config = files.stored_config()
        if config is not None and config.data.predicts_gaze:
            return files, config
    raise InputError(f"{checkpoint} is not the run folder of a gaze predictor. Train one with data=cmcl.")
