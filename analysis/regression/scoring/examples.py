"""Choosing passages to show, without looking at how well they are predicted."""

from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.regression.inputs.design import SCOPES, Design
from analysis.regression.least_squares import zscore
from analysis.regression.scoring.gaze_regression import GazeRegression
from analysis.regression.study import Study

HANDY_WORDS, MOST_WORDS = 80, 120


def passage_order(design: Design, chosen: Sequence[str]) -> list[str]:
    """The chosen passages, then local and global ones in turn, starting with those of a handy length."""
    passages = design.passages.assign(gap=[abs(own.stop - own.start - HANDY_WORDS) for own in design.slices])
    passages = passages.sort_values("gap", kind="stable")
    turn = passages.groupby(passages["type"].isin(SCOPES["global"])).cumcount()
    return list(dict.fromkeys([*chosen, *passages["passage"].iloc[np.argsort(turn, kind="stable")]]))


def example_shadings(
    study: Study,
    regressions: dict[str, GazeRegression],
    order: Sequence[str],
    attention: NDArray[np.float32],
    rows: NDArray[np.int64],
) -> pd.DataFrame:
    """Two passages' z-scored gaze, its held-out predictions, and the mean of the last layer's heads."""
    questions = {question.id: question.text for question in study.questions}
    tables, shown = [], set[str]()
    for condition, regression in islice(cycle(regressions.items()), 2):
        words = regression.design.words
        passage = next(id for id in order if id not in shown and (words["passage"] == id).any())
        shown.add(passage)
        words = words[words["passage"] == passage]
        predicted = regression.predictions(regression.design.zscored_rows(attention, rows)).loc[words.index]
        shadings = predicted.add_prefix("Predicted by ").rename(columns={"Predicted by human": "Human gaze"})
        shadings["Attention of the last layer"] = zscore(attention[rows[words.index], -1].mean(axis=1))
        named = words[["passage", "word_index", "word"]].assign(condition=condition)
        start = max(0, min(words["relevance"].argmax() - MOST_WORDS // 3, len(words) - MOST_WORDS))
        named = named.assign(question=questions[passage] or f"Passage {passage}").iloc[
            start : start + MOST_WORDS
        ]
        tables.append(named.join(shadings).melt(list(named), var_name="shading", value_name="z"))
    return pd.concat(tables)
