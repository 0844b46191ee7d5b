"""Timings that need the inside of a run. As a script: write how long the data took to prepare.

python -m benchmarks.passes OUT [arguments of train.py]
"""

import json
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

from datamodules.loaders import EvaluationRounds, Share, TrainingSteps
from experiments.compose import compose
from experiments.datasets import Datasets, prepare
from experiments.plan import Plan
from lightning_modules import hardware
from lightning_modules.models import Pretrained
from lightning_modules.probing import describe_probe, probed_rows, word_attention
from lightning_modules.task import TaskModule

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


class Parts:
    """A run's module and data, without a trainer."""

    def __init__(self, arguments: Sequence[str]) -> None:
        hardware.tune_cpu_memory()
        self.config = compose(arguments)
        plan = Plan.of(self.config)
        pretrained = Pretrained(plan.model)
        self.datasets: Datasets = prepare(plan, pretrained.layout(self.config))
        self.module: TaskModule = pretrained.module(self.config).to(hardware.choose_device())
        self.module.compute_dtype = hardware.compute_dtype(self.module.device)
        budgets = hardware.token_budgets(self.module.encoder, self.module.device, self.module.compute_dtype)
        self.training, self.evaluation = map(Share, budgets)
        self.optimizer = torch.optim.AdamW(self.module.parameters(), self.config.lr, fused=True)

    def step(self, number: int, batch_size: int) -> float:
        def work() -> None:
            with self.module.autocast():
                for piece in TrainingSteps(self.datasets.stages, batch_size, 0, self.training).at(number):
                    piece = piece.to(self.module.device)
                    self.module.loss(self.module(piece), piece).backward()
            self.module.on_before_optimizer_step(self.optimizer)
            self.optimizer.step()
            self.optimizer.zero_grad()

        return seconds(work)


def bias_cost(arguments: Sequence[str]) -> tuple[float, float]:
    """Seconds a step with the bias and without: each batch is taken both ways, in alternating order."""
    parts = Parts(arguments)
    hook = parts.module.guidance.hook
    times: dict[bool, list[float]] = {True: [], False: []}
    for number in range(-3, 8):
        for biased in (bool(number % 2), not number % 2):
            parts.module.guidance.hook = hook if biased else None
            times[biased].append(parts.step(abs(number), parts.config.batch_size))
    return fmean(times[True][3:]), fmean(times[False][3:])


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


def one_question(arguments: Sequence[str], folder: Path) -> Path:
    """A validation file so small that scoring adds nothing to a timed run."""
    answer = {"options": ["a", "b"], "answer": "A"} if "data=race" in arguments else {"answers": ["cat"]}
    path = folder / "question.json"
    path.write_text(json.dumps([{"id": "q", "context": "The cat sat.", "question": "Who sat?", **answer}]))
    return path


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
    layout = Pretrained(Plan.of(config).model).layout(config)
    Path(sys.argv[1]).write_text(str(seconds(lambda: prepare(Plan.of(config), layout))))
