"""Each signal's gain over the baseline, and the paired differences between signals."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.likelihood.design import BaselineDesign
from analysis.likelihood.fits import held_out_density
from analysis.regression.statistics import Estimate, Sample, false_discovery_rates, mean_interval
from analysis.words.features import Floats

ROUNDING = 1e-9
"""Nats a word. A signal that repeats the baseline gains this little, which must not pass for evidence."""
LEAST_KNOWN = 0.8
"""The share of the words whose noise must be known, for a ceiling to speak of them all."""
ESTIMATE = ["delta_ll", "low", "high", "p"]


class SignalLabel(NamedTuple):
    model: str
    signal: str


@dataclass(frozen=True)
class Ranking:
    gains: pd.DataFrame
    """Best first: `model`, `signal`, `delta_ll` in nats a word with its 95% `low` and `high`, `p`, `q`."""
    differences: pd.DataFrame
    """The same for each pair: the gain of `model` and `signal` less that of the lower `other_model` and
    `other_signal`."""
    twins: pd.DataFrame
    """The same for each signal less its twin with random weights, whose own gain is `twin_delta_ll`."""
    baseline: Estimate
    """What the baseline gains over predicting the mean for every word."""
    ceiling: float | None
    """What a signal would gain if it left only the readers' noise. None where that noise is not known."""
    account: pd.DataFrame
    """`step` and `words`: the words read, each loss, and the words analysed."""
    words: int
    passages: int
    texts: int


def rank(
    design: BaselineDesign,
    signals: Mapping[SignalLabel, Floats],
    twins: Mapping[SignalLabel, Floats],
    noise: Floats | None = None,
) -> Ranking:
    """Test every signal on the same words. Intervals and tests are over texts.

    Args:
        design: The target and the baseline.
        signals: [words, columns] for each, before spillover.
        twins: For some of them, the same from the model with random weights.
        noise: From `reader_noise`, for the ceiling.
    """
    rows, folds, account = design.usable([*signals.values(), *twins.values()])
    target, baseline = design.target[rows], design.predictors[rows]
    texts = np.unique(design.texts[rows], return_inverse=True)[1]
    counts = np.bincount(texts)

    def summed_density(*predictors: Floats) -> Floats:
        return np.bincount(texts, held_out_density(np.hstack(predictors), target, folds))

    without = summed_density(baseline)
    sums = {name: summed_density(baseline, design.lagged(values)[rows]) for name, values in signals.items()}
    order = sorted(sums, key=lambda name: -sums[name].sum())
    gains = [(*name, *_estimate(sums[name] - without, counts)) for name in order]
    pairs = [(*a, *b, *_estimate(sums[a] - sums[b], counts)) for a, b in combinations(order, 2)]
    beside_twins = []
    for name in [name for name in order if name in twins]:
        twin = summed_density(baseline, design.lagged(twins[name])[rows])
        twin_gain = _estimate(twin - without, counts).mean
        beside_twins.append((*name, twin_gain, *_estimate(sums[name] - twin, counts)))
    return Ranking(
        gains=_corrected(gains, ["model", "signal"]),
        differences=_corrected(pairs, ["model", "signal", "other_model", "other_signal"]),
        twins=_corrected(beside_twins, ["model", "signal", "twin_delta_ll"]),
        baseline=_estimate(without - summed_density(baseline[:, :0]), counts),
        ceiling=None if noise is None else _ceiling(baseline, target, noise[rows], folds),
        account=account,
        words=len(target),
        passages=len(np.unique(design.passages[rows])),
        texts=len(counts),
    )


def _ceiling(baseline: Floats, target: Floats, noise: Floats, folds: NDArray[np.int64]) -> float | None:
    """The noise is fitted too: readers differ in how they respond to length, which is alike for all words."""
    gains = []
    for draw in noise.T:
        known = np.isfinite(draw)
        if known.mean() >= LEAST_KNOWN and np.ptp(draw[known]) > 0:
            of_noise, of_target = (
                held_out_density(baseline[known], values[known], folds[known]) for values in (draw, target)
            )
            gains.append((of_noise - of_target).mean())
    return max(float(np.mean(gains)), 0) if gains else None


def _estimate(sums: Floats, counts: NDArray[np.int64]) -> Estimate:
    return mean_interval(Sample(np.where(np.abs(sums) < ROUNDING * counts, 0, sums), counts))


def _corrected(rows: list[tuple], names: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=[*names, *ESTIMATE]).astype(dict.fromkeys(ESTIMATE, float))
    return table.assign(q=false_discovery_rates(table["p"]) if rows else table["p"])
