"""Training processes that take their steps in turn, so that a machine's changing speed affects all alike."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from statistics import fmean
from typing import NamedTuple

import torch
from torch._dynamo.utils import counters

from benchmarks.processes import ROOT
from benchmarks.profiles import describe, new_profiler

STEPS_IN_A_TURN = 20 if torch.cuda.is_available() else 1
"""On a GPU, enough for the host to run ahead of the device."""
WARM_UP_TURNS = 2 if torch.cuda.is_available() else 1
MARK, PROFILE = "\0turn ", "profile"


class Pace(NamedTuple):
    seconds: float
    """For a step."""
    gigabytes: float
    """At the peak: on the GPU if there is one."""
    compiled: bool = False
    """Whether the turn waited for torch.compile, which a new shape can set off at any step."""
    profile: str = ""


class Runner:
    """The training process's side. Call it before each step."""

    def __init__(self) -> None:
        self.steps, self.graphs, self.started = 0, 0, time.perf_counter()
        self.profiler: torch.profiler.profile | None = None

    def __call__(self, *unused: object, **also_unused: object) -> None:
        if self.steps % STEPS_IN_A_TURN == 0:
            os.write(1, f"\n{MARK}{json.dumps(self.finish_turn())}\n".encode())
            order = sys.stdin.readline()
            if not order:
                os._exit(0)
            if order.strip() == PROFILE:
                self.profiler = new_profiler()
                self.profiler.start()
            self.started = time.perf_counter()
        self.steps += 1

    def finish_turn(self) -> Pace:
        peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        if torch.cuda.is_available():
            torch.cuda.synchronize()
            peak = torch.cuda.max_memory_allocated()  # Recording a graph counts too.
        seconds = (time.perf_counter() - self.started) / STEPS_IN_A_TURN
        earlier, self.graphs = self.graphs, counters["stats"]["unique_graphs"]
        if self.profiler is None:
            return Pace(seconds, peak / 1e9, self.graphs > earlier)
        self.profiler.stop()
        return Pace(seconds, peak / 1e9, profile=describe(self.profiler))


class Entrant:
    def __init__(self, arguments: Sequence[str], stack: ExitStack) -> None:
        self.errors = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            [sys.executable, *arguments], cwd=ROOT, stdin=pipe, stdout=pipe, stderr=self.errors, text=True
        )
        self.process = stack.enter_context(process)
        stack.callback(process.kill)

    def wait(self) -> Pace:
        for line in self.process.stdout or ():
            if line.startswith(MARK):
                return Pace(*json.loads(line.removeprefix(MARK)))
        self.errors.seek(0)
        raise SystemExit(f"{self.process.args} ended early:\n{self.errors.read()[-2000:]}")

    def warm_up(self) -> None:
        self.wait()
        for _ in range(WARM_UP_TURNS):
            self.take_turn()

    def take_turn(self, order: str = "") -> Pace:
        print(order, file=self.process.stdin, flush=True)
        return self.wait()


def steps_needed(turns: int) -> int:
    return (WARM_UP_TURNS + turns + 2) * STEPS_IN_A_TURN


def race(commands: Sequence[Sequence[str]], turns: int) -> list[Pace]:
    """The pace of some Python commands, and the first one's profile.

    They start and warm up side by side, and are then timed alone.
    """
    with ExitStack() as stack:
        entrants = [Entrant(arguments, stack) for arguments in commands]
        with ThreadPoolExecutor(len(entrants)) as pool:
            list(pool.map(Entrant.warm_up, entrants))
        first, *others = time_in_turn(entrants, turns)
        return [first._replace(profile=entrants[0].take_turn(PROFILE).profile), *others]


def time_in_turn(entrants: list[Entrant], turns: int) -> list[Pace]:
    rounds = []
    for turn in range(turns):
        taken = {entrant: entrant.take_turn() for entrant in entrants[:: -1 if turn % 2 else 1]}
        if not any(pace.compiled for pace in taken.values()):
            rounds.append(taken)
    means = [fmean(taken[entrant].seconds for taken in rounds) for entrant in entrants]
    return [Pace(mean, rounds[-1][entrant].gigabytes) for mean, entrant in zip(means, entrants, strict=True)]
