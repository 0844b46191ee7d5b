"""Timing a command from outside, as its user would."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]


class Finished(NamedTuple):
    seconds: float
    gigabytes: float


def run(*arguments: object, code: int = 0, **environment: str) -> Finished:
    """One Python process from start to end, with its peak memory on the host."""
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(
            command, cwd=ROOT, stdout=output, stderr=output, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) != code:
            output.seek(0)
            raise SystemExit(f"{' '.join(command)} failed:\n{output.read()[-2000:]}")
    return Finished(time.perf_counter() - started, usage.ru_maxrss / 1e6)


def hardware() -> str:
    import torch  # Not earlier: Linux counts this process's memory toward its children's peak.

    gpu = f", {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""
    cpu = torch.cpu.get_capabilities().get("cpu_name", platform.machine())
    return f"{cpu}, {torch.get_num_threads()} threads{gpu}, torch {torch.__version__}"
