"""Whether a run's steps are graphed, and whether they are compiled."""

import torch

from configs.errors import InputError
from configs.schema.train import TrainConfig
from datamodules.batching.loaders import TrainingSteps

STEPS_TO_REPAY_GRAPHS = 50
TOKENS_TO_REPAY_COMPILING = 200_000_000


def wants_graphs(config: TrainConfig, steps: TrainingSteps, device: torch.device, dtype: torch.dtype) -> bool:
    asked = config.trainer.cuda_graphs
    if asked is None:
        # A user's hook may count its calls or draw from NumPy, and a replay would silently skip that.
        worthwhile = len(steps) >= STEPS_TO_REPAY_GRAPHS and not config.mask._target_
        return worthwhile and _obstacle(config, steps, device, dtype) is None
    obstacle = _obstacle(config, steps, device, dtype) if asked else None
    if obstacle:
        raise InputError(f"trainer.cuda_graphs=true, but {obstacle}. Leave the key out.")
    return asked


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
