"""Least squares with spillover, scored by the Gaussian density of held-out reading times."""

import numpy as np
from numpy.typing import NDArray

from analysis.words.features import Floats

COLLINEAR = 1e-10
"""A direction with less than this share of the largest one's variance is only rounding."""


def with_spillover(values: Floats, passages: NDArray[np.int64], words_before: int) -> Floats:
    """[words, columns] beside the same of each word before. It is NaN where that is another passage's.

    >>> with_spillover(np.array([[1.0], [2.0], [3.0]]), np.array([0, 0, 1]), 1).tolist()
    [[1.0, nan], [2.0, 1.0], [3.0, nan]]
    """
    lagged = np.full((words_before + 1, *values.shape), np.nan)
    lagged[0] = values
    for lag in range(1, words_before + 1):
        same = passages[lag:] == passages[:-lag]
        lagged[lag, lag:][same] = values[:-lag][same]
    return np.hstack(list(lagged))


def held_out_density(predictors: Floats, target: Floats, folds: NDArray[np.int64]) -> Floats:
    """[words]: the log density of each word's target, in nats, under a fit to the other folds.

    Args:
        predictors: [words, columns]. An intercept is added.
        target: [words]
        folds: [words], the fold of each.
    """
    spread = predictors.std(axis=0)
    scaled = (predictors - predictors.mean(axis=0)) / np.where(spread > 0, spread, 1)
    design = np.column_stack([np.ones(len(target)), scaled])
    gram, moment = design.T @ design, design.T @ target
    least_variance = COLLINEAR * target.var()
    density = np.empty(len(target))
    for fold in np.unique(folds):
        held = folds == fold
        own = design[held]
        weights = np.linalg.lstsq(gram - own.T @ own, moment - own.T @ target[held], rcond=COLLINEAR)[0]
        squares = (target - design @ weights) ** 2
        variance = max(squares[~held].mean(), least_variance)
        density[held] = -(np.log(2 * np.pi * variance) + squares[held] / variance) / 2
    return density
