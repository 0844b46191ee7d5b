"""One family's comparison: each mask against no mask, and against its controls."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cached_property
from math import nan

import numpy as np
import pandas as pd

from analysis.comparison.inputs.families import ORACLE, Arm, Family
from analysis.comparison.inputs.metrics import DEFAULTS, Metric, metric_named
from analysis.comparison.statistics.decisions import Decision, decide
from analysis.comparison.statistics.difference import ScoreTable
from configs.schema.compare import Passages


class Outcome(StrEnum):
    better = auto()
    worse = auto()
    unclear = auto()
    unchanged = auto()
    """With the same seed, every question has the same score in both arms."""
    untested = auto()


@dataclass(frozen=True, eq=False)
class Contrast:
    """An arm minus its reference. Figures are in the metric's unit, and NaN where there is none."""

    arm: Arm
    reference: Arm
    estimate: float
    possible: tuple[float, float]
    """The differences that would take the reference's score to the metric's lowest and highest value."""
    decision: Decision | None
    same_scores: bool = False
    same_predictions: bool = False
    unstable: list[Arm] = field(default_factory=list)
    """Those of the two whose runs vary too much to share the other arms' variance."""

    @cached_property
    def outcome(self) -> Outcome:
        if self.same_scores:
            return Outcome.unchanged
        if self.decision is None:
            return Outcome.untested
        return {1: Outcome.better, -1: Outcome.worse, 0: Outcome.unclear}[self.decision.sign]

    @property
    def interval(self) -> tuple[float, float]:
        """Cut off where a score would become impossible."""
        if self.decision is None:
            return nan, nan
        margin = self.decision.margin
        return max(self.estimate - margin, self.possible[0]), min(self.estimate + margin, self.possible[1])

    @property
    def ruled_out(self) -> float:
        """Gains above this are ruled out. NaN if no possible gain is."""
        return self._if_possible(self.estimate + self.decision.margin) if self.decision else nan

    @property
    def detectable(self) -> float:
        """The smallest gain that a study like this finds four times in five. NaN if no possible gain is."""
        return self._if_possible(self.decision.detectable) if self.decision else nan

    def _if_possible(self, gain: float) -> float:
        return gain if gain < self.possible[1] else nan


@dataclass(frozen=True, eq=False)
class Comparison:
    family: Family
    metric: Metric
    chosen: np.ndarray
    """[questions]: true for those that the verdict rests on."""
    contrasts: list[Contrast]

    @property
    def passage_count(self) -> int:
        return len(np.unique(self.family.passages[self.chosen]))

    @property
    def tested(self) -> list[Contrast]:
        return [each for each in self.contrasts if each.decision]

    @property
    def question_groups(self) -> dict[str, np.ndarray]:
        """The questions on unseen passages and those on seen ones, if there are both."""
        seen = self.family.seen
        return {} if seen is None or seen.all() or not seen.any() else {"unseen": ~seen, "seen": seen}


def compare_family(
    family: Family, metric: str | None = None, passages: Passages = Passages.unseen
) -> Comparison:
    """`metric` is one of the family's. By default it is exact match or accuracy."""
    default = next((key for key in DEFAULTS if key in family.metrics), family.metrics[0])
    tested = metric_named(metric or default)
    chosen = _chosen_questions(family, passages)
    arms = family.arms
    scores = [family.scores(arm, tested.key, chosen) for arm in arms]
    numbers = pd.factorize(family.passages[chosen])[0]
    table = ScoreTable(scores, [arm.seeds for arm in arms], numbers, family.joins_folds)

    baseline = arms.index(family.baseline) if family.baseline else None
    controls, oracles = _masks_with_controls(family), _oracles(family)
    decisions = decide(table, baseline, controls, oracles)
    contrasts = []
    for first, second in _pairs(baseline, controls, oracles):
        arm, reference = arms[first], arms[second]
        same_scores = _same_for_each_seed(arm, scores[first], reference, scores[second])
        decision = None if same_scores else decisions.get((first, second))
        level = float(scores[second].mean())
        contrast = Contrast(
            arm,
            reference,
            estimate=0.0 if same_scores else table.estimate(first, second),
            possible=(tested.lowest - level, tested.highest - level),
            decision=decision,
            same_scores=same_scores,
            same_predictions=_same_predictions(family, arm, reference, chosen),
            unstable=[arms[each] for each in table.unstable(first, second)] if decision else [],
        )
        contrasts.append(contrast)
    return Comparison(family, tested, chosen, contrasts)


def _chosen_questions(family: Family, passages: Passages) -> np.ndarray:
    if passages is Passages.all or family.seen is None or family.seen.all():
        return np.ones(len(family.passages), bool)
    return ~family.seen


def _masks_with_controls(family: Family) -> dict[int, list[int]]:
    """By place in the family. A control whose own mask is absent stands as a mask."""
    arms = family.arms
    controls = {arm: family.controls(arm) for arm in arms if not arm.is_baseline and arm.control != ORACLE}
    taken = set().union(*controls.values())
    return {arms.index(arm): list(map(arms.index, own)) for arm, own in controls.items() if arm not in taken}


def _oracles(family: Family) -> list[int]:
    return [place for place, arm in enumerate(family.arms) if arm.control == ORACLE]


def _pairs(baseline: int | None, controls: dict[int, list[int]], oracles: list[int]) -> list[tuple[int, int]]:
    first = [] if baseline is None else [baseline]
    pairs = []
    for arm in [*controls, *oracles]:
        pairs += [(arm, reference) for reference in first + controls.get(arm, [])]
    return pairs


def _same_predictions(family: Family, arm: Arm, reference: Arm, chosen: np.ndarray) -> bool:
    if "prediction" not in arm.answers or "prediction" not in reference.answers:
        return False
    own, other = (family.column(each, "prediction")[..., chosen] for each in (arm, reference))
    return _same_for_each_seed(arm, own, reference, other)


def _same_for_each_seed(arm: Arm, own: np.ndarray, reference: Arm, other: np.ndarray) -> bool:
    """Whether two arms' values, [seeds, ...], are equal for every seed of the arm that has fewer."""
    shared, first, second = np.intersect1d(arm.seeds, reference.seeds, return_indices=True)
    return len(shared) == min(len(own), len(other)) and np.array_equal(own[first], other[second])
