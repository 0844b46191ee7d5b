"""gazetune beside its peers, on this machine, in one run.

    python -m benchmarks.speed DATA [ROW ...] [steps=N] [peers=stock,compiled,paper] [arguments of train.py]

DATA is a folder with gaze_qa/, squad/, race/ and zuco_sentiment/. Without a ROW, all are run, which takes
about 20 minutes on two cores without bf16. Nothing else should be running.
"""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import fmean, median

import torch

from benchmarks import grid, passes
from benchmarks.arithmetic import forward_operations, peak_rate
from benchmarks.processes import hardware, run
from benchmarks.turns import STEPS_IN_A_TURN, WARM_UP_TURNS, race, steps_needed
from datamodules.batching.loaders import EvaluationRounds, Worker
from experiments.terminal.console import console, print_table
from lightning_modules.hardware import CPU_TOKENS, choose_device, resolve_precision

ON_GPU = torch.cuda.is_available()
RACE_BATCH = 16 if ON_GPU else 2
"""At the paper's 16, the peer's step needs over 40 GB on a CPU."""
PEERS = "stock,compiled" if ON_GPU else "stock"
STEPS = 100 if ON_GPU else 4
QA_MODEL = "distilbert/distilbert-base-cased-distilled-squad"
EVERY_NTH_ARTICLE = 1 if ON_GPU else 24
WHOLE_RUN = 615, 16, 200
"""The steps of three epochs on gaze_qa, and the default number of snapshots and of questions in each."""
TIMED_RUN = WHOLE_RUN if ON_GPU else (5, 2, 25)
Line = tuple[str, str, str, str]
"""The work, our figure, the figure that it is compared with, and their ratio."""


def against(work: str, ours: float, theirs: float, peer: str, digits: int = 4) -> Line:
    return work, f"{ours:.{digits}f} s", f"{theirs:.{digits}f} s {peer}", f"{theirs / ours:.2f}x as fast"


