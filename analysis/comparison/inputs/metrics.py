"""The scores that can be compared, and macro-F1 as a score for each question."""

from typing import NamedTuple

import numpy as np
import pandas as pd

LOG_LIKELIHOOD, MACRO_F1 = "log_likelihood", "macro_f1"
DEFAULTS = ("exact_match", "accuracy")


class Metric(NamedTuple):
    key: str
    name: str
    """As a sentence has it."""
    unit: str = "points"
    """Of a difference."""
    digits: int = 2
    lowest: float = 0.0
    highest: float = 100.0

    @property
    def heading(self) -> str:
        return self.name[0].upper() + self.name[1:]


SPECIAL = {
    "f1": Metric("f1", "F1"),
    MACRO_F1: Metric(MACRO_F1, "macro-F1"),
    LOG_LIKELIHOOD: Metric(LOG_LIKELIHOOD, "log-likelihood", "nats", 3, -np.inf, 0.0),
}


def metric_named(key: str) -> Metric:
    return SPECIAL.get(key, Metric(key, key.replace("_", " ")))


def macro_f1_by_question(gold: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """[questions]: values whose mean is the macro-F1 in percent, and whose spread gives its standard error.

    Macro-F1 is no mean over questions. So each question gets the whole score plus its own influence on it
    (the delta method). The influences add up to zero.
    """
    codes, classes = pd.factorize(np.concatenate([gold, predicted]))
    gold, predicted = codes.reshape(2, -1)
    right = gold == predicted
    mentions = np.bincount(codes)
    f1 = 2 * np.bincount(gold, weights=right, minlength=len(classes)) / mentions
    influence = (2 * right - f1[gold]) / mentions[gold] - f1[predicted] / mentions[predicted]
    return 100 * (f1.mean() + len(gold) * influence / len(classes))
