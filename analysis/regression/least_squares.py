"""Cross-validated least squares from each passage's Gram matrix.

Features and targets are z-scored within passages, so no fit has an intercept. A fold's weights follow from
the summed moments of its training passages, and a held-out passage's score from its own moments. Further
targets, such as permutations, are further right-hand sides. Memory holds the moments of one passage at a
time: they are computed once to fit and once more to score, which costs less than it would to store them.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Folds = NDArray[np.int64]
"""[passages]: the fold in which each is held out, or -1 where it takes no part."""

NEGLIGIBLE = 1e-12
"""The share of variance under which a direction counts as rounding error."""


class Moments(NamedTuple):
    gram: Floats
    """[features, features]"""
    cross: Floats
    """[targets, features]"""
    squares: Floats
    """[targets]"""


class Fit(NamedTuple):
    """Model what the `controls` columns leave unexplained with the `features` columns."""

    features: Sequence[int]
    controls: Sequence[int] = ()


class Weights(NamedTuple):
    features: Floats
    """[targets, features of the fit]"""
    controls: Floats
    """[targets, controls of the fit]"""


class HeldOut(NamedTuple):
    """[passages, targets] each."""

    r: Floats
    """Pearson's r; NaN where the prediction or the target is constant, or the passage takes no part."""
    explained: Floats
    """R squared: 1 less the squared error over the target's sum of squares."""


def zscore(values: NDArray) -> Floats:
    """[words, ...] with mean 0 and standard deviation 1 over words; 0 for a constant column."""
    mean = np.mean(values, axis=0, dtype=np.float64)
    centred = values - mean
    variance = np.einsum("w...,w...->...", centred, centred) / len(centred)
    centred /= np.sqrt(np.where(variance > NEGLIGIBLE * mean**2, variance, np.inf))
    return centred


def moments(features: Floats, targets: Floats) -> Moments:
    """Of one passage's z-scored features [words, features] and targets [targets, words]."""
    return Moments(features.T @ features, targets @ features, np.einsum("tw,tw->t", targets, targets))


def assign_folds(texts: ArrayLike, count: int, seed: int = 0) -> Folds:
    """[passages]: deal the distinct texts into folds at random, so that no text is on both sides."""
    codes, distinct = pd.factorize(np.asarray(texts), sort=True)
    return np.random.default_rng(seed).permutation(len(distinct))[codes] % count


def cross_validate(
    moments_of: Callable[[int], Moments], splits: Mapping[str, Folds], fits: Sequence[Fit]
) -> dict[str, list[HeldOut]]:
    """Score every fit on each held-out passage.

    Args:
        moments_of: Gives the `moments` of a passage's z-scored features and targets, by its number.
        splits: By any name, the [passages] folds of one cross-validation, as from `assign_folds`.
        fits: Which columns of the features to fit, and which to control for first.

    Returns:
        For each split, a `HeldOut` for each fit: r and R squared, as [passages, targets].

    >>> x = [zscore(np.random.default_rng(seed).normal(size=(50, 2))) for seed in range(10)]
    >>> folds = {"all": assign_folds(range(10), 5)}
    >>> scores = cross_validate(lambda p: moments(x[p], x[p].T[:1]), folds, [Fit([0, 1])])
    >>> print(scores["all"][0].r.mean().round(6))
    1.0
    """
    weights = fit_folds(moments_of, splits, fits)
    passages = len(next(iter(splits.values())))
    targets = len(moments_of(0).squares)
    shape = (len(fits), len(HeldOut._fields), passages, targets)
    scores = {name: np.full(shape, np.nan) for name in splits}
    for passage in range(passages):
        own = moments_of(passage)
        for index, fit in enumerate(fits):
            blocks = _Blocks.of(own, fit)
            for name, fold in _folds_holding(passage, splits):
                scores[name][index, :, passage] = _score(blocks, weights[name, fold][index])
    return {name: list(map(HeldOut._make, array)) for name, array in scores.items()}


def fit_folds(
    moments_of: Callable[[int], Moments], splits: Mapping[str, Folds], fits: Sequence[Fit]
) -> dict[tuple[str, int], list[Weights]]:
    """For each split and fold, the weights of every fit on the split's other folds."""
    held_out: dict[tuple[str, int], Moments] = {}
    for passage in range(len(next(iter(splits.values())))):
        own = moments_of(passage)
        for key in _folds_holding(passage, splits):
            if key not in held_out:
                held_out[key] = Moments(*map(np.zeros_like, own))
            for total, part in zip(held_out[key], own, strict=True):
                total += part
    weights = {}
    for split, fold in held_out:
        others = [sums for (name, other), sums in held_out.items() if name == split and other != fold]
        training = Moments(*(np.sum(parts, axis=0) for parts in zip(*others, strict=True)))
        weights[split, fold] = [_solve(_Blocks.of(training, fit)) for fit in fits]
    return weights


class _Blocks(NamedTuple):
    """The products of a fit's features x, its controls c and the targets y."""

    xx: Floats
    cx: Floats
    cc: Floats
    yx: Floats
    yc: Floats
    yy: Floats

    @classmethod
    def of(cls, whole: Moments, fit: Fit) -> _Blocks:
        x, c = _index(fit.features), _index(fit.controls)
        gram, cross, squares = whole
        return cls(gram[x][:, x], gram[c][:, x], gram[c][:, c], cross[:, x], cross[:, c], squares)


def _index(columns: Sequence[int]) -> slice | list[int]:
    """A slice where the columns are adjacent, which spares a copy."""
    adjacent = range(columns[0], columns[-1] + 1) if columns else range(0)
    return slice(adjacent.start, adjacent.stop) if list(adjacent) == list(columns) else list(columns)


def _folds_holding(passage: int, splits: Mapping[str, Folds]) -> list[tuple[str, int]]:
    return [(name, int(folds[passage])) for name, folds in splits.items() if folds[passage] >= 0]


def _solve(blocks: _Blocks) -> Weights:
    """The pseudo-inverse gives collinear features the weights of least norm, as scikit-learn does."""
    controls = blocks.yc @ np.linalg.pinv(blocks.cc, NEGLIGIBLE, hermitian=True)
    rest = blocks.yx - controls @ blocks.cx
    return Weights(rest @ np.linalg.pinv(blocks.xx, NEGLIGIBLE, hermitian=True), controls)


def _score(blocks: _Blocks, weights: Weights) -> tuple[Floats, Floats]:
    x, c = weights
    prediction = np.vecdot(x @ blocks.xx, x)
    rest = blocks.yy + np.vecdot(c @ blocks.cc - 2 * blocks.yc, c)
    agreement = np.vecdot(x, blocks.yx) - np.vecdot(x @ blocks.cx.T, c)
    rest[rest <= NEGLIGIBLE * blocks.yy] = np.nan
    spread = np.sqrt(np.where(prediction > NEGLIGIBLE**2 * rest, prediction, np.nan) * rest)
    return agreement / spread, (2 * agreement - prediction) / rest
