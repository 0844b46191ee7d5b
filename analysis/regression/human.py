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


def word_gaze(words: pd.DataFrame, boxes: Floats, paragraphs: Floats, target: Target) -> pd.DataFrame:
    """The `target`, `area` and layout features of one condition's averaged words."""
    layout, values = np.empty((len(words), len(LAYOUT))), measure(words, target)
    for rows in words.groupby("passage").indices.values():
        layout[rows] = layout_features(boxes[rows], paragraphs[rows])
    if target == "density":
        # Constant gaze stays constant, to be left out: divided, it would be a measure of word length alone.
        values = values.mask(values.groupby(words["passage"]).transform("nunique") > 1, values / areas(boxes))
    return pd.DataFrame(layout, words.index, LAYOUT).assign(target=values, area=areas(boxes))


def word_boxes(words: pd.DataFrame, paragraphs: Floats) -> tuple[Floats, int]:
    """[words, BOX], and how many passages had none and were laid out as on the paper's display."""
    boxes, texts = words.reindex(columns=BOX).to_numpy(float, copy=True), words["word"].to_numpy()
    lacking = np.isnan(boxes).any(axis=1)
    simulated = [rows for rows in words.groupby("passage").indices.values() if lacking[rows].all()]
    for rows in simulated:
        boxes[rows] = simulate_boxes(texts[rows].tolist(), paragraphs[rows])
    return boxes, len(simulated)
