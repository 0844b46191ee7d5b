"""Whether a run's steps are graphed, and whether they are compiled."""

import torch

from configs.errors import InputError
from configs.schema.train import TrainConfig
from datamodules.batching.loaders import TrainingSteps


def wants_graphs(config: TrainConfig, steps: TrainingSteps, device: torch.device, dtype: torch.dtype) -> bool:
    obstacle = _obstacle(config, steps, device, dtype) if config.trainer.cuda_graphs else None
    if obstacle:
        raise InputError(f"trainer.cuda_graphs=true, but {obstacle}. Leave the key out.")
    return bool(config.trainer.cuda_graphs)


def wants_compiler(config: TrainConfig, steps: TrainingSteps, device: torch.device) -> bool:
    return bool(config.trainer.compile)


def _obstacle(
    config: TrainConfig, steps: TrainingSteps, device: torch.device, dtype: torch.dtype
) -> str | None:
    if device.type != "cuda":
        return "the run is not on a GPU"
    if steps.worker.world_size > 1 or config.trainer.strategy != "auto":
        return "graphs serve only a single process"
    if dtype == torch.float16:
        return "16-mixed has to skip some steps"
    if any(stage.dataset.shares_passages for stage in steps.stages):
        return "a decoder's options share their passage, which gives no fixed shape"
    if (steps.pieces or 1) > 1 or (steps.pieces is None and steps.sizes()[:, 1].max() > steps.worker.tokens):
        return "a batch is taken in several pieces"
    return None
