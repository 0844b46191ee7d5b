"""Each mask against no mask and against its controls."""

from dataclasses import dataclass
from typing import NamedTuple

from analysis.comparison.families import Arm, Family
from analysis.comparison.statistics import ALPHA, Finding, difference, judge
from configs.errors import InputError

PRIMARY_METRICS = ("exact_match", "accuracy")


class Contrast(NamedTuple):
    arm: Arm
    reference: Arm
    estimate: float
    finding: Finding
    seeds_needed: int | None
    """Seeds per arm that would settle an open difference; None if it is settled, or no number would."""
    passage_margin: float

    @property
    def outcome(self) -> str:
        if not self.finding.significant:
            return "unclear"
        return "better" if self.estimate > 0 else "worse"


@dataclass(frozen=True)
class Comparison:
    family: Family
    metric: str
    contrasts: list[Contrast]
    untested: list[tuple[Arm, Arm]]
    """Pairs with a single seed on one side, or a single passage."""


def compare(family: Family, metric: str | None = None) -> Comparison:
    metric = metric or next((name for name in PRIMARY_METRICS if name in family.metrics), family.metrics[0])
    if metric not in family.metrics:
        raise InputError(
            f"The runs of {family.title} have no {metric}. Choose metric= from: {', '.join(family.metrics)}."
        )
    passages, pairs = family.passages, _pairs(family)
    tested = [pair for pair in pairs if passages.any() and all(len(arm.runs) > 1 for arm in pair)]
    differences = [
        difference(arm.scores(metric), reference.scores(metric), passages, arm.seeds == reference.seeds)
        for arm, reference in tested
    ]
    contrasts = []
    for (arm, reference), each, finding in zip(tested, differences, judge(differences), strict=True):
        alpha = ALPHA / len(tested)
        needed = None if finding.significant else each.seeds_needed(alpha)
        contrasts.append(Contrast(arm, reference, each.estimate, finding, needed, each.passage_margin(alpha)))
    return Comparison(family, metric, contrasts, [pair for pair in pairs if pair not in tested])


def _pairs(family: Family) -> list[tuple[Arm, Arm]]:
    """A control meets no mask only if its own mask is absent: every further test widens all intervals."""
    baseline = [family.baseline] if family.baseline else []
    references = {*baseline, *(control for arm in family.arms for control in family.controls(arm))}
    masks = [arm for arm in family.arms if arm not in references]
    return [(arm, reference) for arm in masks for reference in (*baseline, *family.controls(arm))]
