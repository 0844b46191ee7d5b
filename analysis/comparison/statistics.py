"""The difference between two sets of runs, with an interval that covers both seeds and passages."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import exp, hypot, log, sqrt
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtrit

ALPHA = 0.05
SMALLEST_P = 1e-12
MOST_SEEDS = 10_000


class Spread(NamedTuple):
    """How the score varies between the runs of one arm, or between pairs of runs, as variances of one run."""

    seeds: int
    between_seeds: float
    churn: float
    """The part that comes from each run getting other passages right."""


@dataclass(frozen=True)
class Difference:
    estimate: float
    spreads: tuple[Spread, ...]
    """One if the seeds are paired, else one for each arm."""
    passage_variance: float
    """The variance of the estimate over samples of passages, churn included."""
    passage_freedom: float

    @property
    def churn(self) -> float:
        return sum(spread.churn / spread.seeds for spread in self.spreads)

    @property
    def lasting_variance(self) -> float:
        """What no number of seeds removes: the effect itself differs between passages."""
        return max(self.passage_variance - self.churn, 0.0)

    def terms(self) -> list[tuple[float, float]]:
        """The parts of the estimate's variance, each with its degrees of freedom."""
        seeds = [(spread.between_seeds / spread.seeds, spread.seeds - 1.0) for spread in self.spreads]
        # Both sources hold the churn, so it comes off once; but seeds that agree by luck must not erase it.
        counted_twice = min(self.churn, sum(variance for variance, _ in seeds))
        return [*seeds, (max(self.passage_variance - counted_twice, 0.0), self.passage_freedom)]

    def margin(self, alpha: float) -> float:
        """Half the width of the 1 - alpha interval.

        Each term takes its own t quantile (Banerjee's interval). One quantile at Satterthwaite's degrees of
        freedom covers too little: when three seeds happen to agree, it forgets that there were only three.
        """
        return hypot(*(_t(freedom, alpha) * sqrt(variance) for variance, freedom in self.terms()))

    def passage_margin(self, alpha: float) -> float:
        """The margin that endless seeds would leave."""
        return _t(self.passage_freedom, alpha) * sqrt(self.lasting_variance)

    def p_value(self) -> float:
        """The alpha at which the interval just reaches zero."""
        size = abs(self.estimate)
        if size < 1e-9:  # Equal scores, summed in another order.
            return 1.0
        if size >= self.margin(SMALLEST_P):
            return SMALLEST_P
        return exp(brentq(lambda x: self.margin(exp(x)) - size, log(SMALLEST_P), 0.0, xtol=1e-8))

    def with_seeds(self, seeds: int) -> Difference:
        """The same difference and spreads, as if every arm had this many seeds."""
        more = replace(self, spreads=tuple(spread._replace(seeds=seeds) for spread in self.spreads))
        return replace(more, passage_variance=self.lasting_variance + more.churn)

    def seeds_needed(self, alpha: float) -> int | None:
        """The fewest seeds per arm whose interval would leave out zero; None if no number would."""
        counts = range(min(spread.seeds for spread in self.spreads) + 1, MOST_SEEDS + 1)
        size = abs(self.estimate)
        first = bisect_left(counts, True, key=lambda seeds: self.with_seeds(seeds).margin(alpha) < size)
        return counts[first] if first < len(counts) else None


class Finding(NamedTuple):
    """A difference, judged together with the others of its family."""

    low: float
    high: float
    p: float
    p_holm: float

    @property
    def significant(self) -> bool:
        return self.p_holm < ALPHA


def difference(scores: np.ndarray, reference: np.ndarray, passages: np.ndarray, paired: bool) -> Difference:
    """The mean of `scores` minus that of `reference`.

    Both are [seeds, questions], with at least two seeds, in the same order if `paired`.
    `passages` is [questions] and numbers each question's passage from 0; there are at least two.
    """
    sizes = np.bincount(passages).astype(float)
    parts = [scores - reference] if paired else [scores, -reference]
    pulls = [_passage_pulls(part, passages, sizes) for part in parts]
    spreads = (
        Spread(len(part), float(part.mean(axis=1).var(ddof=1)), float(pull.var(axis=0, ddof=1).sum()))
        for part, pull in zip(parts, pulls, strict=True)
    )
    # Where a few passages hold most questions, there are in effect fewer passages.
    effective_passages = (sizes**2).sum() ** 2 / (sizes**4).sum()
    return Difference(
        estimate=float(scores.mean() - reference.mean()),
        spreads=tuple(spreads),
        passage_variance=float(np.square(sum(pull.mean(axis=0) for pull in pulls)).sum()),
        passage_freedom=max(float(effective_passages) - 1, 1.0),
    )


def judge(differences: Sequence[Difference]) -> list[Finding]:
    """Holm's correction, and intervals that leave out zero exactly where it finds a difference.

    Each interval is at Bonferroni's level, so that all hold together. A difference that only a later
    step of Holm's procedure finds takes that step's level.
    """
    count = len(differences)
    p_values = [each.p_value() for each in differences]
    findings, p_holm = {}, 0.0
    for step, index in enumerate(sorted(range(count), key=p_values.__getitem__)):
        p, each = p_values[index], differences[index]
        p_holm = min(max(p_holm, p * (count - step)), 1.0)
        found_late = p_holm < ALPHA <= p * count
        margin = each.margin(ALPHA / (count - step if found_late else count))
        findings[index] = Finding(each.estimate - margin, each.estimate + margin, p, p_holm)
    return [findings[index] for index in range(count)]


def _passage_pulls(scores: np.ndarray, passages: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """[seeds, passages]: how far each passage moves a run's mean.

    A row's squares sum to the cluster-robust variance of that mean, with the small-sample correction CR2.
    """
    totals = np.stack([np.bincount(passages, weights=run - run.mean()) for run in scores])
    return totals / np.sqrt(len(passages) * (len(passages) - sizes))


def _t(freedom: float, alpha: float) -> float:
    return -float(stdtrit(freedom, alpha / 2))
