"""The gaze measures that an analysis can predict."""

import pandas as pd

from configs.errors import InputError
from configs.schema.regress import Target
from datamodules.corpora.eye_tracking.word_table import measures_of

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


def measure(table: pd.DataFrame, target: Target) -> pd.Series:
    """The target's measure in a word table. Density has yet to be divided by the area."""
    needed = {"density": ["trt"], "rereading": ["trt", "gd"]}.get(target, [str(target)])
    if lacking := [name for name in needed if name not in table]:
        raise InputError(
            f"target={target} needs {lacking[0]}, which the corpus lacks. "
            f"Set target to one of: {', '.join(measures_of(table))}."
        )
    return table["trt"] - table["gd"] if target == "rereading" else table[needed[0]]
