"""The human side of one reading condition: a target for each word, and how far its readers agree."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.regression.features import BOX, LAYOUT, areas, layout_features, simulate_boxes
from analysis.regression.least_squares import Floats
from configs.errors import InputError
from configs.schema.regress import RegressionOptions, Target
from datamodules.corpora.eye_tracking.averaging import counted_rows
from datamodules.corpora.eye_tracking.word_table import DURATIONS, measures_of

TARGETS = {
    Target.density: "total fixation time per unit of area",
    Target.trt: "total fixation time",
    Target.ffd: "first fixation duration",
    Target.gd: "first-pass time",
    Target.gpt: "go-past time",
    Target.nfix: "number of fixations",
    Target.fixprop: "share of readers who fixated",
    Target.rereading: "rereading time",
}
FEWEST_WORDS = 3
SPLITS = 20


@dataclass(frozen=True)
class Condition:
    words: pd.DataFrame
    """For each word with usable gaze, by its row in the study: `target`, the layout, and `trt` if known."""
    accuracy: pd.Series
    """The percentage of readers who answered correctly, by passage; empty where that is unknown."""
    unanswered: list[str]
    """The type of each question that no reader answered correctly, and which therefore has no gaze."""
    split_half: pd.Series
    """The correlation between two halves of the readers, by passage; empty without readers."""
    unit: str


def measure(table: pd.DataFrame, target: Target) -> pd.Series:
    """The target's measure in a word table. Density has yet to be divided by the area."""
    needed = {Target.density: ["trt"], Target.rereading: ["trt", "gd"]}.get(target, [str(target)])
    if lacking := [name for name in needed if name not in table]:
        raise InputError(
            f"target={target} needs {lacking[0]}, which the corpus lacks. "
            f"Set target to one of: {', '.join(measures_of(table))}."
        )
    return table["trt"] - table["gd"] if target == Target.rereading else table[needed[0]]


def has_boxes(words: pd.DataFrame) -> bool:
    return set(BOX) <= set(words) and bool(words[BOX].notna().all(axis=1).any())


def passage_gaze(words: pd.DataFrame, paragraphs: np.ndarray, target: Target) -> pd.DataFrame:
    """One passage's `target`, `area` and layout features, from its averaged words."""
    boxes = _boxes(words, paragraphs)
    area, values = areas(boxes), measure(words, target).to_numpy(float)
    columns = np.column_stack([values, area, layout_features(boxes, paragraphs)])
    if target == Target.density:
        columns[:, 0] /= area
    return pd.DataFrame(columns, words.index, ["target", "area", *LAYOUT])


def split_halves(table: pd.DataFrame, averaged: pd.DataFrame, options: RegressionOptions) -> pd.Series:
    """Split-half r by the corpus's passage id, from one condition's rows and their averages."""
    if "reader" not in table:
        return pd.Series(dtype=float)
    if options.target == Target.fixprop and "fixprop" not in table:
        values = (table[list(measures_of(table))] > 0).any(axis=1).astype(float)
    else:
        values = measure(table, options.target)
    if not options.skips_as_zero and options.target not in (Target.nfix, Target.fixprop):
        values = values.where(table[[name for name in DURATIONS if name in table]].gt(0).any(axis=1))
    gaze = values.where(counted_rows(table, options)).to_numpy(float)
    readers, places = pd.factorize(table["reader"])[0], table["word_index"].to_numpy()
    rows_of, random = table.groupby("passage").indices, np.random.default_rng(options.seed)
    halves = {}
    for passage, words in averaged.groupby("passage", sort=False):
        rows = rows_of[passage][~np.isnan(gaze[rows_of[passage]])]
        names, reader = np.unique(readers[rows], return_inverse=True)
        matrix = np.full((len(names), len(words)), np.nan)
        matrix[reader, np.searchsorted(words["word_index"], places[rows])] = gaze[rows]
        if options.target == Target.density:
            matrix /= areas(_boxes(words, np.zeros(len(words))))
        halves[passage] = split_half(matrix, random)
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


def _boxes(words: pd.DataFrame, paragraphs: np.ndarray) -> Floats:
    if has_boxes(words):
        return words[BOX].to_numpy(float)
    return simulate_boxes(words["word"].tolist(), paragraphs)
