"""Descriptions of the human side: gaze by position, relevance and length, accuracy and the noise ceiling."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.regression.inputs.conditions import Condition
from analysis.regression.inputs.design import SCOPES, Design
from analysis.regression.inputs.names import ALL
from analysis.regression.inputs.reader_agreement import noise_ceiling
from analysis.regression.statistics import Sample, mean_interval

POSITION_BINS, RELEVANCE_BINS, LONGEST_WORD = 10, 5, 14
FEWEST_TEXTS = 5
"""A point of a profile that rests on fewer has an interval so wide that it would squash all the others."""


def describe_readers(design: Design, condition: Condition) -> dict[str, pd.DataFrame]:
    """The tables that one condition supports, by name."""
    accuracy = by_group(design, condition.accuracy, condition.unanswered).rename(columns={"mean": "correct"})
    tables = {
        "ceiling": ceilings(design, condition),
        "accuracy": accuracy.assign(low=accuracy["low"].clip(lower=0), high=accuracy["high"].clip(upper=100)),
        "position": by_position(design),
    }
    if design.words["relevance"].nunique() > 1:
        tables["relevance"] = by_relevance(design)
    if "trt" in design.words:
        tables["length"] = by_length(design)
    return tables


def ceilings(design: Design, condition: Condition) -> pd.DataFrame:
    """Each group's mean split-half r, and the ceiling that follows from it, with its interval."""
    halves = by_group(design, condition.split_half).rename(columns={"mean": "split_half"})
    halves.insert(2, "r", noise_ceiling(halves["split_half"]))
    return halves.assign(low=noise_ceiling(halves["low"]), high=noise_ceiling(halves["high"]))


def by_position(design: Design) -> pd.DataFrame:
    """Z-scored gaze in each tenth of the passage, in percent."""
    position = design.words["position_in_passage"]
    share = position / (position.groupby(design.words["passage"]).transform("max") + 1)
    middles = (np.floor(share * POSITION_BINS) + 0.5) * 100 / POSITION_BINS
    return _profile(design, "position", middles, np.concatenate(design.zscored("target")))


def by_relevance(design: Design) -> pd.DataFrame:
    """Z-scored gaze at each level of relevance; graded ratings go into bins of equal width."""
    levels = design.words["relevance"]
    if levels.nunique() > RELEVANCE_BINS:
        levels = levels.groupby(pd.cut(levels, RELEVANCE_BINS)).transform("mean")
    return _profile(design, "relevance", levels, np.concatenate(design.zscored("target")))


def by_length(design: Design) -> pd.DataFrame:
    """Total fixation time by word length in letters. The last length takes in all longer words."""
    letters = design.words["length"].clip(upper=LONGEST_WORD)
    profile = _profile(design, "length", letters.where(letters > 0), design.words["trt"])
    return profile.assign(low=profile["low"].clip(lower=0))


def by_group(design: Design, values: pd.Series, zeros: Sequence[str] = ()) -> pd.DataFrame:
    """Each group's mean of a value by passage id. `zeros` adds passages with the value 0, by their type."""
    by_passage, rows = values.reindex(design.passages["passage"]).to_numpy(float), []
    for group in design.groups:
        members = design.members(group)
        extra = sum(group in (ALL, kind) or kind in SCOPES.get(group, ()) for kind in zeros)
        texts = np.append(design.texts[members], -1 - np.arange(extra))
        sample = Sample.of(np.append(by_passage[members], np.zeros(extra)), texts)
        if sample.texts > 1:
            rows.append((group, *mean_interval(sample)[:3], sample.passages))
    return pd.DataFrame(rows, columns=["group", "mean", "low", "high", "passages"])


def _profile(design: Design, name: str, levels: ArrayLike, gaze: ArrayLike) -> pd.DataFrame:
    passage = pd.factorize(design.words["passage"])[0]
    words = pd.DataFrame({"passage": passage, "level": np.asarray(levels), "gaze": np.asarray(gaze)})
    means = words.pivot_table("gaze", "passage", "level").reindex(range(len(design.texts)))
    rows = []
    for group in design.groups:
        members = design.members(group)
        for level, values in means[members].items():
            sample = Sample.of(values.to_numpy(), design.texts[members])
            if sample.texts >= FEWEST_TEXTS:
                rows.append((group, level, *mean_interval(sample)[:3], sample.passages))
    return pd.DataFrame(rows, columns=["group", name, "gaze", "low", "high", "passages"])
