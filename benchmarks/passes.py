"""Timings that need the inside of a run. As a script: write how long the data took to prepare.

python -m benchmarks.passes OUT [arguments of train.py]
"""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd
import torch

from benchmarks.profiles import describe, new_profiler
from callbacks.snapshots import AttentionSnapshots
from datamodules.batching.batch import Batch
from datamodules.batching.loaders import TrainingSteps, Worker
from experiments.compose import compose
from experiments.runs.datasets import Datasets, prepare
from experiments.runs.plan import Plan
from experiments.training import train
from lightning_modules.hardware import choose_device, compute_dtype
from lightning_modules.pretrained import Pretrained


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - started


class Workload:
    """A run's data."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.plan = Plan.of(compose(arguments))
        self.config = self.plan.config
        self.pretrained = Pretrained(self.plan.model)
        self.datasets: Datasets = prepare(self.plan, self.pretrained.input_format(self.config))

    def batches(self) -> list[Batch]:
        """Each training step's, in one piece."""
        steps = TrainingSteps(self.datasets.stages, self.config.batch_size, self.config.seed, Worker(2**62))
        return [batch for (batch,) in steps]


def snapshot_seconds(arguments: Sequence[str], folder: Path) -> tuple[list[float], float, float]:
    """How long each of a run's snapshots takes, one of its last steps, and the whole run."""
    spent, take = [], AttentionSnapshots.take

    def timed(*given: Any) -> None:
        seconds(lambda: None)  # A GPU first finishes its step.
        spent.append(seconds(lambda: take(*given)))

    with patch.object(AttentionSnapshots, "take", timed):
        whole = seconds(lambda: train(compose([*arguments, f"run_dir={folder}"])))
    steps = pd.read_csv(folder / "history.csv")["throughput/seconds_per_step"]
    return spent, steps.iloc[-1], whole


def profile_of_answering(work: Workload, batches: Sequence[Batch]) -> str:
    device = choose_device()
    module = work.pretrained.module(work.config).to(device)
    module.compute_dtype = compute_dtype(device)
    with new_profiler() as profiler:
        module.infer(batches)
    return describe(profiler)


def seconds_to_first_step(arguments: Sequence[str]) -> float:
    """Until the training bar appears."""
    return _seconds_until("Training", str(Path(__file__).parents[1] / "train.py"), *arguments)


def seconds_to_load(arguments: Sequence[str]) -> float:
    """What any Lightning script on the same model must do first."""
    model = Plan.of(compose(arguments)).model
    load = f"from_pretrained({model.name!r}, revision={model.revision!r})"
    code = f"import lightning, transformers as t; t.AutoTokenizer.{load}; t.AutoModel.{load}; print('Ready')"
    return _seconds_until("Ready", "-uc", code)


def _seconds_until(word: str, *arguments: str) -> float:
    started, seen = time.perf_counter(), b""
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        while word.encode() not in seen:
            more = process.stdout.read1()  # type: ignore[union-attr]
            if not more:
                raise SystemExit(seen.decode()[-2000:])
            seen += more
        elapsed = time.perf_counter() - started
        process.kill()
    return elapsed


if __name__ == "__main__":
    config = compose(sys.argv[2:])
    input_format = Pretrained(Plan.of(config).model).input_format(config)
    Path(sys.argv[1]).write_text(str(seconds(lambda: prepare(Plan.of(config), input_format))))
