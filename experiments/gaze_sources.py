"""The gaze source that a config names."""

from configs.schema.train import TrainConfig
from datamodules.gaze.source import GazeSource
from lightning_modules.predictors.ensemble import GazePredictor


def gaze_source(config: TrainConfig) -> GazeSource:
    predictor = GazePredictor(config.gaze.checkpoint, config.gaze.weights)
    return GazeSource(config.gaze, predictor, config.mask, config.seed, config.data.language)
