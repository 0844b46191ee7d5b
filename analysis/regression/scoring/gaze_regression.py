"""Predicting human gaze from each feature set, alone and after others have had their turn."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.regression.inputs.design import Design
from analysis.regression.inputs.names import ALL, BASELINE, CONTROLS, NO_CONTROLS, TOKENS
from analysis.regression.least_squares import Fit, Floats, Moments, cross_validate, fit_folds, moments
from analysis.regression.permutations import Permutations, permutation_p
from analysis.regression.statistics import mean_interval

type ByPassage = Iterable[Floats]
"""For each passage of the design, z-scored [words, columns]."""


class Score(NamedTuple):
    group: str
    features: str
    controls: str
    r: Floats
    """[passages]: on each held-out passage; NaN outside the group and where r is undefined."""
    p: float
    """Against permutations of the gaze on these passages."""


class GazeRegression:
    """The regressions of one reading condition.

    `feature_sets` names the columns of `design.words` in each set that needs no model. The gaze is in its
    column `target`.
    """

    def __init__(
        self, design: Design, feature_sets: dict[str, list[str]], permutations: Permutations
    ) -> None:
        self.design, self.permutations = design, permutations
        self.target = design.zscored("target")
        names = list(dict.fromkeys(chain(feature_sets.get(BASELINE, []), *feature_sets.values())))
        self.handcrafted = design.zscored(names)
        self.columns = {name: [names.index(column) for column in own] for name, own in feature_sets.items()}
        self.controls: dict[str, list[int]] = {NO_CONTROLS: []}
        for control in CONTROLS:
            parts = control.split("+")
            if set(parts) <= set(feature_sets):
                self.controls[control] = list(chain.from_iterable(self.columns[part] for part in parts))

    def handcrafted_scores(self) -> Iterator[Score]:
        """Each set that needs no model, after each control of which it is not a part."""
        fits = {}
        for name, columns in self.columns.items():
            for control, controlled in self.controls.items():
                within_baseline = control == BASELINE and name in ("textual", "layout")
                if control == NO_CONTROLS or not (name in (BASELINE, *control.split("+")) or within_baseline):
                    fits[name, control] = Fit(columns, controlled)
        return self._scores(self.handcrafted, fits)

    def model_scores(self, name: str, values: ByPassage, tokens: ByPassage | None = None) -> Iterator[Score]:
        """One of a model's signals, after each control. The model's token counts join the baseline."""
        features, columns = self._beside({name: values} | ({} if tokens is None else {TOKENS: tokens}))
        controls = dict(self.controls)
        if name == TOKENS:
            controls.pop(BASELINE, None)
        elif BASELINE in controls:
            controls[BASELINE] = controls[BASELINE] + columns.get(TOKENS, [])
        fits = {(name, control): Fit(columns[name], own) for control, own in controls.items()}
        return self._scores(features, fits)

    def variance(self, signals: Mapping[str, ByPassage]) -> pd.DataFrame:
        """Each set's held-out R squared: alone, what only it explains, and what it shares with the others."""
        features, sets = self._separate_sets(signals)
        whole = list(chain.from_iterable(sets.values()))
        fits = [Fit(whole)]
        for own in sets.values():
            fits += [Fit(own), Fit([column for column in whole if column not in own])]
        scores = cross_validate(lambda p: self._plain(features, p), {ALL: self.design.splits[ALL]}, fits)[ALL]
        total, *parts = (score.explained[:, 0] for score in scores)
        rows = []
        for name, alone, without in zip(sets, parts[::2], parts[1::2], strict=True):
            unique, low, high, _ = mean_interval(self.design.sample(total - without))
            rows.append((name, alone.mean(), unique, low, high, alone.mean() - unique, total.mean()))
        return pd.DataFrame(rows, columns=["features", "alone", "unique", "low", "high", "shared", "total"])

    def predictions(self, signals: Mapping[str, ByPassage]) -> pd.DataFrame:
        """For each word, each set's prediction of the z-scored gaze, made with its text held out."""
        features, sets = self._separate_sets(signals)
        folds = self.design.splits[ALL]
        weights = fit_folds(lambda p: self._plain(features, p), {ALL: folds}, [*map(Fit, sets.values())])
        predicted = {}
        for index, (name, columns) in enumerate(sets.items()):
            by_passage = [
                passage[:, columns] @ weights[ALL, fold][index].features[0]
                for passage, fold in zip(features, folds, strict=True)
            ]
            predicted[name] = np.concatenate(by_passage)
        return pd.DataFrame(predicted, self.design.words.index)

    def _beside(self, signals: Mapping[str, ByPassage]) -> tuple[list[Floats], dict[str, list[int]]]:
        """The hand-crafted features with the signals after them, and the columns that each signal takes."""
        features = []
        for parts in zip(self.handcrafted, *signals.values(), strict=True):
            features.append(np.hstack(parts))
        edges = np.cumsum([part.shape[1] for part in parts])
        return features, {name: list(range(edges[n], edges[n + 1])) for n, name in enumerate(signals)}

    def _separate_sets(self, signals: Mapping[str, ByPassage]) -> tuple[list[Floats], dict[str, list[int]]]:
        """As `_beside`, with the hand-crafted sets too, except the baseline, which overlaps them."""
        features, columns = self._beside(signals)
        sets = {}
        for name, own in self.columns.items():
            if name != BASELINE:
                sets[f"{name} (no model)" if name in columns else name] = own
        return features, sets | columns

    def _plain(self, features: list[Floats], passage: int) -> Moments:
        return moments(features[passage], self.target[passage][None])

    def _scores(self, features: list[Floats], fits: dict[tuple[str, str], Fit]) -> Iterator[Score]:
        scores = cross_validate(
            lambda p: self.permutations.moments(features[p], self.target[p], self.design.texts[p]),
            self.design.splits,
            list(fits.values()),
        )
        for index, (name, control) in enumerate(fits):
            by_split = {split: held_out[index].r for split, held_out in scores.items()}
            for group, r in self.design.pooled(by_split).items():
                observed = r[:, 0].copy()
                if self.design.sample(observed).texts > 1:
                    means = np.nan_to_num(r[~np.isnan(observed)]).mean(axis=0)
                    yield Score(group, name, control, observed, permutation_p(means))
