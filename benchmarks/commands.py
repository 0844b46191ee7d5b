"""The commands of `analyze.py`, from start to end, at a usual size and at ten times that.

    python -m benchmarks.commands DATA [COMMAND ...]

DATA is a folder with geco/, squad/ and webqamgaze/. Without a COMMAND, all are run. Larger inputs repeat the
real ones under new ids.
"""

import gzip
import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.processes import hardware, run
from experiments.terminal.console import print_table

TRIALS, SEEDS, SCREENS = 10, 5, 30
MASKS = [
    "none",
    *(f"{form}_{measure}" for form in ("standard", "weakened", "augmented") for measure in ("ffd", "trt")),
]

Job = tuple[str, list[str]]
"""The size in words, and the command's arguments."""


def inspect(data: Path, folder: Path, times: int) -> Job:
    rows = _repeat_passages(data / "geco/gaze.csv.gz", folder / "gaze.csv.gz", times)
    return f"GECO, {rows:,} rows, to CSV", [f"corpus={folder}/gaze.csv.gz", f"out={folder}/words.csv"]


def predict(data: Path, folder: Path, times: int) -> Job:
    texts = [paragraph["context"].split() for paragraph in _paragraphs(data / "squad/dev-v1.1.json")]
    (folder / "text.txt").write_text("".join(f"{' '.join(words)}\n\n" for words in texts) * times, "utf-8")
    size = f"SQuAD dev, {times * sum(map(len, texts)):,} words, to CSV"
    return size, [f"text={folder}/text.txt", f"out={folder}/words.csv"]


def build_qa(data: Path, folder: Path, times: int) -> Job:
    arguments = [f"corpus={data}/geco/gaze.csv.gz", f"limit={times * TRIALS}", f"out={folder}"]
    return f"GECO, {times * TRIALS} trials", arguments


def regress(data: Path, folder: Path, times: int) -> Job:
    rows = _repeat_passages(data / "webqamgaze/gaze.csv.gz", folder / "gaze.csv.gz", times)
    paragraphs = [
        paragraph | {"qas": [each | {"id": f"{copy}-{each['id']}"} for each in paragraph["qas"]]}
        for copy in range(times)
        for paragraph in _paragraphs(data / "webqamgaze/questions.json")
    ]
    (folder / "questions.json").write_text(json.dumps({"data": [{"title": "", "paragraphs": paragraphs}]}))
    size = f"WebQAmGaze, {sum(len(each['qas']) for each in paragraphs)} questions, {rows:,} rows; BERT"
    inputs = [f"corpus={folder}/gaze.csv.gz", f"questions={folder}/questions.json"]
    return size, [*inputs, "model=bert", f"out={folder}/report"]


def signals(data: Path, folder: Path, times: int) -> Job:
    first_screens(data / "geco/gaze.csv.gz", folder / "gaze.csv", times * SCREENS)
    size = f"GECO, {times * SCREENS} screens of about 90 words; GPT-2"
    names = "signals=[surprisal,entropy]"
    return size, [f"corpus={folder}/gaze.csv", "model=gpt2", names, f"out={folder}/words.csv"]


def likelihood(data: Path, folder: Path, times: int) -> Job:
    size, (corpus, model, names, _) = signals(data, folder, times)
    return size, [corpus, model, names, "target=trt", f"out={folder}/report"]


def compare(data: Path, folder: Path, times: int) -> Job:
    """The mask paper's grid, once for each of `times` models. Only the scores are made up."""
    paragraphs = _paragraphs(data / "squad/dev-v1.1.json")
    rows = [(each["id"], str(number)) for number, own in enumerate(paragraphs) for each in own["qas"]]
    questions, random = pd.DataFrame(rows, columns=["question", "passage"]), np.random.default_rng(0)
    for model, mask, seed in np.ndindex(times, len(MASKS), SEEDS):
        own = folder / f"{model}-{mask}-{seed}"
        own.mkdir()
        settings = {"model.name": str(model), "data.name": "squad", "mask.name": MASKS[mask], "seed": seed}
        (own / "run.json").write_text(json.dumps({"format": 1, "settings": settings}))
        right = 100.0 * (random.random((len(questions), 4)) < 0.8)
        scores = pd.DataFrame(right, columns=["exact_match", "f1", "recall", "comprehensiveness"])
        scores.mean().to_json(own / "metrics.json")
        questions.join(scores).to_parquet(own / "scores.parquet")
    return f"{times * len(MASKS) * SEEDS} simulated runs on SQuAD dev", [f"runs={folder}", "logger=none"]


def _paragraphs(path: Path) -> list[dict]:
    return [each for article in json.loads(path.read_bytes())["data"] for each in article["paragraphs"]]


def first_screens(source: Path, target: Path, count: int) -> None:
    """A growing part of a corpus. Repeated passages would not do, as a model reads each text only once."""
    screens: set[bytes] = set()
    with gzip.open(source) as file, target.open("wb") as part:
        part.write(file.readline())
        for line in file:
            screen = line.split(b",")[1]
            if len(screens) < count:
                screens.add(screen)
            if screen in screens:
                part.write(line)


def _repeat_passages(source: Path, target: Path, times: int) -> int:
    """Copy a word table whose second column is `passage`, and return the number of rows written.

    The table is never held whole, as Linux counts this process's peak memory toward its children's.
    """
    with gzip.open(target, "wb", compresslevel=1) as copies:
        rows = 0
        for copy in range(times):
            with gzip.open(source) as file:
                header = file.readline()
                copies.write(b"" if copy else header)
                for lines in iter(partial(file.readlines, 1 << 20), []):
                    copies.write(b"".join(line.replace(b",", b",%d-" % copy, 1) for line in lines))
                    rows += len(lines)
    return rows


COMMANDS = {
    make.__name__: make for make in (inspect, predict, build_qa, regress, signals, likelihood, compare)
}
COMMANDS["gazetune.signals"] = signals
CALL = "import sys, gazetune; gazetune.signals(**dict(each.split('=') for each in sys.argv[1:]))"


def measure(command: str, data: Path) -> list[str]:
    sizes, results = [], []
    for times in 1, 10:
        with tempfile.TemporaryDirectory() as folder:
            size, arguments = COMMANDS[command](data, Path(folder), times)
            sizes.append(size)
            start = ["-c", CALL] if command == "gazetune.signals" else ["analyze.py", command]
            results.append(run(*start, *arguments, GAZETUNE_CACHE=f"{folder}/cache"))
    figures = [f"{seconds:.1f} s, {gigabytes:.2f} GB" for seconds, gigabytes in results]
    return [command, sizes[0], *figures, f"{results[1].seconds / results[0].seconds:.1f}"]


if __name__ == "__main__":
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_dir() or set(sys.argv[2:]) - set(COMMANDS):
        sys.exit(f"{__doc__}\nCommands: {', '.join(COMMANDS)}.")
    lines = [measure(command, Path(sys.argv[1]).resolve()) for command in sys.argv[2:] or COMMANDS]
    print_table(("Command", "Usual size", "At that size", "At ten times", "Ratio"), lines, hardware())
