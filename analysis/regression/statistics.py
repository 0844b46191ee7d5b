"""Uncertainty over passages. Passages that share a text count as one observation's worth of evidence."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from analysis.regression.least_squares import Floats

LEVEL = 0.95


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    p: float
    """Two-sided, against 0."""


class Sample(NamedTuple):
    """[texts]: the sum of each text's values, and how many there are."""

    sums: Floats
    counts: NDArray[np.int64]

    @classmethod
    def of(cls, values: ArrayLike, texts: ArrayLike) -> Sample:
        """From [passages] values and their texts. NaN values are left out."""
        known = ~np.isnan(values)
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

    def widened(self, factor: float) -> Sample:
        """The same mean, with every text `factor` times as far from it."""
        centre = self.mean * self.counts if self.texts else 0
        return Sample(centre + factor * (self.sums - centre), self.counts)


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
    deviations = sample.sums - mean * sample.counts
    error = np.sqrt(deviations @ deviations * sample.texts / freedom) / sample.passages
    margin = float(special.stdtrit(freedom, (1 + LEVEL) / 2) * error)
    t = abs(mean) / max(error, np.finfo(float).eps)
    return Estimate(mean, mean - margin, mean + margin, float(2 * special.stdtr(freedom, -t)))


def bootstrap_difference(first: Sample, second: Sample, resamples: int = 5000, seed: int = 0) -> Estimate:
    """The first mean less the second, with a bias-corrected and accelerated interval (Efron 1987).

    Both samples are resampled by text. The p-value is one less the level at which the interval reaches 0.
    """
    random = np.random.default_rng(seed)
    observed = first.mean - second.mean
    draws = _resampled_means(first, resamples, random) - _resampled_means(second, resamples, random)
    influence = np.concatenate([_influence(first), -_influence(second)])
    if not influence.any():
        return Estimate(observed, observed, observed, 2 / (resamples + 1) if observed else 1.0)
    acceleration = np.sum(influence**3) / (6 * np.sum(influence**2) ** 1.5)

    def normal_score(value: float) -> float:
        below = (np.mean(draws < value) + np.mean(draws <= value)) / 2
        return special.ndtri(np.clip(below, 1 / (resamples + 1), resamples / (resamples + 1)))

    bias = normal_score(observed)
    ends = bias + special.ndtri([(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    low, high = np.quantile(draws, special.ndtr(bias + ends / (1 - acceleration * ends)))
    zero = normal_score(0) - bias
    p = 2 * special.ndtr(-abs(zero / (1 + acceleration * zero) - bias))
    return Estimate(observed, float(low), float(high), max(float(p), 2 / (resamples + 1)))


def false_discovery_rates(p: ArrayLike) -> Floats:
    """Benjamini and Hochberg's q for each of one table's p-values."""
    from scipy.stats import false_discovery_control

    return np.atleast_1d(false_discovery_control(p))


def _resampled_means(sample: Sample, resamples: int, random: np.random.Generator) -> Floats:
    drawn = random.integers(sample.texts, size=(resamples, sample.texts))
    return sample.sums[drawn].sum(axis=1) / sample.counts[drawn].sum(axis=1)


def _influence(sample: Sample) -> Floats:
    """[texts]: each text's jackknife pull on the mean."""
    without = (sample.sums.sum() - sample.sums) / (sample.passages - sample.counts)
    return (without.mean() - without) * (sample.texts - 1) / sample.texts
