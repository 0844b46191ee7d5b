"""A model as the analysis sees it: named signals on the words of a probe set."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.regression.inputs.names import ATTENTION, is_yardstick
from configs.errors import InputError
from datamodules.corpora.snapshots import Probe, Snapshot, load_snapshots

type Values = NDArray[np.float32]
"""One signal: [words], or [words, layers, heads]."""

WORD = ["passage", "word_index", "word"]
PROBE_REMEDY = (
    "Train with snapshots.questions=FILE to take snapshots on the corpus's questions, "
    "or give model=RUN in place of run=RUN to analyse the final weights on any text."
)


@dataclass(frozen=True)
class Model:
    """Build one with `from_run`, `from_attention` or `from_signals`."""

    name: str
    probe: Probe
    steps: Sequence[int]
    at: Callable[[int], Snapshot] | None
    """Gives the CLS attention at a step; None where that is not analysed."""
    twin: Model | None = None
    """The same architecture and input format with random weights."""
    signals: Mapping[str, Values] = field(default_factory=dict)
    """Its other signals by name, at the last step, with a row for each row of `probe.words`."""

    @classmethod
    def from_run(cls, run: str | Path, name: str | None = None) -> Self:
        """A run's snapshots of CLS attention, which stay on disk until each is needed.

        Args:
            run: A run folder that was trained with snapshots.
            name: What the tables call it. By default, the folder's name.
        """
        stored = load_snapshots(run)
        return cls(name or Path(run).resolve().name, stored.probe, stored.steps, stored.at)._checked()

    @classmethod
    def from_attention(cls, name: str, probe: Probe, attention: Values, step: int = 0) -> Self:
        """CLS attention that is already in memory.

        Args:
            name: What the tables call the model.
            probe: The questions and words that it read.
            attention: [words, layers, heads], with a row for each row of `probe.words`.
            step: The training step to file it under.
        """
        return cls(name, probe, [step], lambda step: Snapshot(step, attention, {}))._checked()

    @classmethod
    def from_signals(cls, name: str, probe: Probe, signals: Mapping[str, Values], step: int = 0) -> Self:
        """Any signals that are already in memory.

        Args:
            name: What the tables call the model.
            probe: The questions and words that it read.
            signals: By name, [words] or [words, layers, heads] in any unit, with a row for each row of
                `probe.words`. NaN marks a word without a value. `cls` is CLS attention.
            step: The training step to file them under.
        """
        if "cls" in signals:
            model = cls.from_attention(name, probe, signals["cls"], step)
        else:
            model = cls(name, probe, [step], None)
        return model.with_signals(probe, {name: values for name, values in signals.items() if name != "cls"})

    def with_signals(self, probe: Probe, signals: Mapping[str, Values]) -> Self:
        """With more signals of the last step, taken on `probe`: the same words, or some of them."""
        rows, placed = _rows_in(probe, self.probe.words), dict(self.signals)
        for name, values in signals.items():
            if is_yardstick(name) or name == ATTENTION:
                raise InputError(f"The report has a use of its own for the name {name}. Rename that signal.")
            if values.ndim not in (1, 3) or len(values) != len(probe.words):
                raise InputError(
                    f"The signal {name} of {self.name} has the shape {list(values.shape)}, "
                    f"but needs [{len(probe.words)}] or [{len(probe.words)}, layers, heads]."
                )
            placed[name] = values[rows].astype(np.float32, copy=False)
            placed[name][rows < 0] = np.nan
        return replace(self, signals=placed)

    def snapshots(self) -> Iterator[Snapshot]:
        """One at a time, in step order."""
        if self.at:
            yield from map(self.at, self.steps)

    def last_signals(self) -> dict[str, Values]:
        """Every signal at the last step, under the name that the tables give it."""
        attention = {ATTENTION: self.at(self.steps[-1]).attention} if self.at else {}
        return attention | dict(self.signals)

    def rows_of(self, words: pd.DataFrame) -> NDArray[np.int64]:
        """[words]: each word's row in the signals; -1 where the probe lacks it or the model cut it."""
        return _rows_in(self.probe, words)

    def check_covers(self, words: pd.DataFrame, folds: int) -> None:
        """Refuse a probe set that holds too few of the passages, or other words under their ids."""
        shared = words[words["passage"].isin(self.probe.words["passage"].unique())]
        if shared["passage"].nunique() < folds:
            raise InputError(
                f"The probe set of {self.name} holds {shared['passage'].nunique()} of the "
                f"{words['passage'].nunique():,} passages, and {folds} folds need {folds}. {PROBE_REMEDY}"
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
        for snapshot in self.snapshots():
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


def _rows_in(probe: Probe, words: pd.DataFrame) -> NDArray[np.int64]:
    numbered = probe.words[WORD].assign(row=np.arange(len(probe.words)))
    seen = numbered[~probe.words["missing"].to_numpy(bool)]
    return words[WORD].merge(seen, how="left", on=WORD)["row"].fillna(-1).to_numpy(np.int64)
