"""Predicting gaze with a network that was trained with `data=cmcl`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from configs.schema.train import TrainConfig
from datamodules.batching.sentences import Features, Sentences
from datamodules.corpora.eye_tracking import CMCL_MEASURES
from datamodules.corpora.passages import Passage
from lightning_modules import hardware
from lightning_modules.inference import infer_all
from lightning_modules.model_files import ModelFiles
from lightning_modules.predictors.lexical.predictor import LexicalPredictor
from lightning_modules.pretrained import Pretrained
from lightning_modules.tasks.gaze_prediction import GazeModule


def predict_gaze(
    files: ModelFiles, config: TrainConfig, texts: Sequence[Sequence[str]], precision: str = "auto"
) -> NDArray[np.float32]:
    """[all words, 5]: the CMCL measures of the texts' words, computed on this process's own device."""
    files.check_weights()
    pretrained = Pretrained(files)
    module = pretrained.module(config).to(hardware.choose_device())
    assert isinstance(module, GazeModule)
    module.compute_dtype = hardware.compute_dtype(module.device, precision, module.backbone.model_type)
    unknown = np.full((sum(map(len, texts)), len(CMCL_MEASURES)), np.nan, np.float32)
    passages = [Passage.from_words(str(index), words) for index, words in enumerate(texts)]
    sentences = Sentences.build(passages, unknown, pretrained.input_format(config), lexical_baseline(config))
    return module.word_values(infer_all(module, sentences), sentences)


def lexical_baseline(config: TrainConfig) -> Features | None:
    """The prediction that the predictor trained with this config corrects, if any."""
    return LexicalPredictor(config.gaze.weights).predict if config.predictor.lexical else None
