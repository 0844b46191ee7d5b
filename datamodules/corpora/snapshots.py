"""The stored form of CLS attention snapshots."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from configs.errors import InputError
from datamodules.corpora.questions import Question
from datamodules.files.records import REMEDY, read_json, read_parquet
from datamodules.files.storage import atomic, check_format, write_text

FORMAT = 1
_REMEDY = "Restore it, or delete it to go on without."


@dataclass(frozen=True)
class Snapshot:
    """The CLS attention on a probe set at one optimizer step."""

    step: int
    attention: NDArray[np.float32]
    """[words, layers, heads], the passages end to end; NaN for words cut by the length limit."""
    scores: dict[str, float]
    """The task's scores on the probe set, in percent; empty where the probe is in another task's format."""


@dataclass(frozen=True)
class Probe:
    """The questions that attention was taken on."""

    questions: Sequence[Question]
    words: pd.DataFrame
    """A row for each row of `attention`: `passage` (the question id), `word_index`, `word`, `tokens` (how
    many the word has) and `missing` (cut by the length limit)."""
    biased: bool = False
    """Whether the gaze bias was on, which makes a comparison with the same gaze circular."""


@dataclass(frozen=True)
class Snapshots:
    """A run's snapshots. Iterating reads them one at a time, in step order."""

    folder: Path
    probe: Probe
    steps: list[int]

    @property
    def words(self) -> pd.DataFrame:
        return self.probe.words

    def at(self, step: int) -> Snapshot:
        if step not in self.steps:
            raise InputError(f"{self.folder} has no step {step}. It has: {', '.join(map(str, self.steps))}.")
        path = step_path(self.folder, step)
        try:
            with safetensors.safe_open(path, "numpy") as file:
                check_format(file.metadata()["format"], FORMAT, path)
                snapshot = Snapshot(step, file.get_tensor("attention"), json.loads(file.metadata()["scores"]))
        except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged ({error}). {_REMEDY}") from error
        if snapshot.attention.ndim != 3 or len(snapshot.attention) != len(self.words):
            raise InputError(f"{path} was not taken on the {len(self.words):,} words beside it. {_REMEDY}")
        return snapshot

    def __iter__(self) -> Iterator[Snapshot]:
        return map(self.at, self.steps)


def load_snapshots(run: str | Path) -> Snapshots:
    """Open the attention snapshots of a run.

    Args:
        run: The run's folder.

    Returns:
        The stored `steps`, and the probe set's `words` as a DataFrame. `at(step)`, or a loop over it, gives
        a snapshot: its `scores` in percent, and its `attention` as [words, layers, heads].

    >>> snapshots = gazetune.load_snapshots("runs/first")
    >>> snapshots.steps, len(snapshots.at(3).attention) == len(snapshots.words)
    ([0, 1, 2, 3], True)
    """
    folder = Path(run) / "snapshots"
    # A file manager's "step-000128 copy.safetensors" is no step.
    names = (re.fullmatch(r"step-([0-9]+)", path.stem) for path in folder.glob("*.safetensors"))
    steps = sorted(int(name[1]) for name in names if name)
    if not steps:
        raise InputError(f"{run} holds no snapshots. Name a run folder trained with snapshots=exponential.")
    return Snapshots(folder, _load_probe(folder), steps)


def _load_probe(folder: Path) -> Probe:
    stored, words = read_json(folder / "probe.json"), read_parquet(folder / "words.parquet")
    try:
        check_format(stored["format"], FORMAT, folder / "probe.json")
        probe = Probe([Question.from_dict(fields) for fields in stored["questions"]], words, stored["biased"])
        expected = [word for question in probe.questions for word in question.passage.words]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{folder / 'probe.json'} is damaged ({error!r}). {REMEDY}") from error
    if not {"passage", "word_index", "word", "missing"} <= set(words) or words["word"].tolist() != expected:
        raise InputError(f"{folder}: words.parquet does not hold the words of probe.json. {REMEDY}")
    return probe


def step_path(folder: Path, step: int) -> Path:
    return folder / f"step-{step:06d}.safetensors"


def save_probe(folder: Path, probe: Probe) -> None:
    stored = {"format": FORMAT, "biased": probe.biased, "questions": [asdict(q) for q in probe.questions]}
    write_text(folder / "probe.json", json.dumps(stored))
    with atomic(folder / "words.parquet") as scratch:
        probe.words.to_parquet(scratch, index=False)


def save_snapshot(folder: Path, snapshot: Snapshot) -> None:
    metadata = {"format": str(FORMAT), "scores": json.dumps(snapshot.scores)}
    with atomic(step_path(folder, snapshot.step)) as scratch:
        scratch.write_bytes(safetensors.numpy.save({"attention": snapshot.attention}, metadata))
