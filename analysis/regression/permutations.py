"""Chance: a passage's target, rearranged over its words."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from analysis.regression.least_squares import Floats, Moments, moments
from configs.schema.regress import Chance


@dataclass(frozen=True)
class Permutations:
    """The same `count` rearrangements of a text, whenever they are asked for.

    Passages with one text move together, as their gaze and their features are alike.

    Attributes:
        count: How many rearrangements.
        chance: `circular` shifts the words round, which keeps neighbours together; `shuffle` does not.
        seed: With a text's number, it fixes the rearrangements.

    >>> Permutations(count=3).targets(np.arange(5.0), text=0).shape
    (4, 5)
    """

    count: int = 500
    chance: Chance = Chance.circular
    seed: int = 0

    def targets(self, target: Floats, text: int) -> Floats:
        """[1 + count, words]: the target itself, then each rearrangement of it."""
        distinct, rows = self._distinct(target, text)
        return distinct[rows]

    def moments(self, features: Floats, target: Floats, text: int) -> Moments:
        """The moments of `targets`. A shift that is drawn twice is multiplied once."""
        distinct, rows = self._distinct(target, text)
        gram, cross, squares = moments(features, distinct)
        return Moments(gram, cross[rows], squares[rows])

    def _distinct(self, target: Floats, text: int) -> tuple[Floats, np.ndarray | slice]:
        random = np.random.default_rng([self.seed, text])
        if self.chance == Chance.shuffle:
            targets = np.tile(target, (1 + self.count, 1))
            random.permuted(targets[1:], axis=1, out=targets[1:])
            return targets, slice(None)
        shifts = (np.append(0, random.random(self.count)) * len(target)).astype(int)
        distinct, rows = np.unique(shifts, return_inverse=True)
        return sliding_window_view(np.tile(target, 2), len(target))[distinct], rows


def permutation_p(scores: Floats) -> float:
    """One-sided, from [1 + permutations] scores of which the first is the observed one."""
    return float(np.mean(scores >= scores[0] - 1e-12))
