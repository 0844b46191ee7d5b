"""gazetune beside its peers, on this machine, in one run.

    python -m benchmarks.speed DATA [ROW ...] [steps=N] [peers=stock,compiled,paper] [arguments of train.py]

DATA is a folder with gaze_qa/, squad/, race/ and zuco_sentiment/. Without a ROW, all are run.
Nothing else should be running.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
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

ON_GPU = torch.cuda.is_available()
RACE_BATCH = 16 if ON_GPU else 2
"""At the paper's 16, the peer's step needs over 40 GB on a CPU."""
PEERS = "stock,compiled" if ON_GPU else "stock"
STEPS = 200 if ON_GPU else 32
QA_MODEL = "distilbert/distilbert-base-cased-distilled-squad"
Line = tuple[str, str, str, str]
"""The work, our figure, the figure that it is compared with, and their ratio."""


def against(work: str, ours: float, theirs: float, peer: str, digits: int = 4) -> Line:
    return work, f"{ours:.{digits}f} s", f"{theirs:.{digits}f} s {peer}", f"{theirs / ours:.2f}x as fast"


def share_of_peak(seconds: float, operations: float, digits: int = 4) -> Line:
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
    turns: int

    def arguments(self, model: str, data: str, *more: str) -> list[str]:
        source = [f"data={data}", f"data.path={self.data / data}"]
        if data == "zuco_sentiment":
            source = [
                "data=classification",
                f"data.path={self.data / data}/sentences.csv",
                "data.label=label",
            ]
        return [
            *(f"model={model}", *source, "data.limit=2000"),
            *("batch_size=8", "mask=augmented_trt", "snapshots=none", "logger=none"),
            f"trainer.max_steps={steps_needed(self.turns)}",
            *more,
            *self.extra,
        ]

    def ours(self, arguments: list[str]) -> list[str]:
        return ["-m", "benchmarks.our_training", *arguments, f"run_dir={tempfile.mkdtemp(dir=self.scratch)}"]

    def training(self, *choices: str) -> Iterator[Line]:
        arguments = self.arguments(*choices)
        work = passes.Workload(arguments)
        timed = work.batches()[WARM_UP_TURNS * STEPS_IN_A_TURN : -STEPS_IN_A_TURN]
        operations = 3 * forward_operations(work.pretrained, timed, work.config.data.task != "span")
        title = "Step of {} on {}".format(*choices) + "".join(f", {choice}" for choice in choices[2:])
        commands = {title: self.ours(arguments)}
        if "compiled" in self.peers and ON_GPU:
            commands["  with trainer.compile=true"] = self.ours([*arguments, "trainer.compile=true"])
        ours = list(commands)
        commands |= {peer: ["-m", "benchmarks.stock_training", peer, *arguments] for peer in self.peers}
        paces = dict(zip(commands, race(list(commands.values()), self.turns), strict=True))
        for name in ours:
            for peer in self.peers:
                label = name if peer == self.peers[0] else ""
                yield against(label, paces[name].seconds, paces[peer].seconds, peer)
        yield share_of_peak(min(paces[name].seconds for name in ours), operations / len(timed))
        own, peak = paces[title].gigabytes, paces[self.peers[0]].gigabytes
        yield "  peak memory", f"{own:.2f} GB", f"{peak:.2f} GB {self.peers[0]}", f"{own / peak:.2f} of it"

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
        biased, plain = (pace.seconds for pace in race(list(map(self.ours, commands)), self.turns))
        yield "Step with a bias", f"{biased:.3f} s", f"{plain:.3f} s without", f"{biased / plain - 1:+.1%}"

    def snapshots(self) -> Iterator[Line]:
        """A whole run of three epochs, with a mask and the default snapshots."""
        defaults = "snapshots=exponential", "trainer.max_steps=615"
        snapshots, whole = passes.snapshot_seconds(self.arguments("bert", "gaze_qa", *defaults), self.scratch)
        yield (
            "Snapshots in a 615-step run",
            f"{snapshots:.1f} s",
            f"{whole:.1f} s in all",
            f"{snapshots / whole:.0%} of it",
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

    def rows(self) -> dict[str, Callable[[], Iterator[Line]]]:
        """Linux counts this process's peak memory toward its children's, so the largest row is last."""
        return {
            "preparation": self.preparation,
            "bert": partial(self.training, "bert", "gaze_qa"),
            "albert": partial(self.training, "albert", "gaze_qa"),
            "squad": partial(self.training, "bert", "squad"),
            "race": partial(self.training, "bert", "race", f"batch_size={RACE_BATCH}"),
            "short": partial(self.training, "bert", "race", "max_length=48"),
            "decoder": partial(self.training, "smollm", "race", f"batch_size={RACE_BATCH // 2}"),
            "classification": partial(self.training, "bert", "zuco_sentiment", "batch_size=16"),
            "evaluation": self.evaluation,
            "bias": self.bias,
            "start": self.start,
            "snapshots": self.snapshots,
        }


def main(data: str, *arguments: str) -> None:
    settings = dict(argument.split("=", 1) for argument in arguments if "=" in argument)
    turns = -(-int(settings.pop("steps", STEPS)) // STEPS_IN_A_TURN)
    peers = settings.pop("peers", PEERS).split(",")
    with tempfile.TemporaryDirectory() as scratch:
        extra = list(map("=".join, settings.items()))
        rows = Bench(Path(data).resolve(), peers, extra, Path(scratch), turns).rows()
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
