"""gazetune beside its peers, on this machine, in one run.

    python -m benchmarks.speed DATA [ROW ...] [steps=N] [arguments of train.py]

DATA is a folder with gaze_qa/, squad/ and race/. Without a ROW, all are run. Nothing else should be running.
"""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean, median

import pandas as pd
import torch

from benchmarks import passes
from benchmarks.processes import Finished, hardware, run
from experiments.console import console, print_table

WARM_UP_STEPS = 4
QA_MODEL = "distilbert/distilbert-base-cased-distilled-squad"
Line = tuple[str, str, str, str]
"""The work, our figure, the figure that it is compared with, and their ratio."""


@dataclass
class Bench:
    data: Path
    steps: int
    extra: list[str]
    scratch: Path

    def arguments(self, model: str, data: str) -> list[str]:
        # At the papers' batch size, the peer's RACE step needs over 40 GB.
        batch = 8 if data != "race" else 16 if torch.cuda.is_available() else 2
        chosen = f"model={model}", f"data={data}", f"data.path={self.data / data}", f"batch_size={batch}"
        return [
            *chosen,
            "mask=augmented_trt",
            "data.limit=2000",
            "snapshots=none",
            "logger=none",
            *self.extra,
        ]

    def ours(self, *arguments: str) -> tuple[Path, Finished]:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        return folder, run("train.py", *arguments, f"run_dir={folder}")

    def training(self, model: str, data: str, peers: tuple[str, ...] = ("stock",)) -> Iterator[Line]:
        """Seconds a step on the same batches, after the first few."""
        arguments = self.arguments(model, data)
        arguments += [
            f"data.val={passes.one_question(arguments, self.scratch)}",
            "trainer.log_every_n_steps=1",
        ]
        arguments += ["gaze.missing=predict"] * (data == "gaze_qa")
        folder, finished = self.ours(*arguments, f"trainer.max_steps={self.steps}")
        ours = pd.read_csv(folder / "history.csv")["throughput/seconds_per_step"].tolist()
        for peer in peers:
            steps, out = (WARM_UP_STEPS + 2 if peer == "paper" else self.steps), self.scratch / "peer.json"
            memory = run(
                "-m", "benchmarks.stock_training", peer, out, *arguments, f"trainer.max_steps={steps}"
            )
            # The paper's steps all take the same time, so two stand for the rest.
            a, b = fmean(ours[WARM_UP_STEPS:]), fmean(json.loads(out.read_text())[WARM_UP_STEPS:])
            yield f"Step of {model} on {data}", f"{a:.3f} s", f"{b:.3f} s {peer}", f"{b / a:.2f}x as fast"
            if peer == "stock":
                a, b = finished.gigabytes, memory.gigabytes
                yield "  peak host memory", f"{a:.2f} GB", f"{b:.2f} GB stock", f"{a / b:.2f} of it"

    def evaluation(self) -> Iterator[Line]:
        """From the command to the answers, with nothing cached."""
        dev, out = self.data / "squad" / "dev-v1.1.json", self.scratch / "answers.json"
        arguments = f"model.name={QA_MODEL}", "fit=false", "data=squad", f"data.val={dev}", "snapshots=none"
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        cache = str(self.scratch / "cache")
        a = run("train.py", *arguments, "logger=none", f"run_dir={folder}", GAZETUNE_CACHE=cache).seconds
        b = run("-m", "benchmarks.stock_evaluation", QA_MODEL, dev, out).seconds
        yield "Answering SQuAD dev", f"{a:.1f} s", f"{b:.1f} s stock", f"{b / a:.2f}x as fast"

    def bias(self) -> Iterator[Line]:
        biased, plain = passes.bias_cost(self.arguments("bert", "gaze_qa"))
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

    def rows(self) -> dict[str, Callable[[], Iterator[Line]]]:
        return {
            "bert": partial(self.training, "bert", "gaze_qa"),
            "peers": partial(self.training, "bert", "gaze_qa", ("compiled", "paper")),
            "albert": partial(self.training, "albert", "gaze_qa"),
            "roberta": partial(self.training, "roberta", "squad"),
            "race": partial(self.training, "bert", "race"),
            "evaluation": self.evaluation,
            "bias": self.bias,
            "snapshots": self.snapshots,
            "preparation": self.preparation,
            "start": self.start,
        }


def main(data: str, *arguments: str) -> None:
    settings = dict(argument.split("=", 1) for argument in arguments if "=" in argument)
    steps = int(settings.pop("steps", 24))
    with tempfile.TemporaryDirectory() as scratch:
        rows = Bench(Path(data).resolve(), steps, [*map("=".join, settings.items())], Path(scratch)).rows()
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
