"""The DataModule of every task and data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import lightning as L
import torch

from configs.schema.train import TrainConfig
from datamodules.batching.dataset import Dataset
from datamodules.batching.loaders import EvaluationRounds, Stage, TrainingSteps, Worker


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

    def worker(self, tokens: int) -> Worker:
        return (
            Worker(tokens, self.trainer.global_rank, self.trainer.world_size)
            if self.trainer
            else Worker(tokens)
        )

    def train_dataloader(self) -> TrainingSteps:
        config, worker = self.config, self.worker(self.training_tokens)
        return TrainingSteps(
            self.stages, config.batch_size, config.seed, worker, config.trainer.accumulate_grad_batches
        )

    def val_dataloader(self) -> EvaluationRounds:
        return EvaluationRounds(self.validation, self.worker(self.evaluation_tokens))

    def transfer_batch_to_device(self, batches: Any, device: torch.device, dataloader_idx: int) -> Any:
        """Each batch is moved when its turn comes, or copied into a graph's own tensors."""
        return batches
