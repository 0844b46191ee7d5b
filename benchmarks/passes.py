"""Timings that need the inside of a run. As a script: write how long the data took to prepare.

python -m benchmarks.passes OUT [arguments of train.py]
"""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch

from datamodules.batching.batch import Batch
from datamodules.batching.loaders import EvaluationRounds, TrainingSteps, Worker
from experiments.compose import compose
from experiments.runs.datasets import Datasets, prepare
from experiments.runs.plan import Plan
from lightning_modules import hardware
from lightning_modules.pretrained import Pretrained
from lightning_modules.signals.probing import describe_probe, probed_rows, word_attention
from lightning_modules.tasks.base import TaskModule

PROBED = 8
"""Questions that are timed; the cost of a whole probe set is scaled from them."""


class SnapshotCost(NamedTuple):
    attention: float
    forward: float
    all_snapshots: float
    all_steps: float


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - started


class Workload:
    """A run's data."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.config = compose(arguments)
        self.plan = Plan.of(self.config)
        self.pretrained = Pretrained(self.plan.model)
        self.datasets: Datasets = prepare(self.plan, self.pretrained.input_format(self.config))

    def batches(self) -> list[Batch]:
        """Each training step's, in one piece."""
        steps = TrainingSteps(self.datasets.stages, self.config.batch_size, self.config.seed, Worker(2**62))
        return [batch for (batch,) in steps]


class Parts(Workload):
    """With the module, but without a trainer."""

    def __init__(self, arguments: Sequence[str]) -> None:
        hardware.tune_cpu_memory()
        super().__init__(arguments)
        self.module: TaskModule = self.pretrained.module(self.config).to(hardware.choose_device())
        self.module.compute_dtype = hardware.compute_dtype(self.module.device)
        budgets = hardware.token_budgets(self.module.backbone, self.module.device, self.module.compute_dtype)
        self.training, self.evaluation = map(Worker, budgets)
        self.optimizer = torch.optim.AdamW(self.module.parameters(), self.config.lr, fused=True)

    def step(self, number: int, batch_size: int) -> float:
        def work() -> None:
            for piece in TrainingSteps(self.datasets.stages, batch_size, 0, self.training).at(number):
                piece = piece.to(self.module.device)
                self.module.loss(self.module(piece), piece).sum().backward()
            self.module.on_before_optimizer_step(self.optimizer)
            self.optimizer.step()
            self.optimizer.zero_grad()

        return seconds(work)


def snapshot_cost(arguments: Sequence[str]) -> SnapshotCost:
    parts = Parts([*arguments, "data.limit=2000"])
    module, config, whole = parts.module, parts.config, parts.datasets.probe
    assert whole is not None
    some = replace(whole, chosen=whole.chosen[:: len(whole) // PROBED])
    probe, rows = describe_probe(some, biased=False), probed_rows(some)
    passes = {
        "attention": lambda: word_attention(module, some, probe, parts.evaluation),
        "forward": lambda: module.infer(chain.from_iterable(EvaluationRounds(some, parts.evaluation, rows))),
    }
    attention, forward = map(
        min, zip(*([seconds(work) for work in passes.values()] for _ in range(3)), strict=True)
    )
    score = seconds(lambda: module.infer(chain.from_iterable(EvaluationRounds(some, parts.evaluation))))
    # A CPU splits a batch into pieces of about two questions anyway. The first step only warms up.
    step = [parts.step(number, 2) for number in range(3)][1:]
    return SnapshotCost(
        attention,
        forward,
        (attention + score) * len(whole) / len(some) * config.snapshots.count,
        fmean(step) * config.batch_size / 2 * parts.datasets.steps,
    )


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
            if not (more := process.stdout.read1()):  # type: ignore[union-attr]
                raise SystemExit(seen.decode()[-2000:])
            seen += more
        elapsed = time.perf_counter() - started
        process.kill()
    return elapsed


if __name__ == "__main__":
    config = compose(sys.argv[2:])
    input_format = Pretrained(Plan.of(config).model).input_format(config)
    Path(sys.argv[1]).write_text(str(seconds(lambda: prepare(Plan.of(config), input_format))))
