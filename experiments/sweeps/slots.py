"""How many jobs run side by side on this machine, and what each one gets."""

import os
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import psutil
import torch
import transformers

from configs.schema.train import TrainConfig
from lightning_modules import hardware
from lightning_modules.model_files import ModelFiles
from lightning_modules.pretrained import Pretrained

MOST_JOBS_PER_GPU = 8
"""More would only wait for each other."""
BYTES_PER_PROCESS = 1.5e9
"""Beside its model, on the host and on a GPU alike: libraries, data and the scoring's tensors."""
INPUTS_PER_QUESTION = {"choice": 4, "span": 2}
"""Options, or windows."""


class Slot(NamedTuple):
    """Equal slots share their devices."""

    threads: int
    variables: dict[str, str]

    @property
    def environment(self) -> dict[str, str]:
        return self.variables | {"OMP_NUM_THREADS": str(self.threads)}


class Footprint(NamedTuple):
    """What a job's memory grows with."""

    weights: int
    units_per_token: int
    tokens: int
    """In its largest step."""

    def bytes(self, on_gpu: bool) -> float:
        tokens = self.tokens if on_gpu else min(self.tokens, hardware.CPU_TOKENS)
        activations = tokens * self.units_per_token * max(hardware.BYTES_PER_UNIT.values())
        return BYTES_PER_PROCESS + self.weights * hardware.BYTES_PER_WEIGHT + activations


def footprint_of(config: TrainConfig, files: ModelFiles) -> Footprint:
    inputs = config.batch_size * INPUTS_PER_QUESTION.get(config.data.task, 1)
    return Footprint(*_model_size(files), inputs * config.max_length)


@cache
def _model_size(files: ModelFiles) -> tuple[int, int]:
    """Building the model and its tokenizer also imports their code, which the jobs then inherit."""
    pretrained = Pretrained(files)
    architecture, _ = pretrained.architecture, pretrained.tokenizer
    with torch.device("meta"):
        model = getattr(transformers, pretrained.model_type.auto_class).from_config(architecture)
    return model.num_parameters(), architecture.num_hidden_layers * architecture.hidden_size


def slots_for(configs: Sequence[TrainConfig], footprints: Sequence[Footprint]) -> list[Slot]:
    """One for each job that may run at a time.

    They follow from the whole sweep and the machine's size, not from what is finished or free just now. So a
    job gets the same threads, and with them the same rounding, whichever jobs run beside it.
    """
    asked, cores, memory = (
        configs[0].sweep.jobs_per_gpu,
        torch.get_num_threads(),
        psutil.virtual_memory().total,
    )
    gpus = _visible_gpus() if configs[0].trainer.accelerator != "cpu" else []
    devices = {config.trainer.devices for config in configs}
    processes = max(int(count) if count.isdigit() else len(gpus) or 1 for count in devices)
    largest = processes * max(
        [each.bytes(on_gpu=bool(gpus)) for each in footprints], default=BYTES_PER_PROCESS
    )
    if not gpus:
        count = asked or _at_least_one(cores / processes, 0.8 * memory / largest, len(configs))
        return [Slot(_at_least_one(cores / count / processes), {})] * count

    each = min(processes, len(gpus))
    groups = [",".join(gpus[first : first + each]) for first in range(0, len(gpus) - each + 1, each)]
    sharing = asked or _at_least_one(
        MOST_JOBS_PER_GPU if processes == 1 else 1,  # NCCL can hang on a GPU that is shared.
        cores / len(gpus),
        0.8 * memory / len(gpus) / (2 * BYTES_PER_PROCESS),
        0.8 * torch.cuda.get_device_properties(0).total_memory / largest,
    )
    # Jobs that were found to fit take their steps whole, as they would alone.
    shared = {"GAZETUNE_JOBS_PER_GPU": str(asked)} if asked else {}
    threads = _at_least_one(cores / len(gpus) / sharing)
    return [Slot(threads, shared | {"CUDA_VISIBLE_DEVICES": group}) for group in groups] * sharing


def _visible_gpus() -> list[str]:
    count = torch.cuda.device_count()
    return os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count)))).split(",")[:count]


def _at_least_one(*limits: float) -> int:
    return max(1, int(min(limits)))
