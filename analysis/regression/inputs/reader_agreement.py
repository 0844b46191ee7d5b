"""How far readers agree with each other, and so how well any model could predict them."""

import numpy as np
import pandas as pd

from analysis.regression.inputs.conditions import FEWEST_WORDS, word_boxes
from analysis.regression.least_squares import Floats
from analysis.words.features import areas
from analysis.words.targets import measure
from configs.schema.regress import RegressionOptions
from datamodules.corpora.eye_tracking.averaging import counted_rows
from datamodules.corpora.eye_tracking.word_table import DURATIONS, measures_of

SPLITS = 20


def split_halves(table: pd.DataFrame, averaged: pd.DataFrame, options: RegressionOptions) -> pd.Series:
    """Split-half r by the corpus's passage id, from one condition's rows and their averages."""
    if "reader" not in table:
        return pd.Series(dtype=float)
    if options.target == "fixprop" and "fixprop" not in table:
        values = (table[list(measures_of(table))] > 0).any(axis=1).astype(float)
    else:
        values = measure(table, options.target)
    if not options.skips_as_zero and options.target not in ("nfix", "fixprop"):
        values = values.where(table[[name for name in DURATIONS if name in table]].gt(0).any(axis=1))
    gaze = values.where(counted_rows(table, options)).to_numpy(float)
    readers, places = pd.factorize(table["reader"])[0], table["word_index"].to_numpy()
    rows_of, random = table.groupby("passage").indices, np.random.default_rng(options.seed)
    indices, area, halves = averaged["word_index"].to_numpy(), np.ones(len(averaged)), {}
    if options.target == "density":
        area = areas(word_boxes(averaged, np.zeros(len(averaged)))[0])
    for passage, words in averaged.groupby("passage", sort=False).indices.items():
        rows = rows_of[passage][~np.isnan(gaze[rows_of[passage]])]
        names, reader = np.unique(readers[rows], return_inverse=True)
        matrix = np.full((len(names), len(words)), np.nan)
        matrix[reader, np.searchsorted(indices[words], places[rows])] = gaze[rows]
        halves[passage] = split_half(matrix / area[words], random)
    return pd.Series(halves, dtype=float).dropna()


def split_half(gaze: Floats, random: np.random.Generator) -> float:
    """The mean r between random halves of one passage's [readers, words]; NaN where there is none."""
    first = random.permuted(np.tile(np.arange(len(gaze)) % 2, (SPLITS, 1)), axis=1)
    halves, known = np.stack([first, 1 - first]).astype(float), ~np.isnan(gaze)
    counts = halves @ known
    both = (counts > 0).all(axis=0)
    means = both * (halves @ np.nan_to_num(gaze)) / np.maximum(counts, 1)
    a, b = both * (means - means.sum(axis=2, keepdims=True) / np.maximum(both.sum(axis=1, keepdims=True), 1))
    spread = np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))
    usable = (spread > 0) & (both.sum(axis=1) >= FEWEST_WORDS)
    return float(np.mean(np.vecdot(a, b)[usable] / spread[usable])) if usable.any() else np.nan


def noise_ceiling(split_half_r: pd.Series) -> pd.Series:
    """The r that a perfect model would reach: the root of the Spearman-Brown reliability of all readers."""
    r = split_half_r.clip(0, 1)
    return np.sqrt(2 * r / (1 + r))
