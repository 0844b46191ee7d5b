"""The tables of the gaze regressions: each score against chance, and scores against each other."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.regression.inputs.design import ALL, Design
from analysis.regression.scoring.gaze_regression import Score
from analysis.regression.statistics import (
    Estimate,
    bootstrap_difference,
    false_discovery_rates,
    floored,
    mean_interval,
)

NO_MODEL = "(none)"


class Key(NamedTuple):
    condition: str
    group: str
    model: str
    step: int
    features: str
    controls: str


class PassageScores:
    """Collects per-passage scores, and pairs them.

    `steps` gives each model's steps. Baselines are filed at their model's last step, and hand-crafted sets
    under the model `(none)` at the first model's last step: so that step holds the whole comparison.
    """

    def __init__(self, designs: dict[str, Design], steps: dict[str, list[int]]) -> None:
        self.designs, self.steps = designs, steps
        self.last = {model: own[-1] for model, own in steps.items()}
        self.last[NO_MODEL] = next(iter(self.last.values()))
        self.scores: dict[Key, Score] = {}

    def add(self, scores: Iterator[Score], condition: str, model: str, step: int | None = None) -> None:
        step = self.last[model] if step is None else step
        for score in scores:
            self.scores[Key(condition, score.group, model, step, score.features, score.controls)] = score

    def regression(self) -> pd.DataFrame:
        rows = []
        for key, score in self.scores.items():
            sample = self.designs[key.condition].sample(score.r)
            rows.append((*key, *mean_interval(sample)[:3], sample.passages, score.p))
        return _with_q(pd.DataFrame(rows, columns=[*Key._fields, "r", "low", "high", "passages", "p"]))

    def passages(self) -> pd.DataFrame:
        """Each held-out passage's r at the last step, under the model of all passages."""
        tables = [
            self.designs[key.condition]
            .passages[["passage"]]
            .assign(**key._asdict(), fold=self.designs[key.condition].splits[ALL], r=score.r)
            for key, score in self.scores.items()
            if key.group == ALL and key.step == self.last[key.model]
        ]
        return pd.concat(tables).dropna()[[*Key._fields, "passage", "fold", "r"]].drop(columns="group")

    def contrasts(self, resamples: int, seed: int) -> pd.DataFrame:
        """Each row's score less another: `versus` names the one field in which the other differs."""
        rows = []
        for key in self.scores:
            if key.step != self.last[key.model]:
                continue
            for kind, versus, other in self._rivals(key):
                if other in self.scores and (estimate := self._difference(key, other, resamples, seed)):
                    rows.append((*key, kind, versus, *estimate))
        columns = [*Key._fields, "contrast", "versus", "difference", "low", "high", "p"]
        return _with_q(pd.DataFrame(rows, columns=columns))

    def _rivals(self, key: Key) -> Iterator[tuple[str, str, Key]]:
        if key.features == "attention":
            for baseline in "random_weights", "tokens":
                yield "baseline", baseline, key._replace(features=baseline)
            if (first := self.steps[key.model][0]) != key.step:
                yield "training", f"step {first}", key._replace(step=first)
            for earlier, later in combinations(self.steps, 2):
                if later == key.model:
                    yield "model", earlier, key._replace(model=earlier, step=self.last[earlier])
        if key.features in ("random_weights", "tokens"):
            return
        if key.group == "global":
            yield "scope", "local", key._replace(group="local")
        for earlier, later in combinations(self.designs, 2):
            if later == key.condition and key.group == ALL:
                yield "condition", earlier, key._replace(condition=earlier)

    def _difference(self, key: Key, other: Key, resamples: int, seed: int) -> Estimate | None:
        design = self.designs[key.condition]
        first, second = floored(self.scores[key].r), floored(self.scores[other].r)
        if (key.condition, key.group) != (other.condition, other.group):
            theirs = self.designs[other.condition].sample(second)
            return bootstrap_difference(design.sample(first), theirs, resamples, seed)
        paired = design.sample(first - second)
        return mean_interval(paired) if paired.texts > 1 else None


def _with_q(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(q=false_discovery_rates(table["p"].to_numpy(np.float64)))
