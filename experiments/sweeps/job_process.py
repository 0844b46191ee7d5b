"""The process of one local job, and what the sweep loads once for all of them."""

import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import torch

from callbacks.stop_signals import STOP_SIGNALS
from configs.errors import InputError
from configs.schema.train import TrainConfig
from experiments.sweeps.grid import Job
from experiments.sweeps.slots import Footprint, Slot, footprint_of
from experiments.terminal.console import quieten_libraries, short_errors
from experiments.training import train
from lightning_modules.hardware import is_out_of_memory

OUT_OF_MEMORY = 137
"""An exit code."""


def preload(jobs: Sequence[Job]) -> list[Footprint]:
    """Import what the jobs will use, and return the memory that each one needs."""
    import_module("experiments.runs.fitting")
    if any(job.config.logger.name == "wandb" for job in jobs):
        import_module("wandb")
    quieten_libraries()
    footprints = []
    for job in jobs:
        with suppress(InputError):  # The job will report it, and must not stop the others.
            footprints.append(footprint_of(job.config, job.folder.plan.model))
    return footprints


def carry_out(config: TrainConfig, command: list[str], slot: Slot, output: Path | None) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.open("a") as file:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(file.fileno(), stream.fileno())
    os.environ.update(slot.environment)
    if config.trainer.devices != "1":  # Lightning starts the other processes by repeating the command.
        os.execv(command[0], command)
    torch.set_num_threads(slot.threads)
    with short_errors():
        try:
            train(config)
        except InputError as error:
            if error.__cause__ and is_out_of_memory(error.__cause__):
                print(f"Error: {error}", file=sys.stderr)
                sys.exit(OUT_OF_MEMORY)
            raise
