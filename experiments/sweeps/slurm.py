"""Submitting a sweep's jobs to SLURM."""

import os
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec

from configs.errors import InputError
from configs.schema.train import TrainConfig
from experiments.sweeps.grid import Job
from experiments.terminal.console import console, print_table


def submit(jobs: Sequence[Job], config: TrainConfig) -> None:
    """One SLURM job array, with a task for each device, as Lightning expects."""
    if not find_spec("submitit"):
        raise InputError("sweep.launcher=slurm needs submitit: pip install 'gazetune[slurm]'.")
    import submitit

    trainers = [job.config.trainer for job in jobs]
    if len({(each.devices, each.num_nodes) for each in trainers}) > 1 or not config.trainer.devices.isdigit():
        raise InputError(
            "On SLURM, give trainer.devices and trainer.num_nodes as one number each for all jobs."
        )
    devices, logs = int(config.trainer.devices), jobs[0].folder.path.parent / "slurm"
    gpus = {} if config.trainer.accelerator == "cpu" else {"gpus_per_node": devices}
    parameters = {
        "name": "gazetune",
        "nodes": config.trainer.num_nodes,
        "tasks_per_node": devices,
        "timeout_min": 1440,
    }
    try:
        executor = submitit.AutoExecutor(logs, cluster="slurm")
        executor.update_parameters(**parameters | gpus | config.sweep.slurm)
        # The run takes the place of submitit's process, which would end it on the time limit's signal.
        submitted = executor.submit_array([partial(os.execv, job.command[0], job.command) for job in jobs])
    except (RuntimeError, NameError, AssertionError) as error:
        raise InputError(f"SLURM did not take the jobs: {error}") from error
    print_table(
        ("Job", "SLURM id"), ((job.label, each.job_id) for job, each in zip(jobs, submitted, strict=True))
    )
    console.print(
        f"Their output goes to {logs}. Repeat the command afterwards for the summary.", soft_wrap=True
    )
