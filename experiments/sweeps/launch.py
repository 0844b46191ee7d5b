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

from configs.schema.execution import Launcher
from configs.schema.train import TrainConfig
from experiments.sweeps.grid import Job, expand
from experiments.sweeps.slurm import submit
from experiments.terminal.console import console, print_table

log = logging.getLogger(__name__)

HEADLINES = "exact_match", "f1", "accuracy", "mae"


def sweep(arguments: Sequence[str]) -> None:
    jobs = expand(arguments)
    waiting = [job for job in jobs if job.folder.metrics is None]
    log.info("%d jobs, of which %d are already finished.", len(jobs), len(jobs) - len(waiting))
    config = jobs[0].folder.plan.config
    if waiting and config.sweep.launcher == Launcher.slurm:
        submit(waiting, config)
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
                process = subprocess.Popen(job.command, env=os.environ | slot, stdout=file, stderr=file)
            running[process] = job, slot
            continue
        time.sleep(0.1)
        for process in [process for process in running if process.poll() is not None]:
            job, slot = running.pop(process)
            endings[job.label] = "stopped" if stop else _failure(process.returncode)
            free.append(slot)
    return stop, endings


def _failure(code: int) -> str:
    """A system that runs out of memory sends SIGKILL, so the job itself can give no advice."""
    return "killed, perhaps for lack of memory" if code == -9 else f"failed (exit {code})"
