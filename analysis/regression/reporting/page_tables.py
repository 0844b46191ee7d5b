"""The tables as the page sets them: the last step, with labels in words and the results in view."""

import pandas as pd

from analysis.pages.tables import Column, Table
from analysis.pages.wording import MISSING
from analysis.regression.inputs.names import ALL, BASELINE, NO_MODEL, TOKENS, TWIN
from analysis.regression.reporting.catalogue import last_step
from analysis.regression.reporting.labels import controls_label, features_label
from analysis.regression.results import RegressionResults

INTERVAL = "low", "high"
PLACE = Column("condition"), Column("group", "Questions")
PREDICTOR = Column("model"), Column("features", "Predictor")
R = Column("r", "r [95% interval]", bounds=INTERVAL)
DIFFERENCE = Column("difference", "Difference in r [95% interval]", sign=True, bounds=INTERVAL)
PASSAGES, Q = Column("passages"), Column("q")

SHOWN = {
    "new_passages": (
        "How well each predictor does. q tests whether r would differ from 0 on new passages.",
        [*PLACE, *PREDICTOR, Column("controls"), R, Q],
    ),
    "contrasts": (
        "One score less another. q tests whether the difference would hold on new passages.",
        [*PLACE, *PREDICTOR, Column("controls"), Column("versus", "Against"), DIFFERENCE, Q],
    ),
    "variance": (
        "The variance in gaze that each predictor explains (held-out R²).",
        [
            PLACE[0],
            *PREDICTOR,
            Column("alone"),
            Column("unique", "Unique [95% interval]", bounds=INTERVAL),
            Column("shared"),
            Column("total", "All together"),
        ],
    ),
    "ceiling": ("The noise ceiling.", [*PLACE, PASSAGES, Column("split_half", "Split-half r"), R]),
    "accuracy": (
        "The readers' right answers.",
        [*PLACE, PASSAGES, Column("correct", "Percent [95% interval]", digits=1, bounds=INTERVAL)],
    ),
    "layers": ("How well each layer's attention is predicted.", [PLACE[1], *PREDICTOR, Column("layer"), R]),
    "layer_changes": (
        "How that changed from the first step to the last. q tests the change against 0.",
        [PLACE[1], *PREDICTOR, Column("layer"), DIFFERENCE, Q],
    ),
    "scores": (
        "Task scores on the probe set.",
        [PREDICTOR[0], Column("step"), Column("metric"), Column("score", "Percent", digits=1)],
    ),
}


def result_tables(results: RegressionResults) -> list[Table]:
    tables = []
    for name, (caption, columns) in SHOWN.items():
        if name in results.tables:
            frame = _in_words(_answer_first(last_step(results.tables[name])))
            tables.append(Table(frame, caption, columns, f"{name}.csv", fold=("condition", "group", "model")))
    return tables


def account_table(results: RegressionResults) -> Table:
    frame = results.tables["account"]
    caption = (
        "What was read, what each step took away, and what is left. Each column adds up to its last row."
    )
    if results.study.conditions:
        columns = [Column("rows", "Rows, then words"), Column("trials", "Trials, then passages")]
    else:
        columns = [Column("rows", "Words"), Column("trials", "Passages")]
    if frame["readers"].any():
        columns.append(Column("readers"))
    return Table(frame, caption, [Column("step"), *columns], "account.csv")


def _answer_first(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows for all questions, and among those the ones after the baseline."""
    for column, first in ("controls", BASELINE), ("group", ALL):
        if column in frame:
            frame = pd.concat([frame[frame[column] == first], frame[frame[column] != first]])
    return frame


def _in_words(frame: pd.DataFrame) -> pd.DataFrame:
    rivals = {TWIN: "its twin", TOKENS: features_label(TOKENS), NO_MODEL: "the given one"}
    frame = frame.replace({"model": {NO_MODEL: MISSING}, "versus": rivals})
    for column, label in ("features", features_label), ("controls", controls_label):
        if column in frame:
            frame[column] = frame[column].map(label)
    return frame
