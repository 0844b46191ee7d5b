"""How much a score varies between runs, estimated from all the arms that vary alike."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

# An arm is tested for varying more than the others. Keeping it out of the pool narrows the others' intervals,
# so that takes strong evidence. Judging it by its own runs widens only its own, so a suspicion is enough.
LENDS_ABOVE_P, BORROWS_ABOVE_P = 0.003, 0.05
TINY = 1e-12


class Variance(NamedTuple):
    value: float
    freedom: float


class RunVariance:
    """The runs of several arms: a table of arms by seeds if `paired`, else independent samples.

    `means[arm]` is [seeds], each run's score. `pulls[arm]` is [seeds, passages], see `passage_pulls`.
    Churn is the part of the variance that comes from each run getting other passages right. It is
    measured on every passage, so it is known well even where the runs are few.
    """

    def __init__(self, means: Sequence[np.ndarray], pulls: Sequence[np.ndarray], paired: bool) -> None:
        self.paired = paired
        self.seeds = np.array([len(each) for each in means])
        self.scores = self._covariance(means)
        self.churn = self._covariance(pulls)

    def of_difference(self, first: int, second: int) -> Variance:
        """The variance, over runs, of the difference between two arms' mean scores."""
        churn = self.churn_of_difference(first, second)
        weight = 1 / self.seeds[first] + 1 / self.seeds[second]
        pooled, pooled_churn = _residual(self.scores, self._pool), _residual(self.churn, self._pool)
        excess = weight * max(pooled - pooled_churn, 0.0)
        if pooled_churn > TINY:  # Arms that are stuck at the floor or the ceiling would dilute the excess.
            excess *= max(churn / (weight * pooled_churn), 1.0)
        if self.is_unstable(first) or self.is_unstable(second):
            own = self._between(self.scores, first, second)
            return Variance(max(own, churn + excess), min(self.seeds[first], self.seeds[second]) - 1.0)
        return Variance(churn + excess, self._pooled_freedom)

    def churn_of_difference(self, first: int, second: int) -> float:
        return self._between(self.churn, first, second)

    def is_unstable(self, arm: int) -> bool:
        """Whether an arm varies so much more than the others that it is judged by its own runs."""
        others = [other for other in self._pool if other != arm]
        return arm not in self._pool or (len(others) > 1 and self._p_of_spread(arm, others) < BORROWS_ABOVE_P)

    @cached_property
    def _pool(self) -> list[int]:
        """The arms that lend their variance.

        Two wild arms would hide each other. So up to half are set aside in turn, the wildest first,
        and the last one that stands out takes all before it along (as in Rosner's test for outliers).
        """
        pool = rest = list(range(len(self.seeds)))
        for _ in range((len(rest) - 1) // 2):
            block = _among(self.scores, rest)
            spreads = block.diagonal() - 2 * block.mean(axis=1)
            wildest = rest[spreads.argmax()]
            rest = [arm for arm in rest if arm != wildest]
            if self._p_of_spread(wildest, rest) < LENDS_ABOVE_P:
                pool = rest
        return pool

    @cached_property
    def _pooled_freedom(self) -> float:
        """Arms that copy each other, or hardly vary, add no degrees of freedom (Greenhouse and Geisser)."""
        churn, freedom = _among(self.churn, self._pool), self.seeds[self._pool] - 1
        if _residual(self.churn, self._pool) <= TINY:
            return self._freedom(self._pool)
        if self.paired:
            centred = churn - churn.mean(axis=0) - churn.mean(axis=1, keepdims=True) + churn.mean()
            return float(freedom[0] * centred.trace() ** 2 / np.square(centred).sum())
        return float(churn.trace() ** 2 / (churn.diagonal() ** 2 / freedom).sum())

    def _freedom(self, arms: list[int]) -> float:
        freedom = self.seeds[arms] - 1
        return float(freedom[1:].sum() if self.paired else freedom.sum())

    def _p_of_spread(self, arm: int, others: list[int]) -> float:
        """The F test that an arm varies no more than the others."""
        spread = self.scores[arm, arm]
        if self.paired:  # What a seed does to every arm is taken out.
            spread += _among(self.scores, others).mean() - 2 * self.scores[arm, others].mean()
            spread /= 1 + 1 / len(others)
        usual = max(_residual(self.scores, others), _residual(self.churn, others), TINY)
        return float(fdtrc(self.seeds[arm] - 1, self._freedom(others), max(spread, 0.0) / usual))

    def _between(self, covariance: np.ndarray, first: int, second: int) -> float:
        own = covariance[first, first] / self.seeds[first] + covariance[second, second] / self.seeds[second]
        return max(float(own - 2 * covariance[first, second] / self.seeds[first]), 0.0)

    def _covariance(self, values: Sequence[np.ndarray]) -> np.ndarray:
        """[arms, arms]: over seeds, and summed over passages if there are any."""
        if not self.paired:
            return np.diag([each.var(axis=0, ddof=1).sum() for each in values])
        table = np.stack(values)
        deviations = (table - table.mean(axis=1, keepdims=True)).reshape(len(table), -1)
        return deviations @ deviations.T / (self.seeds[0] - 1)


def _among(covariance: np.ndarray, arms: list[int]) -> np.ndarray:
    return covariance.take(arms, axis=0).take(arms, axis=1)


def _residual(covariance: np.ndarray, arms: list[int]) -> float:
    """The residual mean square of these arms' table: the variance of one run, less what its seed explains."""
    block = _among(covariance, arms)
    return float(block.trace() - block.sum() / len(arms)) / (len(arms) - 1)
