"""The control set `baseline`: what a word's own form and place say about how long it is read.

Reading time is not linear in length or frequency, and the first and last words of a passage are special.
Any network's attention, trained or not, can stand in for what linear controls miss of that.
"""

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline

from analysis.regression.least_squares import Floats
from datamodules.corpora.eye_tracking import word_key

KNOTS, DEGREE = 5, 3
COMMON_WORDS, FEWEST_USES = 20, 30


def baseline_features(words: pd.DataFrame) -> pd.DataFrame:
    """The features that the baseline adds to the textual set, for the whole passages of `describe_text`."""
    passages = words.groupby("passage", sort=False)
    position, size = words["position_in_passage"], passages["word"].transform("size")
    features = {
        "first_word": position == 0,
        "second_word": position == 1,
        "last_word_but_one": position == size - 2,
        "last_word": position == size - 1,
        "trailing_punctuation": words["word"].map(_ends_in_punctuation),
        "capital": words["word"].map(_starts_with_a_capital),
        "length_times_frequency": words["length"] * words["log_frequency"],
    }
    for name in "length", "log_frequency":
        features[f"previous_{name}"] = passages[name].shift(1).fillna(words[name].mean())
        features[f"next_{name}"] = passages[name].shift(-1).fillna(words[name].mean())
    curved = {"length": words["length"], "log_frequency": words["log_frequency"], "place": position / size}
    for name, values in curved.items():
        for number, curve in enumerate(splines(values.to_numpy()).T):
            features[f"{name}_spline_{number}"] = curve
    return pd.DataFrame(features, dtype=float).join(common_word_flags(words["word"]))


def common_word_flags(words: pd.Series) -> pd.DataFrame:
    """A flag for each of the commonest words.

    Even random embeddings tell "the" from "and", so a regression on any network learns how each is read.
    """
    keys = words.map(word_key)
    uses = keys.value_counts().sort_index().nlargest(COMMON_WORDS)
    return pd.DataFrame(
        {f"word:{key}": keys == key for key in uses.index[uses >= FEWEST_USES]}, words.index, dtype=float
    )


def splines(values: Floats) -> Floats:
    """[words, curves]: a basis of cubic splines, with knots at the quantiles. None for constant values."""
    knots = np.unique(np.quantile(values, np.linspace(0, 1, KNOTS)))
    if len(knots) == 1:
        return np.empty((len(values), 0))
    return BSpline.design_matrix(values, np.pad(knots, DEGREE, mode="edge"), DEGREE).toarray()


def _ends_in_punctuation(word: str) -> bool:
    return bool(word) and not word[-1].isalnum()


def _starts_with_a_capital(word: str) -> bool:
    return next(filter(str.isalpha, word), "").isupper()
