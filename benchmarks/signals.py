"""Surprisal beside minicons and wordsprobability, and saliency beside Captum, all in fp32.

    python -m benchmarks.signals DATA [ROW ...] [rounds=N] [clock=cpu] [profile=true]

DATA is a folder with decoder_attention/, provo_surprisal/, squad/ and zuco_sentiment/. The peers come with
`pip install -e .[benchmarks]`. Without a ROW, all are run. A tool's time is its best of all rounds and batch
sizes. clock=cpu counts the processor's time, for one thread on a machine that is busy with other work.
profile=true runs gazetune once more, for the share of its time that is matrix products.
"""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.processes import hardware, run
from datamodules.corpora.passages import Passage
from datamodules.corpora.qa import read_questions
from datamodules.corpora.questions import Question
from experiments.terminal.console import print_table

GPT2 = "openai-community/gpt2"
MASKED = "distilbert/distilbert-base-uncased"
ANSWERING = "distilbert/distilbert-base-cased-distilled-squad"


def sentences(data: Path) -> list[Question]:
    return _alone(pd.read_csv(data / "zuco_sentiment/sentences.csv")["text"].drop_duplicates().tolist()[:200])


def stories(data: Path) -> list[Question]:
    """A Natural Story, and passages of Provo joined into another. Each takes two windows."""
    files = data / "decoder_attention/story1.csv.gz", data / "provo_surprisal/gaze.csv.gz"
    story, provo = (pd.read_csv(file, keep_default_na=False)["word"].to_numpy() for file in files)
    return _alone([" ".join(words) for words in (story, provo[:1400])])


def opening(data: Path) -> list[Question]:
    return _alone([" ".join(stories(data)[0].passage.words[:90])])


def long_questions(data: Path) -> list[Question]:
    """One on each of SQuAD's longest passages that fit a window."""
    by_passage = {own.passage.text: own for own in read_questions(data / "squad/dev-v1.1.json").questions}
    return [own for text, own in by_passage.items() if 1500 < len(text) < 1750][:16]


def _alone(texts: list[str]) -> list[Question]:
    return [Question(str(id), Passage(str(id), " ".join(text.split()))) for id, text in enumerate(texts)]


@dataclass(frozen=True)
class Row:
    about: str
    model: str
    questions: Callable[[Path], list[Question]]
    peers: dict[str, list[int]]
    """With the batch sizes to try."""


ROWS = {
    "sentences": Row(
        "GPT-2 surprisal, sentences", GPT2, sentences, {"minicons": [16, 64], "wordsprobability": [1]}
    ),
    "stories": Row("GPT-2 surprisal, stories", GPT2, stories, {"minicons": [1], "wordsprobability": [1]}),
    "masking": Row(
        "DistilBERT by masking, sentences", MASKED, lambda data: sentences(data)[:16], {"captum": [64]}
    ),
    "opening": Row("DistilBERT by masking, a story's opening", MASKED, opening, {"captum": [4, 16]}),
    "answers": Row("DistilBERT's answers, long passages", ANSWERING, long_questions, {"captum": [1, 4]}),
}


def measure(row: Row, data: Path, rounds: int, clock: str, profile: bool) -> Iterator[list[str]]:
    questions = row.questions(data)
    entrants = [("gazetune", 0)]
    for peer, sizes in row.peers.items():
        entrants += [(peer, size) for size in sizes]
    best: dict[str, dict] = {}
    for tool, size in entrants * rounds:
        result = _attempt(tool, size, row.model, questions)
        if tool not in best or result[clock] < best[tool][clock]:
            best[tool] = result

    ours = best["gazetune"]
    for tool, result in best.items():
        work = f"{len(ours['values']):,} words" if result is ours else ""
        agreement = np.isclose(result["values"], ours["values"], rtol=1e-3, atol=0.01).mean()
        figures = f"{result[clock]:.1f} s", f"{result[clock] / ours[clock]:.2f}", f"{result['GB']:.1f} GB"
        yield [work, tool, *figures, f"{agreement:.1%}"]
    if profile:
        profiled = _attempt("profile", 0, row.model, questions)
        share = profiled["share"]
        yield [
            profiled["profile"],
            "our products alone",
            f"{share * ours[clock]:.1f} s",
            f"{share:.2f}",
            "",
            "",
        ]


def _attempt(tool: str, size: int, model: str, questions: list[Question]) -> dict:
    """With an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        work, result = Path(folder, "work.json"), Path(folder, "result.json")
        work.write_text(json.dumps({"model": model, "questions": list(map(asdict, questions))}))
        finished = run("-m", "benchmarks.signal_tools", tool, size, work, result, GAZETUNE_CACHE=folder)
        return json.loads(result.read_bytes()) | {"GB": finished.gigabytes}


if __name__ == "__main__":
    settings = dict(argument.split("=") for argument in sys.argv[2:] if "=" in argument)
    names = [argument for argument in sys.argv[2:] if "=" not in argument] or list(ROWS)
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_dir() or set(names) - set(ROWS):
        sys.exit(f"{__doc__}\nRows: {', '.join(ROWS)}.")
    rounds, clock = int(settings.get("rounds", 1)), settings.get("clock", "wall")
    for name in names:
        lines = list(measure(ROWS[name], Path(sys.argv[1]), rounds, clock, settings.get("profile") == "true"))
        print_table(
            ("Work", "Tool", "Time", "Over ours", "Peak", "Words that agree"), lines, ROWS[name].about
        )
    print(hardware())
