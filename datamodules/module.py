"""The DataModule of every task and data set."""

from collections.abc import Sequence
from dataclasses import dataclass

import lightning as L

from configs.schema.train import TrainConfig
from datamodules.dataset import Dataset
from datamodules.loaders import EvaluationRounds, Share, Stage, TrainingSteps


@dataclass(eq=False)
class ReadingData(L.LightningDataModule):
    stages: Sequence[Stage]
    validation: Dataset
    config: TrainConfig
    training_tokens: int
    """How many tokens one process takes at once."""
    evaluation_tokens: int

    def __post_init__(self) -> None:
        super().__init__()

    def share(self, tokens: int) -> Share:
        return (
            Share(tokens, self.trainer.global_rank, self.trainer.world_size)
            if self.trainer
            else Share(tokens)
        )

    def train_dataloader(self) -> TrainingSteps:
        config, share = self.config, self.share(self.training_tokens)
        return TrainingSteps(
            self.stages, config.batch_size, config.seed, share, config.trainer.accumulate_grad_batches
        )

    def val_dataloader(self) -> EvaluationRounds:
        return EvaluationRounds(self.validation, self.share(self.evaluation_tokens))
