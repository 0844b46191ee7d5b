"""What a run must be like for its step to be recorded as a CUDA graph."""

import torch

from configs.errors import InputError
from configs.schema.execution import TrainerConfig
from datamodules.batching.loaders import TrainingSteps


def check_graphable(
    options: TrainerConfig, steps: TrainingSteps, device: torch.device, dtype: torch.dtype
) -> None:
    obstacle = _obstacle(options, steps, device, dtype)
    if obstacle:
        raise InputError(f"trainer.cuda_graphs=true, but {obstacle}. Leave the key out.")


def _obstacle(
    options: TrainerConfig, steps: TrainingSteps, device: torch.device, dtype: torch.dtype
) -> str | None:
    if device.type != "cuda":
        return "the run is not on a GPU"
    if steps.worker.world_size > 1 or options.strategy != "auto":
        return "graphs serve only a single process"
    if dtype == torch.float16:
        return "16-mixed has to skip some steps"
    if any(stage.dataset.shares_passages for stage in steps.stages):
        return "a decoder's options share their passage, which gives no fixed shape"
    if (steps.pieces or 1) > 1 or (steps.pieces is None and steps.sizes()[:, 1].max() > steps.worker.tokens):
        return "a batch is taken in several pieces"
    return None
