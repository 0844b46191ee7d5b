"""How far readers agree with each other, and so how well any model could predict them."""

import zlib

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
    gaze = _readers_values(table, options)
    # Readers are taken in the order of their names, and halved by a seed from the passage's own words: so
    # the order of the rows does not matter.
    readers, places = pd.factorize(table["reader"].astype(str), sort=True)[0], table["word_index"].to_numpy()
    rows_of, texts = table.groupby("passage").indices, averaged["word"].to_numpy()
    indices, area, halves = averaged["word_index"].to_numpy(), np.ones(len(averaged)), {}
    if options.target == "density":
        area = areas(word_boxes(averaged, np.zeros(len(averaged)))[0])
    for passage, words in averaged.groupby("passage").indices.items():
        rows = rows_of[passage][~np.isnan(gaze[rows_of[passage]])]
        present, reader = np.unique(readers[rows], return_inverse=True)
        matrix = np.full((len(present), len(words)), np.nan)
        matrix[reader, np.searchsorted(indices[words], places[rows])] = gaze[rows]
        random = np.random.default_rng([options.seed, zlib.crc32(" ".join(texts[words]).encode())])
        halves[passage] = split_half(matrix / area[words], random)
    return pd.Series(halves, dtype=float).dropna()


def _readers_values(table: pd.DataFrame, options: RegressionOptions) -> Floats:
    """[rows]: the target, before any division by area; NaN for a row that the average leaves out."""
    if options.target == "fixprop" and "fixprop" not in table:
        values = (table[list(measures_of(table))] > 0).any(axis=1).astype(float)
    else:
        values = measure(table, options.target)
    if not options.skips_as_zero and options.target not in ("nfix", "fixprop"):
        values = values.where(table.filter(DURATIONS).gt(0).any(axis=1))
    return values.where(counted_rows(table, options)).to_numpy(float)


def split_half(gaze: Floats, random: np.random.Generator) -> float:
    """The mean r between random halves of one passage's [readers, words]; NaN where there is none."""
    first = random.permuted(np.tile(np.arange(len(gaze)) % 2, (SPLITS, 1)), axis=1)
    halves = np.stack([first, 1 - first]).astype(float)  # [2, splits, readers]
    counts = halves @ ~np.isnan(gaze)
    in_both = (counts > 0).all(axis=0)  # [splits, words]
    means = in_both * (halves @ np.nan_to_num(gaze)) / np.maximum(counts, 1)
    centres = means.sum(axis=2, keepdims=True) / np.maximum(in_both.sum(axis=1, keepdims=True), 1)
    one, other = in_both * (means - centres)
    spread = np.sqrt(np.vecdot(one, one) * np.vecdot(other, other))
    usable = (spread > 0) & (in_both.sum(axis=1) >= FEWEST_WORDS)
    return float(np.mean(np.vecdot(one, other)[usable] / spread[usable])) if usable.any() else np.nan


def noise_ceiling(split_half_r: pd.Series) -> pd.Series:
    """The r that a perfect model would reach: the root of the Spearman-Brown reliability of all readers."""
    r = split_half_r.clip(0, 1)
    return np.sqrt(2 * r / (1 + r))
