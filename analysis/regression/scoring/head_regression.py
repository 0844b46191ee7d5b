"""The regression turned round: what predicts each attention head? It needs no human gaze."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.regression.inputs.design import Design
from analysis.regression.least_squares import Fit, Floats, cross_validate, moments
from analysis.regression.statistics import false_discovery_rates, floored, mean_interval
from datamodules.corpora.snapshots import Snapshot


class HeadRegression:
    """Predicts every head from the textual features and from relevance, for one snapshot after another."""

    def __init__(self, design: Design, feature_sets: dict[str, list[str]]) -> None:
        sets = {name: feature_sets[name] for name in ("textual", "relevance") if name in feature_sets}
        names = list(chain.from_iterable(sets.values()))
        self.design, self.features = design, design.zscored(names)
        self.fits = {name: Fit([names.index(column) for column in own]) for name, own in sets.items()}
        self._heads: list[tuple] = []
        self._layers: dict[tuple[str, str, str, int], dict[int, Floats]] = {}

    def add(self, model: str, snapshot: Snapshot, rows: NDArray[np.int64]) -> None:
        """`rows` places the study's words in the snapshot."""
        for (group, features), r in self._scores(self.design.zscored_rows(snapshot.attention, rows)):
            r = r.reshape(-1, *snapshot.attention.shape[1:])
            for (layer, head), mean in np.ndenumerate(_mean_of_known(r, axis=0)):
                self._heads.append((model, group, features, snapshot.step, layer + 1, head + 1, mean))
            for layer, means in enumerate(_mean_of_known(r, axis=2).T, start=1):
                self._layers.setdefault((model, group, features, layer), {})[snapshot.step] = means

    def heads(self) -> pd.DataFrame:
        """Mean r by head. Layers and heads count from 1, and a head with even attention has no row."""
        columns = ["model", "group", "features", "step", "layer", "head", "r"]
        return pd.DataFrame(self._heads, columns=columns).dropna()

    def layers(self) -> pd.DataFrame:
        """Mean r over each layer's heads, with its interval."""
        rows = []
        for key, steps in self._layers.items():
            for step, scores in steps.items():
                sample = self.design.sample(scores)
                if sample.texts > 1:
                    r, low, high, _ = mean_interval(sample)
                    rows.append((*key, step, r, max(low, -1.0), min(high, 1.0), sample.passages))
        columns = ["model", "group", "features", "layer", "step", "r", "low", "high", "passages"]
        return pd.DataFrame(rows, columns=columns)

    def changes(self) -> pd.DataFrame:
        """Each layer's r at the last step less that at the first, paired by passage."""
        rows = []
        for key, r in self._layers.items():
            first, last = min(r), max(r)
            sample = self.design.sample(floored(r[last]) - floored(r[first]))
            if first < last and sample.texts > 1:
                rows.append((*key, first, last, *mean_interval(sample)))
        columns = ["model", "group", "features", "layer", "first_step", "last_step"]
        table = pd.DataFrame(rows, columns=[*columns, "difference", "low", "high", "p"])
        return table.assign(q=false_discovery_rates(table["p"]))

    def _scores(self, attention: Iterable[Floats]) -> Iterator[tuple[tuple[str, str], Floats]]:
        """For each group and feature set, r as [passages, layers * heads]."""
        passages = [moments(x, heads.T) for x, heads in zip(self.features, attention, strict=True)]
        scores = cross_validate(passages.__getitem__, self.design.splits, list(self.fits.values()))
        for index, features in enumerate(self.fits):
            by_split = {split: held_out[index].r for split, held_out in scores.items()}
            for group, r in self.design.pooled(by_split).items():
                yield (group, features), r


def _mean_of_known(values: Floats, axis: int) -> Floats:
    """As `nanmean`, with no warning where nothing is known."""
    return np.ma.masked_invalid(values).mean(axis).filled(np.nan)
