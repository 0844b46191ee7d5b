"""Predicting human gaze from each feature set, alone and after others have had their turn."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.regression.inputs.design import ALL, Design
from analysis.regression.least_squares import Fit, Floats, Moments, cross_validate, fit_folds, moments
from analysis.regression.permutations import Permutations, permutation_p
from analysis.regression.statistics import mean_interval

NO_CONTROLS, STIMULUS = "none", "textual+layout"
CONTROLS = (NO_CONTROLS, STIMULUS, f"{STIMULUS}+relevance", f"{STIMULUS}+surprisal")


class Score(NamedTuple):
    group: str
    features: str
    controls: str
    r: Floats
    """[passages]: on each held-out passage; NaN outside the group and where r is undefined."""
    p: float


class GazeRegression:
    """The regressions of one reading condition.

    `feature_sets` names the columns of `design.words` in each hand-crafted set. The target is its `target`.
    """

    def __init__(
        self, design: Design, feature_sets: dict[str, list[str]], permutations: Permutations
    ) -> None:
        self.design, self.permutations = design, permutations
        self.target = design.zscored("target")
        self.handcrafted = design.zscored([name for names in feature_sets.values() for name in names])
        ends = accumulate(map(len, feature_sets.values()))
        self.columns = {
            name: list(range(end - len(names), end))
            for (name, names), end in zip(feature_sets.items(), ends, strict=True)
        }
        self.controls: dict[str, list[int]] = {NO_CONTROLS: []} | {
            name: [column for part in name.split("+") for column in self.columns[part]]
            for name in CONTROLS
            if set(name.split("+")) <= set(feature_sets)
        }

    def handcrafted_scores(self) -> Iterator[Score]:
        return self._scores(self.handcrafted, self.columns)

    def model_scores(self, name: str, values: Iterable[Floats]) -> Iterator[Score]:
        """`values` is z-scored [words, columns] for each passage: a model's heads, or its token counts."""
        features, columns = self._beside(values)
        return self._scores(features, {name: columns})

    def variance(self, attention: Iterable[Floats]) -> pd.DataFrame:
        """Each set's held-out R squared: alone, what only it explains, and what it shares with the others."""
        features, columns = self._beside(attention)
        sets, whole = self.columns | {"attention": columns}, range(columns[-1] + 1)
        fits = [Fit(whole), *map(Fit, sets.values())]
        fits += [Fit([column for column in whole if column not in own]) for own in sets.values()]
        scores = cross_validate(lambda p: self._plain(features, p), {ALL: self.design.splits[ALL]}, fits)[ALL]
        total, *parts = (score.explained[:, 0] for score in scores)
        rows = []
        for name, alone, without in zip(sets, parts, parts[len(sets) :], strict=False):
            unique, low, high, _ = mean_interval(self.design.sample(total - without))
            rows.append((name, alone.mean(), unique, low, high, alone.mean() - unique, total.mean()))
        return pd.DataFrame(rows, columns=["features", "alone", "unique", "low", "high", "shared", "total"])

    def predictions(self, attention: Iterable[Floats]) -> pd.DataFrame:
        """For each word, the z-scored gaze and each set's prediction, made with its text held out."""
        features, columns = self._beside(attention)
        sets, folds = self.columns | {"attention": columns}, self.design.splits[ALL]
        weights = fit_folds(lambda p: self._plain(features, p), {ALL: folds}, [*map(Fit, sets.values())])
        predicted = {
            name: np.concatenate(
                [x[:, own] @ weights[ALL, f][index].features[0] for x, f in zip(features, folds, strict=True)]
            )
            for index, (name, own) in enumerate(sets.items())
        }
        return pd.DataFrame({"human": np.concatenate(self.target)} | predicted, self.design.words.index)

    def _beside(self, values: Iterable[Floats]) -> tuple[list[Floats], list[int]]:
        """The hand-crafted features with `values` after them, and the columns that those take."""
        features = [np.hstack(pair) for pair in zip(self.handcrafted, values, strict=True)]
        return features, list(range(self.handcrafted[0].shape[1], features[0].shape[1]))

    def _plain(self, features: list[Floats], passage: int) -> Moments:
        return moments(features[passage], self.target[passage][None])

    def _scores(self, features: list[Floats], sets: dict[str, list[int]]) -> Iterator[Score]:
        fits = {
            (name, control): Fit(columns, controlled)
            for name, columns in sets.items()
            for control, controlled in self.controls.items()
            if name not in control.split("+")
        }
        scores = cross_validate(
            lambda p: self.permutations.moments(features[p], self.target[p], self.design.texts[p]),
            self.design.splits,
            list(fits.values()),
        )
        for index, (name, control) in enumerate(fits):
            for group, r in self.design.pooled({s: held[index].r for s, held in scores.items()}).items():
                if self.design.sample(r[:, 0]).texts > 1:
                    chance = np.nan_to_num(r[~np.isnan(r[:, 0])]).mean(axis=0)
                    yield Score(group, name, control, r[:, 0].copy(), permutation_p(chance))
