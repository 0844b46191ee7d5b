"""Running a sweep's jobs on this machine, side by side."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING, Any, NamedTuple

from callbacks.stop_signals import STOP_SIGNALS
from experiments.sweeps.grid import Job

if TYPE_CHECKING:
    from experiments.sweeps.slots import Slot

log = logging.getLogger(__name__)

# A forked job starts with all that this process has loaded. Only on Linux is that safe.
PROCESSES: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


class Running(NamedTuple):
    job: Job
    slot: Slot
    process: BaseProcess


class LocalSweep:
    def __init__(self, jobs: Sequence[Job], waiting: Sequence[Job]) -> None:
        self.jobs, self.waiting = jobs, deque(waiting)
        self.states = {job.label: "not started" for job in waiting}
        self.stopped_by = 0
        """The signal that stopped the sweep."""
        self._free: deque[Slot] = deque()
        self._running: dict[int, Running] = {}

    def run(self) -> None:
        # CUDA does not survive a fork, so this process must not start it, even to ask whether it is there.
        os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
        gc.disable()
        from experiments.sweeps.job_process import preload
        from experiments.sweeps.slots import slots_for

        footprints = preload(self.jobs)
        with ProcessPoolExecutor(1, PROCESSES) as helper:
            self._free = deque(
                helper.submit(slots_for, [job.config for job in self.jobs], footprints).result()
            )
        gc.freeze()  # A collection in a job would copy every page that the jobs share.
        gc.enable()

        side_by_side = min(len(self._free), len(self.waiting)) > 1
        if side_by_side:
            log.info("Up to %d run at a time. Each writes its output to FOLDER.log.", len(self._free))
        for number in STOP_SIGNALS:
            signal.signal(number, self._stop)
        while self._running or (self.waiting and not self.stopped_by):
            if self.waiting and self._free and not self.stopped_by:
                self._start(self.waiting.popleft(), self._free.popleft(), side_by_side)
            else:
                for sentinel in wait(list(self._running)):
                    self._finish(*self._running.pop(sentinel))  # type: ignore[arg-type]
        gc.unfreeze()

    def _start(self, job: Job, slot: Slot, side_by_side: bool) -> None:
        from experiments.sweeps.job_process import carry_out

        log.info("Job %d of %d: %s", len(self.states) - len(self.waiting), len(self.states), job.label)
        output = job.log_file if side_by_side else None
        process = PROCESSES.Process(target=carry_out, args=(job.config, job.command, slot, output))
        process.start()
        self._running[process.sentinel] = Running(job, slot, process)

    def _finish(self, job: Job, slot: Slot, process: BaseProcess) -> None:
        from experiments.sweeps.job_process import OUT_OF_MEMORY

        process.join()
        # A system that runs out of memory sends SIGKILL, so the job itself can give no advice.
        lacked_memory = process.exitcode in (OUT_OF_MEMORY, -9)
        neighbours = [*self._free, *(running.slot for running in self._running.values())]
        if lacked_memory and slot in neighbours and not self.stopped_by:
            log.warning("%s seems to have run out of memory. It resumes with one job fewer.", job.label)
            self.waiting.appendleft(job)
            return
        self._free.append(slot)
        if process.exitcode == 0:
            self.states[job.label] = "done"
        elif self.stopped_by:
            self.states[job.label] = "stopped"
        elif lacked_memory:
            self.states[job.label] = "killed, perhaps for lack of memory"
        else:
            self.states[job.label] = f"failed (exit {process.exitcode})"
            if job.log_file.exists():
                log.error("%s failed. See %s", job.label, job.log_file)

    def _stop(self, number: int, frame: object) -> None:
        self.stopped_by = number
        if number != signal.SIGINT:  # Ctrl-C reaches the jobs by itself.
            for running in self._running.values():
                running.process.terminate()
