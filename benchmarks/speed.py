"""gazetune beside its peers, on this machine, in one run.

    python -m benchmarks.speed DATA [ROW ...] [steps=N] [peers=stock] [arguments of train.py]

DATA is a folder with gaze_qa/, squad/ and race/. Without a ROW, all are run. Nothing else should be running.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import median

import torch

from benchmarks import passes
from benchmarks.arithmetic import forward_operations, peak_rate
from benchmarks.processes import hardware, run
from benchmarks.turns import STEPS_IN_A_TURN, WARM_UP_TURNS, race, steps_needed
from datamodules.batching.loaders import EvaluationRounds, Worker
from experiments.terminal.console import console, print_table

RACE_BATCH = 16 if torch.cuda.is_available() else 2
"""At the paper's 16, the peer's step needs over 40 GB."""
SLOW_PEERS = "compiled", "paper"
MANY_TURNS, FEW_TURNS = 80, 32
QA_MODEL = "distilbert/distilbert-base-cased-distilled-squad"
Line = tuple[str, str, str, str]
"""The work, our figure, the figure that it is compared with, and their ratio."""


def against(work: str, ours: float, theirs: float, peer: str, digits: int = 3) -> Line:
    return work, f"{ours:.{digits}f} s", f"{theirs:.{digits}f} s {peer}", f"{theirs / ours:.2f}x as fast"


def share_of_peak(seconds: float, operations: float, digits: int = 3) -> Line:
    floor = operations / (rate := peak_rate())
    return (
        f"  its products at {rate / 1e12:.2f} TFLOPS",
        "",
        f"{floor:.{digits}f} s",
        f"{floor / seconds:.0%} of peak",
    )


@dataclass
class Bench:
    data: Path
    peers: list[str]
    extra: list[str]
    scratch: Path
    turns: int = FEW_TURNS

    def arguments(self, model: str, data: str, *more: str) -> list[str]:
        return [
            *(f"model={model}", f"data={data}", f"data.path={self.data / data}", "data.limit=2000"),
            *("batch_size=8", "mask=augmented_trt", "snapshots=none", "logger=none"),
            f"trainer.max_steps={steps_needed(self.turns)}",
            *more,
            *self.extra,
        ]

    def ours(self, arguments: list[str]) -> list[str]:
        return ["-m", "benchmarks.our_training", *arguments, f"run_dir={tempfile.mkdtemp(dir=self.scratch)}"]

    def training(self, *choices: str, peers: tuple[str, ...] = ("compiled",)) -> Iterator[Line]:
        arguments = self.arguments(*choices)
        work = passes.Workload(arguments)
        timed = work.batches()[WARM_UP_TURNS * STEPS_IN_A_TURN : -STEPS_IN_A_TURN]
        operations = 3 * forward_operations(work.pretrained, timed, work.config.data.task == "choice")
        title = "Step of {} on {}".format(*choices) + "".join(f", {choice}" for choice in choices[2:])
        stock = race(
            self.ours(arguments), ["-m", "benchmarks.stock_training", "stock", *arguments], self.turns
        )
        yield against(title, stock[0].seconds, stock[1].seconds, "stock")
        for peer in filter(self.peers.__contains__, peers):
            theirs = ["-m", "benchmarks.stock_training", peer, *arguments]
            turns = min(self.turns, FEW_TURNS)
            a, b = race(self.ours(arguments), theirs, turns, every=8 if peer == "paper" else 1)
            yield against("", a.seconds, b.seconds, peer)
        yield share_of_peak(stock[0].seconds, operations / len(timed))
        ours, peak = (pace.gigabytes for pace in stock)
        yield "  peak memory", f"{ours:.2f} GB", f"{peak:.2f} GB stock", f"{ours / peak:.2f} of it"

    def evaluation(self) -> Iterator[Line]:
        """From the command to the answers, with nothing cached."""
        dev, out = self.data / "squad" / "dev-v1.1.json", self.scratch / "answers.json"
        arguments = [f"model.name={QA_MODEL}", "fit=false", "data=squad", f"data.val={dev}", "snapshots=none"]
        arguments += ["logger=none", f"run_dir={self.scratch / 'evaluation'}"]
        a = run("train.py", *arguments, GAZETUNE_CACHE=str(self.scratch / "cache")).seconds
        b = run("-m", "benchmarks.stock_evaluation", QA_MODEL, dev, out).seconds
        yield against("Answering SQuAD dev", a, b, "stock", digits=1)
        work = passes.Workload(arguments)
        batches = chain.from_iterable(EvaluationRounds(work.datasets.validation, Worker(2**16)))
        yield share_of_peak(a, forward_operations(work.pretrained, batches), digits=1)

    def bias(self) -> Iterator[Line]:
        commands = (self.arguments("bert", "gaze_qa", f"mask={mask}") for mask in ("augmented_trt", "none"))
        biased, plain = (pace.seconds for pace in race(*map(self.ours, commands), self.turns))
        yield "Step with a bias", f"{biased:.3f} s", f"{plain:.3f} s without", f"{biased / plain - 1:+.1%}"

    def snapshots(self) -> Iterator[Line]:
        for model in ("bert", "albert", "roberta"):
            cost = passes.snapshot_cost(
                [f"experiment=zou_ding_{model}", f"data.path={self.data / 'race'}", *self.extra]
            )
            a, b = cost.attention, cost.forward
            yield f"Attention pass of {model}", f"{a:.2f} s", f"{b:.2f} s forward", f"{a / b:.2f} of it"
            a, b = cost.all_snapshots / 3600, cost.all_steps / 3600
            yield (
                "  snapshots in Table S1's run",
                f"{a:.2f} h",
                f"{b:.1f} h of steps",
                f"{a / (a + b):.2%} of all",
            )

    def preparation(self) -> Iterator[Line]:
        arguments = (
            "-m",
            "benchmarks.passes",
            self.scratch / "seconds",
            "data=race",
            f"data.path={self.data / 'race'}",
        )
        for state in ("cold", "cached"):
            finished = run(*arguments, "mask=augmented_ffd", GAZETUNE_CACHE=str(self.scratch / "race"))
            seconds = float((self.scratch / "seconds").read_text())
            yield (
                f"Preparing RACE with gaze, {state}",
                f"{seconds:.1f} s, {finished.gigabytes:.2f} GB",
                "",
                "",
            )

    def start(self) -> Iterator[Line]:
        for name, argument, code in (("--help", "--help", 0), ("A config error", "mask=nothing", 1)):
            yield (
                name,
                f"{median(run('train.py', argument, code=code).seconds for _ in range(3)):.2f} s",
                "",
                "",
            )
        arguments = [*self.arguments("bert", "gaze_qa"), "trainer.max_steps=1000"]
        a = min(passes.seconds_to_first_step([*arguments, f"runs_dir={self.scratch}"]) for _ in range(2))
        b = min(passes.seconds_to_load(arguments) for _ in range(2))
        yield "Command to first step, cached", f"{a:.1f} s", f"{b:.1f} s imports and model", f"{a - b:+.1f} s"

    def rows(self, steps: int | None) -> dict[str, Callable[[], Iterator[Line]]]:
        """Linux counts this process's peak memory toward its children's, so the largest row is last."""
        many = replace(self, turns=-(-steps // STEPS_IN_A_TURN) if steps else MANY_TURNS)
        few = many if steps or torch.cuda.is_available() else self
        return {
            "preparation": self.preparation,
            "bert": partial(many.training, "bert", "gaze_qa", peers=SLOW_PEERS),
            "albert": partial(few.training, "albert", "gaze_qa"),
            "roberta": partial(few.training, "roberta", "squad"),
            "race": partial(few.training, "bert", "race", f"batch_size={RACE_BATCH}"),
            "short": partial(few.training, "bert", "race", "max_length=48"),
            "evaluation": self.evaluation,
            "bias": many.bias,
            "start": self.start,
            "snapshots": self.snapshots,
        }


def main(data: str, *arguments: str) -> None:
    settings = dict(argument.split("=", 1) for argument in arguments if "=" in argument)
    steps, peers = int(settings.pop("steps", 0)), settings.pop("peers", ",".join(SLOW_PEERS)).split(",")
    with tempfile.TemporaryDirectory() as scratch:
        extra = list(map("=".join, settings.items()))
        rows = Bench(Path(data).resolve(), peers, extra, Path(scratch)).rows(steps)
        names = [argument for argument in arguments if "=" not in argument] or list(rows)
        if unknown := set(names) - set(rows):
            raise SystemExit(f"No row {', '.join(unknown)}. Choose from: {', '.join(rows)}.")
        lines = []
        for name in names:
            for line in rows[name]():
                console.print(" | ".join(line), soft_wrap=True)
                lines.append(line)
    print_table(("Work", "gazetune", "Against", ""), lines, hardware())


if __name__ == "__main__":
    main(*sys.argv[1:])
