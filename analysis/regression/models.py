"""A model as the analysis sees it: attention on a probe set, at one training step or many."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from configs.errors import InputError
from datamodules.corpora.snapshots import Probe, Snapshot, load_snapshots

WORD = ["passage", "word_index", "word"]
PROBE_REMEDY = (
    "Train with snapshots.questions=FILE to take snapshots on the corpus's questions, "
    "or give model=RUN in place of run=RUN to analyse the final weights on any text."
)


@dataclass(frozen=True)
class Model:
    name: str
    probe: Probe
    steps: Sequence[int]
    at: Callable[[int], Snapshot]
    twin: Model | None = None
    """The same architecture and input format with random weights."""

    @classmethod
    def from_run(cls, run: str | Path, name: str | None = None) -> Self:
        """A run's snapshots, which stay on disk until each is needed."""
        stored = load_snapshots(run)
        return cls(name or Path(run).resolve().name, stored.probe, stored.steps, stored.at)._checked()

    @classmethod
    def from_attention(cls, name: str, probe: Probe, attention: NDArray[np.float32], step: int = 0) -> Self:
        """`attention` is [words, layers, heads], with a row for each row of `probe.words`."""
        return cls(name, probe, [step], lambda step: Snapshot(step, attention, {}))._checked()

    def rows_of(self, words: pd.DataFrame) -> NDArray[np.int64]:
        """[words]: the row of attention for each word; -1 where the probe lacks it or the model cut it."""
        own = self.probe.words[WORD].assign(row=np.arange(len(self.probe.words)))
        own = own[~self.probe.words["missing"].to_numpy(bool)]
        return words[WORD].merge(own, how="left", on=WORD)["row"].fillna(-1).to_numpy(np.int64)

    def check_covers(self, words: pd.DataFrame, folds: int) -> None:
        """Refuse a probe set that holds too few of the passages, or other words under their ids."""
        shared = words[words["passage"].isin(self.probe.words["passage"].unique())]
        if (count := shared["passage"].nunique()) < folds:
            raise InputError(
                f"The probe set of {self.name} holds {count} of the {words['passage'].nunique():,} passages, "
                f"and {folds} folds need {folds}. {PROBE_REMEDY}"
            )
        pairs = shared[WORD].merge(self.probe.words[WORD], how="left", on=WORD[:2], suffixes=("", "_probed"))
        for row in pairs[pairs["word"] != pairs["word_probed"]].fillna("").itertuples():
            raise InputError(
                f"Word {row.word_index + 1} of {row.passage} is {row.word!r}, but {row.word_probed!r} in the "
                f"probe set of {self.name}. {PROBE_REMEDY}"
            )

    def _checked(self) -> Self:
        """Read every snapshot once, so that a bad one is found before the long work."""
        seen, size = ~self.probe.words["missing"].to_numpy(bool), None
        for snapshot in map(self.at, self.steps):
            attention, place = snapshot.attention, f"{self.name} at step {snapshot.step}"
            size = size or attention.shape[1:]
            if attention.ndim != 3 or attention.shape != (len(seen), *size):
                raise InputError(
                    f"The attention of {place} has the shape {list(attention.shape)}, but every step needs "
                    f"the same [{len(seen)}, layers, heads]. Remove any snapshot that is another run's."
                )
            if not np.isfinite(attention.sum(axis=(1, 2))[seen]).all():
                raise InputError(
                    f"The attention of {place} is not finite, so training may have diverged. "
                    "Remove that snapshot to analyse the others."
                )
        return self
