"""Saving a run's model, with all that it needs to answer new questions."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import safetensors

from configs.schema.train import TrainConfig
from datamodules.files.storage import atomic, write_text
from lightning_modules.model_files import CLUES, LEXICAL_WEIGHTS, ModelFiles, predictor_folder, write_manifest
from lightning_modules.predictors.lexical.predictor import LexicalPredictor
from lightning_modules.pretrained import Pretrained
from lightning_modules.tasks.base import TaskModule


def save_model(
    path: Path, pretrained: Pretrained, module: TaskModule, config: TrainConfig, clues: dict[str, Any]
) -> None:
    """Gaze predictors are copied in. Eye-tracking files are not: they hold participants' data."""
    with atomic(path) as scratch:
        try:
            pretrained.save(module, scratch)
        except safetensors.SafetensorError as error:  # Its way of reporting a full disk.
            raise OSError(str(error)) from error
        shutil.copyfile(LexicalPredictor(config.gaze.weights).path, scratch / LEXICAL_WEIGHTS)
        for index, checkpoint in enumerate(config.gaze.checkpoint):
            _copy_predictor(ModelFiles.find(checkpoint), scratch / predictor_folder(index))
        if clues:
            write_text(scratch / CLUES, json.dumps(clues))
        write_manifest(scratch, config)


def _copy_predictor(files: ModelFiles, target: Path) -> None:
    shutil.copytree(files.name, target, copy_function=_link_or_copy)
    config = files.stored_config()
    assert config is not None
    write_manifest(target, config)  # One of format 1 names the corpora that it learnt from.


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Another disk, or one that has no hard links.
        shutil.copy2(source, target)
