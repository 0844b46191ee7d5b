"""The difference between two arms, with a standard error that covers both seeds and passages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import sqrt
from typing import Self

import numpy as np
from scipy.special import chdtri

from analysis.comparison.statistics.run_variance import RunVariance, Variance

# Across folds, each passage helps to train the model that scores the others. At worst, the covariance
# that this adds between passages is as large as their variance.
SHARED_TRAINING = 2.0
UPPER_LIMIT = 0.7


@dataclass(frozen=True)
class Difference:
    estimate: float
    runs: Variance
    """What other seeds would change."""
    passages: Variance
    """What no number of seeds removes: the effect itself differs between passages."""
    seeds: float
    """In each arm; the harmonic mean if they differ."""

    @property
    def error(self) -> float:
        return sqrt(self.runs.value + self.passages.value)

    @property
    def freedom(self) -> float:
        """Satterthwaite's degrees of freedom.

        A few runs agree better than they should more often than not, and the formula then forgets how few
        they were. So it is given an upper limit of the run variance, which matters only where runs are few.
        """
        runs = self.runs.value * self.runs.freedom / chdtri(self.runs.freedom, UPPER_LIMIT)
        spread = runs**2 / self.runs.freedom + self.passages.value**2 / self.passages.freedom
        return float((runs + self.passages.value) ** 2 / spread) if spread else self.runs.freedom

    def with_seeds(self, seeds: int) -> Self:
        """The same difference and spreads, as if every arm had this many seeds."""
        value = self.runs.value * self.seeds / seeds
        freedom = self.runs.freedom * (seeds - 1) / (self.seeds - 1)
        return replace(self, runs=Variance(value, freedom), seeds=seeds)


class ScoreTable:
    """The scores of all arms of a family, from which any two are compared.

    `scores[arm]` is [seeds, questions], in the order of `seeds[arm]`. `passages` is [questions], and numbers
    each question's passage from 0. `across_folds` says that each passage was in training for the others.
    """

    def __init__(
        self,
        scores: Sequence[np.ndarray],
        seeds: Sequence[Sequence[int]],
        passages: np.ndarray,
        across_folds: bool = False,
    ) -> None:
        self._seeds = [tuple(each) for each in seeds]
        self._sizes = np.bincount(passages).astype(float)
        self._inflation = SHARED_TRAINING if across_folds else 1.0
        self._means = [each.mean(axis=1) for each in scores]
        self._pulls = [passage_pulls(each, passages) for each in scores] if len(self._sizes) > 1 else []
        self._variances: dict[tuple[int, ...] | None, RunVariance] = {}

    def estimate(self, arm: int, reference: int) -> float:
        return float(self._means[arm].mean() - self._means[reference].mean())

    def can_test(self, arm: int, reference: int) -> bool:
        return min(len(self._seeds[arm]), len(self._seeds[reference]), len(self._sizes)) > 1

    def difference(self, arm: int, reference: int) -> Difference:
        variance, first, second = self._run_variance(arm, reference)
        pulls = self._pulls[arm].mean(axis=0) - self._pulls[reference].mean(axis=0)
        # The churn is in both variances, and is counted with the runs.
        lasting = max(float(pulls @ pulls) - variance.churn_of_difference(first, second), 0.0)
        # Where a few passages hold most questions, there are in effect fewer passages.
        passages = self._sizes.sum() ** 2 / np.square(self._sizes).sum()
        return Difference(
            self.estimate(arm, reference),
            runs=variance.of_difference(first, second),
            passages=Variance(self._inflation * lasting, max(float(passages) - 1, 1.0)),
            seeds=2 / (1 / len(self._seeds[arm]) + 1 / len(self._seeds[reference])),
        )

    def unstable(self, arm: int, reference: int) -> list[int]:
        """Those of the two arms whose runs vary too much to share the others' variance."""
        variance, first, second = self._run_variance(arm, reference)
        return [each for each, place in [(arm, first), (reference, second)] if variance.is_unstable(place)]

    def _run_variance(self, arm: int, reference: int) -> tuple[RunVariance, int, int]:
        """The runs that speak for a pair, and its two places among them.

        A pair with the same seeds joins the arms that have those seeds too. Any other pair joins all arms.
        """
        shared = self._seeds[arm] if self._seeds[arm] == self._seeds[reference] else None
        arms = [each for each, seeds in enumerate(self._seeds) if len(seeds) > 1 and shared in (seeds, None)]
        if shared not in self._variances:
            means, pulls = [self._means[each] for each in arms], [self._pulls[each] for each in arms]
            self._variances[shared] = RunVariance(means, pulls, paired=shared is not None)
        return self._variances[shared], arms.index(arm), arms.index(reference)


def passage_pulls(scores: np.ndarray, passages: np.ndarray) -> np.ndarray:
    """[seeds, passages]: how far each passage moves a run's mean.

    A row's squares sum to the cluster-robust variance of that mean, with the small-sample correction CR2.
    """
    sizes, questions = np.bincount(passages), len(passages)
    totals = np.array([np.bincount(passages, weights=run) for run in scores])
    expected = scores.mean(axis=1, keepdims=True) * sizes
    return (totals - expected) / np.sqrt(questions * (questions - sizes))
