"""An arm is runs that differ only in seed and fold. A family is arms that differ only in their mask."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.comparison.inputs.metrics import MACRO_F1, macro_f1_by_question
from analysis.comparison.inputs.settings import SCORED_FILE, fold_of
from datamodules.corpora.same_passage import stored_passage_groups
from datamodules.files.records import read_json
from datamodules.stored.runs import PREDICTIONS, Run
from datamodules.stored.settings import Settings

ORACLE = "oracle"


@dataclass(frozen=True, eq=False)
class Arm:
    mask_label: str
    mask: Settings
    """The `mask.*` settings without that prefix, and without `control`."""
    control: str
    runs: list[Run]
    """By seed, and then by fold. Every seed has the same folds."""

    @property
    def label(self) -> str:
        if self.control == ORACLE:
            return f"{self.mask_label}, oracle (positive control)"
        return self.mask_label + ("" if self.control == "none" else f", {self.control} control")

    @property
    def is_baseline(self) -> bool:
        return self.mask["name"] == "none"

    @property
    def uses_gaze(self) -> bool:
        return not self.is_baseline and self.control == "none"

    @property
    def seeds(self) -> list[int]:
        return sorted({run.seed for run in self.runs})

    @cached_property
    def answers(self) -> pd.DataFrame:
        """A row for each run and question, in order: its scores, and the details that the run stored."""
        return pd.concat(map(_answers, self.runs))


@dataclass(frozen=True, eq=False)
class Family:
    title: str
    settings: Settings
    """What its runs share."""
    arms: list[Arm]
    """No mask first. Each mask is followed by its controls."""

    @property
    def runs(self) -> list[Run]:
        return [run for arm in self.arms for run in arm.runs]

    @property
    def baseline(self) -> Arm | None:
        return next((arm for arm in self.arms if arm.is_baseline), None)

    @cached_property
    def folds(self) -> list[int]:
        return sorted(set(map(fold_of, self.runs)))

    @property
    def joins_folds(self) -> bool:
        """Whether each fold scored its own passages. On a test file, all folds score the same ones."""
        return len(self.folds) > 1 and SCORED_FILE not in self.settings

    @cached_property
    def metrics(self) -> list[str]:
        """Those that every run has."""
        runs = self.runs
        shared = [key for key in runs[0].scores.columns[1:] if all(key in run.scores for run in runs)]
        if all(MACRO_F1 in run.metrics for run in runs):
            shared.insert(1, MACRO_F1)
        return shared

    @cached_property
    def passages(self) -> np.ndarray:
        """[questions]: each question's passage, numbered from 0."""
        keys = self.arms[0].answers["passage"].iloc[: self._questions]
        return stored_passage_groups(list(keys.index.astype(str)), keys)

    @cached_property
    def seen(self) -> np.ndarray | None:
        """[questions]: whether any run could train on the question's passage. None if no run says."""
        marks = [arm.answers["seen"].eq(True).to_numpy() for arm in self.arms if "seen" in arm.answers]
        if not marks:
            return None
        questions = np.concatenate(marks).reshape(-1, self._questions).any(axis=0)
        return np.isin(self.passages, self.passages[questions])

    def controls(self, arm: Arm) -> list[Arm]:
        """The controls that a mask must beat, which the oracle is not."""
        twins = [other for other in self.arms if other.mask == arm.mask]
        return [other for other in twins if arm.uses_gaze and other.control not in ("none", ORACLE)]

    def scores(self, arm: Arm, metric: str, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """[seeds, chosen questions]. A question that several folds scored gets their mean."""
        if metric != MACRO_F1:
            return self.column(arm, metric)[..., chosen].mean(axis=1)
        gold, predicted = (self.column(arm, key)[..., chosen] for key in ("gold", "prediction"))
        values = np.empty(gold.shape)
        for model in np.ndindex(gold.shape[:2]):
            values[model] = macro_f1_by_question(gold[model], predicted[model])
        return values.mean(axis=1)

    def column(self, arm: Arm, key: str) -> np.ndarray:
        """[seeds, folds that scored each question, questions]"""
        return arm.answers[key].to_numpy().reshape(len(arm.seeds), -1, self._questions)

    @cached_property
    def _questions(self) -> int:
        runs = self.arms[0].runs[: len(self.folds) if self.joins_folds else 1]
        return sum(len(run.scores) for run in runs)


def _answers(run: Run) -> pd.DataFrame:
    answers = run.scores.join(run.details)
    if "prediction" not in answers and (run.folder / PREDICTIONS).exists():  # Format 1 has them only there.
        answers["prediction"] = pd.Series(read_json(run.folder / PREDICTIONS))
    return answers
