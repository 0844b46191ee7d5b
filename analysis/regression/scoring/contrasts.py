"""The tables of the gaze regressions: each score by itself, and scores against each other."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import pandas as pd

from analysis.regression.inputs.design import Design
from analysis.regression.inputs.names import ALL, NO_MODEL, TOKENS, TWIN, is_twin, is_yardstick, twin_of
from analysis.regression.scoring.gaze_regression import Score
from analysis.regression.statistics import (
    Estimate,
    bootstrap_difference,
    false_discovery_rates,
    floored,
    mean_interval,
)


class Key(NamedTuple):
    condition: str
    group: str
    model: str
    step: int
    features: str
    controls: str


class Rival(NamedTuple):
    """What a score is set against."""

    contrast: str
    versus: str
    key: Key


class PassageScores:
    """Collects every held-out passage's r, and pairs the scores up.

    `steps` gives each model's steps. Twins and token counts are filed at their model's last step, and sets
    that need no model at the first model's last step: so that step holds the whole comparison.
    """

    def __init__(self, designs: dict[str, Design], steps: dict[str, list[int]]) -> None:
        self.designs, self.steps = designs, steps
        self.last = {model: own[-1] for model, own in steps.items()}
        self.last[NO_MODEL] = next(iter(self.last.values()), 0)
        self.scores: dict[Key, Score] = {}

    def add(self, scores: Iterator[Score], condition: str, model: str, step: int | None = None) -> None:
        step = self.last[model] if step is None else step
        for score in scores:
            self.scores[Key(condition, score.group, model, step, score.features, score.controls)] = score

    def regression(self) -> pd.DataFrame:
        """Every score, with the permutation test: could gaze that is placed by chance do as well here?"""
        rows = [(*key, *self._estimate(key), score.p) for key, score in self.scores.items()]
        return _with_q(rows, ["r", "low", "high", "passages", "two_sided", "p"]).drop(columns="two_sided")

    def new_passages(self) -> pd.DataFrame:
        """The last step's scores, with their interval's test: would r differ from 0 on other passages?"""
        rows = [(*key, *self._estimate(key)) for key in self._last_keys()]
        return _with_q(rows, ["r", "low", "high", "passages", "p"])

    def passages(self, joined: bool) -> pd.DataFrame:
        """Each held-out passage's r at the last step, under the model of all passages."""
        names = {
            condition: design.corpus_names(joined).drop(columns="word_index").iloc[design.starts]
            for condition, design in self.designs.items()
        }
        tables = []
        for key in self._last_keys():
            if key.group == ALL:
                own = names[key.condition].assign(fold=self.designs[key.condition].splits[ALL])
                tables.append(pd.DataFrame(key._asdict(), own.index).join(own).assign(r=self.scores[key].r))
        return pd.concat(tables, ignore_index=True).dropna().drop(columns="group")

    def contrasts(self, resamples: int, seed: int) -> pd.DataFrame:
        """Each row's score less another: `versus` names the one field in which the other differs."""
        rows = []
        for key in self._last_keys():
            for rival in self._rivals(key):
                estimate = self._difference(key, rival.key, resamples, seed)
                if estimate:
                    rows.append((*key, rival.contrast, rival.versus, *estimate))
        return _with_q(rows, ["contrast", "versus", "difference", "low", "high", "p"])

    def _last_keys(self) -> list[Key]:
        return [key for key in self.scores if key.step == self.last[key.model]]

    def _estimate(self, key: Key) -> tuple[float, float, float, int, float]:
        sample = self.designs[key.condition].sample(self.scores[key].r)
        r, low, high, p = mean_interval(sample)
        return r, max(low, -1.0), min(high, 1.0), sample.passages, p

    def _rivals(self, key: Key) -> Iterator[Rival]:
        if key.features == TOKENS or is_twin(key.features):
            return
        if not is_yardstick(key.features):
            yield from self._rivals_of_a_signal(key)
        if key.group == "global":
            yield Rival("scope", "local", key._replace(group="local"))
        if key.group == ALL:
            for earlier in takewhile(lambda name: name != key.condition, self.designs):
                yield Rival("condition", earlier, key._replace(condition=earlier))

    def _rivals_of_a_signal(self, key: Key) -> Iterator[Rival]:
        if key.model != NO_MODEL:
            yield Rival("baseline", TWIN, key._replace(features=twin_of(key.features)))
            yield Rival("baseline", TOKENS, key._replace(features=TOKENS))
            first = self.steps[key.model][0]
            if first != key.step:
                yield Rival("training", f"step {first}", key._replace(step=first))
            for earlier in takewhile(lambda name: name != key.model, [NO_MODEL, *self.steps]):
                yield Rival("model", earlier, key._replace(model=earlier, step=self.last[earlier]))
        siblings = dict.fromkeys(other.features for other in self.scores if other.model == key.model)
        for earlier in takewhile(lambda name: name != key.features, siblings):
            if not is_yardstick(earlier):
                yield Rival("signal", earlier, key._replace(features=earlier))

    def _difference(self, key: Key, other: Key, resamples: int, seed: int) -> Estimate | None:
        if other not in self.scores:
            return None
        design = self.designs[key.condition]
        first, second = floored(self.scores[key].r), floored(self.scores[other].r)
        if (key.condition, key.group) != (other.condition, other.group):
            theirs = self.designs[other.condition].sample(second)
            return bootstrap_difference(design.sample(first), theirs, resamples, seed)
        paired = design.sample(first - second)
        return mean_interval(paired) if paired.texts > 1 else None


def _with_q(rows: list[tuple], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=[*Key._fields, *columns])
    return table.assign(q=false_discovery_rates(table["p"]))
