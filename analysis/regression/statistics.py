"""Uncertainty over passages. Passages that share a text count as one observation's worth of evidence."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import optimize, special, stats

from analysis.regression.least_squares import Floats

LEVEL = 0.95
RESAMPLES_AT_ONCE = 500


class Estimate(NamedTuple):
    """A mean with its 95% interval."""

    mean: float
    low: float
    high: float
    p: float
    """Two-sided, against 0."""


class Sample(NamedTuple):
    """Values of passages, added up by text."""

    sums: Floats
    """[texts]: the sum of each text's values."""
    counts: NDArray[np.int64]
    """[texts]: how many values each text has."""

    @classmethod
    def of(cls, values: ArrayLike, texts: ArrayLike) -> Sample:
        """From [passages] values and the [passages] labels of their texts. NaN values are left out.

        >>> sample = Sample.of([0.25, 0.5, 0.75, float("nan")], texts=["a", "a", "b", "c"])
        >>> sample.mean, sample.passages, sample.texts
        (0.5, 3, 2)
        """
        known = ~np.isnan(np.asarray(values))
        codes = np.unique(np.asarray(texts)[known], return_inverse=True)[1]
        return cls(np.bincount(codes, np.asarray(values)[known]).astype(float), np.bincount(codes))

    @property
    def texts(self) -> int:
        return len(self.counts)

    @property
    def passages(self) -> int:
        return int(self.counts.sum())

    @property
    def mean(self) -> float:
        return float(self.sums.sum() / self.passages)

    @property
    def deviations(self) -> Floats:
        """[texts]: how far each text's sum lies from what the mean would give it."""
        return self.sums - self.mean * self.counts if self.texts else self.sums

    def widened(self, factor: float) -> Sample:
        """The same mean, with every text `factor` times as far from it."""
        return Sample(self.sums + (factor - 1) * self.deviations, self.counts)


def floored(scores: Floats) -> Floats:
    """[passages] held-out r, raised to a mean of 0 if it is below, for comparing with another.

    Where there is nothing to predict, the training folds tend to lean the other way from the held-out one.
    The negative r that follows is no worse than 0, and another score gains nothing by lying above it.
    """
    known = scores[~np.isnan(scores)]
    return scores - min(known.sum(), 0) / max(len(known), 1)


def mean_interval(sample: Sample) -> Estimate:
    """A t interval with the standard error clustered by text. It takes two texts or more."""
    mean, freedom = sample.mean, sample.texts - 1
    error = np.sqrt(np.sum(sample.deviations**2) * sample.texts / freedom) / sample.passages
    margin = float(special.stdtrit(freedom, (1 + LEVEL) / 2) * error)
    t = abs(mean) / max(error, np.finfo(float).eps)
    return Estimate(mean, mean - margin, mean + margin, float(2 * special.stdtr(freedom, -t)))


def bootstrap_difference(first: Sample, second: Sample, resamples: int = 5000, seed: int = 0) -> Estimate:
    """The difference between the means of two independent samples, each resampled by text.

    Args:
        first, second: From `Sample.of(values, texts)`, with two texts or more each.
        resamples: How many bootstrap samples to draw.
        seed: For the draws.

    Returns:
        The first mean less the second, in the unit of the values, with SciPy's bias-corrected and
        accelerated interval. The p-value is one less the level at which that interval reaches 0, and
        at least 2 / (resamples + 1).
    """
    observed, least_p = first.mean - second.mean, 2 / (resamples + 1)
    if np.allclose(first.deviations, 0) and np.allclose(second.deviations, 0):
        return Estimate(observed, observed, observed, least_p if observed else 1.0)

    def difference(ours: NDArray[np.int64], theirs: NDArray[np.int64], axis: int) -> Floats:
        return _mean_of(first, ours, axis) - _mean_of(second, theirs, axis)

    texts = np.arange(first.texts), np.arange(second.texts)
    bootstrap = partial(stats.bootstrap, texts, difference, method="BCa", batch=RESAMPLES_AT_ONCE)
    drawn = bootstrap(n_resamples=resamples, confidence_level=LEVEL, rng=seed)

    def clearance(p: float) -> float:
        """How far the interval at the level 1 - p stays from 0. Negative if it includes 0."""
        low, high = bootstrap(
            n_resamples=0, confidence_level=1 - p, bootstrap_result=drawn
        ).confidence_interval
        return max(low, -high)

    if clearance(least_p) >= 0:
        p = least_p
    elif clearance(1) <= 0:
        p = 1.0
    else:
        p = optimize.brentq(clearance, least_p, 1, rtol=1e-4)
    return Estimate(observed, float(drawn.confidence_interval.low), float(drawn.confidence_interval.high), p)


def false_discovery_rates(p: ArrayLike) -> Floats:
    """Benjamini and Hochberg's q for each of one table's p-values."""
    return np.atleast_1d(stats.false_discovery_control(np.asarray(p, dtype=float)))


def _mean_of(sample: Sample, texts: NDArray[np.int64], axis: int) -> Floats:
    drawn = texts.astype(int, copy=False)  # SciPy may hand the numbers back as floats.
    return sample.sums[drawn].sum(axis) / sample.counts[drawn].sum(axis)
