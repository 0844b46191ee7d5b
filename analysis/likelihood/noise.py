"""The part of a mean reading time that is only the luck of who read, and that no signal can predict."""

import numpy as np
import pandas as pd

from analysis.words.features import Floats
from analysis.words.targets import measure
from configs.schema.likelihood import LikelihoodConfig
from configs.schema.regress import Target
from datamodules.corpora.eye_tracking import average_readers, own_columns

SPLITS = 5
WORD = ["passage", "word_index"]


def reader_noise(readings: pd.DataFrame, words: pd.DataFrame, config: LikelihoodConfig) -> Floats | None:
    """[words, splits]: draws of the noise in each word's mean, from random halves of the readers.

    All that the word itself causes cancels in the halves' difference, which is scaled to vary as much as
    the mean of all readers does. It is NaN where a half has no value, and None without two readers.
    """
    if "reader" not in readings or readings["reader"].nunique() < 2:
        return None
    readings = readings.drop(columns=list(own_columns(readings)))
    readers, names = pd.factorize(readings["reader"].astype(str), sort=True)
    random, draws = np.random.default_rng(config.seed), []
    for _ in range(SPLITS):
        in_first = (random.permutation(len(names)) % 2 == 0)[readers]
        first, second = (
            words[WORD].merge(average_readers(readings[half], config), how="left")
            for half in (in_first, ~in_first)
        )
        scale = np.sqrt(first["readers"] * second["readers"]) / (first["readers"] + second["readers"])
        draws.append(scale * (measure(first, Target(config.target)) - measure(second, Target(config.target))))
    return np.column_stack(draws)
