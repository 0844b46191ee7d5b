"""The human side of one reading condition: a target for each word."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.regression.features import LAYOUT, areas, layout_features, simulate_boxes
from analysis.regression.least_squares import Floats
from configs.errors import InputError
from configs.schema.regress import Target
from datamodules.corpora.eye_tracking.word_table import BOX, measures_of

TARGETS = {
    "density": "total fixation time per unit of area",
    "trt": "total fixation time",
    "ffd": "first fixation duration",
    "gd": "first-pass time",
    "gpt": "go-past time",
    "nfix": "number of fixations",
    "fixprop": "share of readers who fixated",
    "rereading": "rereading time",
}
FEWEST_WORDS = 3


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
    needed = {"density": ["trt"], "rereading": ["trt", "gd"]}.get(target, [str(target)])
    if lacking := [name for name in needed if name not in table]:
        raise InputError(
            f"target={target} needs {lacking[0]}, which the corpus lacks. "
            f"Set target to one of: {', '.join(measures_of(table))}."
        )
    return table["trt"] - table["gd"] if target == "rereading" else table[needed[0]]


def has_boxes(words: pd.DataFrame) -> bool:
    return set(BOX) <= set(words) and bool(words[list(BOX)].notna().all(axis=1).any())


def passage_gaze(words: pd.DataFrame, paragraphs: np.ndarray, target: Target) -> pd.DataFrame:
    """One passage's `target`, `area` and layout features, from its averaged words."""
    boxes = word_boxes(words, paragraphs)
    area, values = areas(boxes), measure(words, target).to_numpy(float)
    columns = np.column_stack([values, area, layout_features(boxes, paragraphs)])
    # Constant gaze stays constant, to be left out: divided, it would be a measure of word length alone.
    if target == "density" and pd.Series(values).nunique() > 1:
        columns[:, 0] /= area
    return pd.DataFrame(columns, words.index, ["target", "area", *LAYOUT])


def word_boxes(words: pd.DataFrame, paragraphs: np.ndarray) -> Floats:
    """[words, BOX]: as recorded, or else as on the paper's display."""
    if has_boxes(words):
        return words[list(BOX)].to_numpy(float)
    return simulate_boxes(words["word"].tolist(), paragraphs)
