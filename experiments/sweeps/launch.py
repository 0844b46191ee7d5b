"""`train.py -m`: each job in a process of its own, here or on SLURM."""

import logging
import sys
from collections.abc import Sequence

from configs.schema.execution import Launcher
from experiments.sweeps.grid import Job, expand
from experiments.sweeps.local import LocalSweep
from experiments.sweeps.slurm import submit
from experiments.terminal.console import console, print_table

log = logging.getLogger(__name__)

HEADLINES = "exact_match", "f1", "accuracy", "mae"


def sweep(arguments: Sequence[str]) -> None:
    jobs = expand(arguments)
    waiting = [job for job in jobs if not job.folder.is_finished]
    log.info("%d jobs, of which %d are already finished.", len(jobs), len(jobs) - len(waiting))
    if waiting and jobs[0].config.sweep.launcher == Launcher.slurm:
        submit(waiting, jobs[0].config)
        return
    local = LocalSweep(jobs, waiting)
    if waiting:
        local.run()
    states = [local.states.get(job.label, "skipped") for job in jobs]
    rows = [(job.label, state, _headline(job)) for job, state in zip(jobs, states, strict=True)]
    print_table(("Job", "State", "Scores"), rows)
    if set(states) - {"done", "skipped"}:
        console.print("Repeat the command to go on with the unfinished jobs.")
        sys.exit(128 + local.stopped_by if local.stopped_by else 1)
    console.print(f"Compare them with: analyze.py compare runs={jobs[0].folder.path.parent}", soft_wrap=True)


def _headline(job: Job) -> str:
    metrics = job.folder.metrics or {}
    return ", ".join(f"{name} {metrics[name]:.2f}" for name in HEADLINES if name in metrics)
