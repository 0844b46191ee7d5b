"""`train.py -m`: each job in a process of its own, here or on SLURM."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Sequence
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path

from configs.errors import InputError
from configs.schema.execution import Launcher
from configs.schema.train import TrainConfig
from experiments.console import console, print_table
from experiments.grid import Job, expand

log = logging.getLogger(__name__)

HEADLINES = "exact_match", "f1", "accuracy", "mae"


def sweep(arguments: Sequence[str]) -> None:
    jobs = expand(arguments)
    waiting = [job for job in jobs if job.folder.metrics is None]
    log.info("%d jobs, of which %d are already finished.", len(jobs), len(jobs) - len(waiting))
    config = jobs[0].folder.plan.config
    if waiting and config.sweep.launcher == Launcher.slurm:
        _submit(waiting, config)
        return
    stop, endings = _run_here(waiting, config) if waiting else (0, {})
    rows = []
    for job in jobs:
        metrics = job.folder.metrics or {}
        state = (
            ("done" if job in waiting else "skipped") if metrics else endings.get(job.label, "not started")
        )
        scores = ", ".join(f"{name} {metrics[name]:.2f}" for name in HEADLINES if name in metrics)
        rows.append((job.label, state, scores))
    print_table(("Job", "State", "Scores"), rows)
    if any(job.folder.metrics is None for job in jobs):
        console.print("Repeat the command to go on with the unfinished jobs.")
        sys.exit(128 + stop if stop else 1)
    console.print(f"Compare them with: analyze.py compare runs={jobs[0].folder.path.parent}", soft_wrap=True)


def _command(job: Job) -> list[str]:
    return [sys.executable, str(Path(sys.argv[0]).resolve()), *job.arguments]


def _slots(jobs: Sequence[Job], config: TrainConfig) -> list[dict[str, str]]:
    """The environment of each job that may run at one time."""
    import torch

    sharing = config.sweep.jobs_per_gpu
    count = torch.cuda.device_count() if config.trainer.accelerator != "cpu" else 0
    if not count:
        threads = {"OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // sharing))} if sharing > 1 else {}
        return [threads] * sharing
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count)))).split(",")
    wanted = [job.folder.plan.config.trainer.devices for job in jobs]
    each = min(count, max(int(devices) if devices.isdigit() else count for devices in wanted))
    groups = [",".join(gpus[first : first + each]) for first in range(0, count - each + 1, each)]
    return [
        {"CUDA_VISIBLE_DEVICES": group, "GAZETUNE_JOBS_PER_GPU": str(sharing)} for group in groups
    ] * sharing


def _run_here(jobs: Sequence[Job], config: TrainConfig) -> tuple[int, dict[str, str]]:
    """The signal that stopped the sweep or 0, and by label what became of each job that did not finish."""
    waiting, free = deque(jobs), deque(_slots(jobs, config))
    side_by_side = min(len(free), len(jobs)) > 1
    running: dict[subprocess.Popen, tuple[Job, dict[str, str]]] = {}
    stop, endings = 0, {}

    def pass_on(number: int, frame: object) -> None:
        nonlocal stop
        stop = number
        if number == signal.SIGTERM:  # Ctrl-C reaches the jobs by itself.
            for process in running:
                process.terminate()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, pass_on)
    while running or (waiting and not stop):
        if waiting and free and not stop:
            job, slot = waiting.popleft(), free.popleft()
            output = job.folder.path.with_name(f"{job.folder.path.name}.log")
            output.parent.mkdir(parents=True, exist_ok=True)
            where = f" (output in {output})" if side_by_side else ""
            log.info("Job %d of %d: %s%s", len(jobs) - len(waiting), len(jobs), job.label, where)
            with output.open("a") if side_by_side else nullcontext() as file:
                running[subprocess.Popen(_command(job), env=os.environ | slot, stdout=file, stderr=file)] = (
                    job,
                    slot,
                )
            continue
        time.sleep(0.1)
        for process in [process for process in running if process.poll() is not None]:
            job, slot = running.pop(process)
            endings[job.label] = "stopped" if stop else f"failed (exit {process.returncode})"
            free.append(slot)
    return stop, endings


def _submit(jobs: Sequence[Job], config: TrainConfig) -> None:
    """One SLURM job array, with a task for each device, as Lightning expects."""
    if not find_spec("submitit"):
        raise InputError("sweep.launcher=slurm needs submitit: pip install 'gazetune[slurm]'.")
    import submitit

    trainers = [job.folder.plan.config.trainer for job in jobs]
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
        submitted = executor.submit_array([submitit.helpers.CommandFunction(_command(job)) for job in jobs])
    except (RuntimeError, NameError, AssertionError) as error:
        raise InputError(f"SLURM did not take the jobs: {error}") from error
    print_table(
        ("Job", "SLURM id"), ((job.label, each.job_id) for job, each in zip(jobs, submitted, strict=True))
    )
    console.print(
        f"Their output goes to {logs}. Repeat the command afterwards for the summary.", soft_wrap=True
    )
