"""The stored form of CLS attention snapshots."""

import json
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
from datamodules.corpora.storage import atomic, check_format, write_text

FORMAT = 1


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
                return Snapshot(step, file.get_tensor("attention"), json.loads(file.metadata()["scores"]))
        except safetensors.SafetensorError as error:
            raise InputError(
                f"{path} is damaged ({error}). Restore it, or delete it to go on without."
            ) from error

    def __iter__(self) -> Iterator[Snapshot]:
        return map(self.at, self.steps)


def load_snapshots(run: str | Path) -> Snapshots:
    """Open the snapshots of a run folder.

    >>> snapshots = load_snapshots("runs/NAME")  # doctest: +SKIP
    >>> last = snapshots.at(snapshots.steps[-1])  # doctest: +SKIP
    >>> snapshots.words.assign(attention=last.attention[:, -1].mean(axis=1))  # doctest: +SKIP
    """
    folder = Path(run) / "snapshots"
    steps = sorted(int(path.stem.removeprefix("step-")) for path in folder.glob("step-*.safetensors"))
    if not steps:
        raise InputError(f"{run} holds no snapshots. Name a run folder trained with snapshots=exponential.")
    stored = json.loads((folder / "probe.json").read_text(encoding="utf-8"))
    check_format(stored["format"], FORMAT, folder / "probe.json")
    questions = [Question.from_dict(fields) for fields in stored["questions"]]
    return Snapshots(
        folder, Probe(questions, pd.read_parquet(folder / "words.parquet"), stored["biased"]), steps
    )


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