def share_of_peak(seconds: float, operations: float, digits: int = 4) -> Line:
    floor, work = operations / peak_rate(), f"  its products at {peak_rate() / 1e12:.2f} TFLOPS"
    return work, f"{floor:.{digits}f} s", "", f"{floor / seconds:.0%} of peak"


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
            source = ["data=classification", f"data.path={self.data / data}/sentences.csv"]
        return [
            *(f"model={model}", *source, "data.limit=2000"),
            *("batch_size=8", "mask=augmented_trt", "snapshots=none", "logger=none"),
            f"trainer.max_steps={steps_needed(self.turns)}",
            *more,
            *self.extra,
        ]

    def ours(self, arguments: list[str]) -> list[str]:
        return ["-m", "benchmarks.our_training", *arguments, f"run_dir={tempfile.mkdtemp(dir=self.scratch)}"]

    def training(self, *choices: str, lengthen: int = 1) -> Iterator[Line]:
        """`choices` are the model, the data and further arguments. Quick steps are timed for more turns."""
        turns = lengthen * self.turns
        arguments = self.arguments(*choices, f"trainer.max_steps={steps_needed(turns)}")
        work = passes.Workload(arguments)
        timed = work.batches()[WARM_UP_TURNS * STEPS_IN_A_TURN :][: turns * STEPS_IN_A_TURN]
        operations = 3 * forward_operations(work.pretrained, timed, work.config.data.task != "span")
        title = "Step of {} on {}".format(*choices) + "".join(f", {choice}" for choice in choices[2:])
        commands = {title: self.ours(arguments)}
        keys = []
        if ON_GPU and not work.datasets.validation.shares_passages:
            keys.append("trainer.cuda_graphs=true")
            commands["  graphed"] = self.ours([*arguments, *keys])
        if "compiled" in self.peers:
            name = "  graphed and compiled" if keys else "  compiled"
            commands[name] = self.ours([*arguments, *keys, "trainer.compile=true"])
        ours = list(commands)
        commands |= {peer: ["-m", "benchmarks.stock_training", peer, *arguments] for peer in self.peers}
        paces = dict(zip(commands, race(list(commands.values()), turns), strict=True))
        for name in ours:
            for peer in self.peers:
                label = name if peer == self.peers[0] else ""
                yield against(label, paces[name].seconds, paces[peer].seconds, peer)
        yield share_of_peak(paces[title].seconds, operations / len(timed))
        yield "  its profile", paces[title].profile, "", ""
        own, peak = paces[title].gigabytes, paces[self.peers[0]].gigabytes
        yield "  peak memory", f"{own:.2f} GB", f"{peak:.2f} GB {self.peers[0]}", f"{own / peak:.2f} of it"

    def evaluation(self) -> Iterator[Line]:
        """From the command to the answers, with nothing cached."""
        articles = json.loads((self.data / "squad" / "dev-v1.1.json").read_bytes())["data"]
        dev, out = self.scratch / "dev.json", self.scratch / "answers.json"
        dev.write_text(json.dumps({"data": articles[::-EVERY_NTH_ARTICLE]}))
        arguments = [f"model.name={QA_MODEL}", "fit=false", "data=squad", f"data.val={dev}", "snapshots=none"]
        arguments += ["logger=none", f"run_dir={self.scratch / 'evaluation'}"]
        ours = run("train.py", *arguments, GAZETUNE_CACHE=str(self.scratch / "cache")).seconds
        stock = run("-m", "benchmarks.stock_evaluation", QA_MODEL, dev, out).seconds
        work = passes.Workload(arguments)
        questions = work.datasets.validation
        batches = list(chain.from_iterable(EvaluationRounds(questions, Worker(CPU_TOKENS))))
        yield against(f"Answering {len(questions):,} questions of SQuAD dev", ours, stock, "stock", digits=1)
        yield share_of_peak(ours, forward_operations(work.pretrained, batches), digits=1)
        yield "  its profile", passes.profile_of_answering(work, batches[::10]), "", ""

    def bias(self) -> Iterator[Line]:
        commands = (self.arguments("bert", "gaze_qa", f"mask={mask}") for mask in ("augmented_trt", "none"))
        biased, plain = (pace.seconds for pace in race(list(map(self.ours, commands)), self.turns))
        yield "Step with a bias", f"{biased:.4f} s", f"{plain:.4f} s without", f"{biased / plain - 1:+.1%}"

    def snapshots(self) -> Iterator[Line]:
        """A run with a mask and the default snapshots. A CPU times a part of it, and scales that up."""
        (steps, count, size), (timed_steps, timed_count, timed_size) = WHOLE_RUN, TIMED_RUN
        arguments = self.arguments("bert", "gaze_qa", "snapshots=exponential")
        part = [f"trainer.max_steps={timed_steps}", f"snapshots.count={timed_count}"]
        part += [f"snapshots.size={timed_size}"] + [f"data.limit={2 * timed_size}"] * (timed_size < size)
        each, step, whole = passes.snapshot_seconds([*arguments, *part], self.scratch / "snapshots")
        spent = count * fmean(each) * size / timed_size
        whole += (steps - timed_steps) * step + spent - sum(each)
        title = f"Snapshots in {steps} steps" + f", scaled from {timed_steps}" * (timed_steps < steps)
        yield title, f"{spent:.1f} s", f"{whole:.1f} s in all", f"{spent / whole:.0%} of it"
        work = passes.Workload([*arguments, *part])
        batches = chain.from_iterable(EvaluationRounds(work.datasets.probe, Worker(CPU_TOKENS)))
        # One pass without the bias gives the attention, and one with it the scores.
        operations = 2 * forward_operations(work.pretrained, batches)
        yield share_of_peak(spent, count * operations * size / timed_size, digits=1)

    def preparation(self) -> Iterator[Line]:
        result = self.scratch / "seconds"
        arguments = "data=race", f"data.path={self.data / 'race'}", "mask=augmented_ffd"
        for state in ("cold", "cached"):
            peak = run("-m", "benchmarks.passes", result, *arguments, GAZETUNE_CACHE=f"{self.scratch}/race")
            figures = f"{float(result.read_text()):.1f} s, {peak.gigabytes:.2f} GB"
            yield f"Preparing RACE with gaze, {state}", figures, "", ""

    def start(self) -> Iterator[Line]:
        for name, argument, code in (("--help", "--help", 0), ("A config error", "mask=nothing", 1)):
            seconds = median(run("train.py", argument, code=code).seconds for _ in range(3))
            yield name, f"{seconds:.2f} s", "", ""
        arguments = [*self.arguments("bert", "gaze_qa"), "trainer.max_steps=1000"]
        a = min(passes.seconds_to_first_step([*arguments, f"runs_dir={self.scratch}"]) for _ in range(2))
        b = min(passes.seconds_to_load(arguments) for _ in range(2))
        yield "Command to first step, cached", f"{a:.1f} s", f"{b:.1f} s imports and model", f"{a - b:+.1f} s"

    def grid(self) -> Iterator[Line]:
        ours, peers = grid.measure(self.data, [])
        for count, seconds in peers.items():
            yield against("12 runs, start to verdict", ours, seconds, f"stock, {count} side by side", 1)

    def rows(self) -> dict[str, Callable[[], Iterator[Line]]]:
        """Linux counts this process's peak memory toward its children's, so the largest rows are last."""
        return {
            "preparation": self.preparation,
            "grid": self.grid,
            "bert": partial(self.training, "bert", "gaze_qa"),
            "albert": partial(self.training, "albert", "gaze_qa"),
            "race": partial(self.training, "bert", "race", f"batch_size={RACE_BATCH}"),
            "short": partial(self.training, "bert", "race", "max_length=48"),
            "decoder": partial(self.training, "smollm", "race", f"batch_size={RACE_BATCH // 2}"),
            "classification": partial(self.training, "bert", "zuco_sentiment", "batch_size=16", lengthen=2),
            "bias": self.bias,
            "start": self.start,
            "evaluation": self.evaluation,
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
        unknown = set(names) - set(rows)
        if unknown:
            raise SystemExit(f"No row {', '.join(unknown)}. Choose from: {', '.join(rows)}.")
        lines = []
        for name in names:
            for line in rows[name]():
                console.print(" | ".join(line), soft_wrap=True)
                lines.append(line)
    precision = resolve_precision("auto", choose_device())
    print_table(("Work", "gazetune", "Against", ""), lines, f"{hardware()}, {precision}")


if __name__ == "__main__":
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)
    main(*sys.argv[1:])
