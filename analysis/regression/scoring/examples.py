"""Choosing passages to show, without looking at how well they are predicted."""

from collections.abc import Mapping, Sequence
from itertools import chain, cycle, islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.regression.inputs.design import SCOPES, Design
from analysis.regression.inputs.names import ATTENTION
from analysis.regression.least_squares import zscore
from analysis.regression.models import Values
from analysis.regression.scoring.gaze_regression import GazeRegression
from analysis.regression.study import Study

HANDY_WORDS, MOST_WORDS = 60, 80
HUMAN = "Human gaze"


def passage_order(study: Study, design: Design) -> list[str]:
    """The passages that the user chose, then local and global ones in turn, those of a handy length first."""
    sizes = np.array([words.stop - words.start for words in design.slices])
    passages = design.passages.assign(gap=abs(sizes - HANDY_WORDS)).sort_values(["gap", "passage"])
    turn = passages.groupby(passages["type"].isin(SCOPES["global"])).cumcount()
    in_turn = passages["passage"].iloc[np.argsort(turn, kind="stable")]
    return list(dict.fromkeys(chain(*map(study.ids_for, study.options.passages), in_turn)))


def example_shadings(
    study: Study,
    regressions: dict[str, GazeRegression],
    order: Sequence[str],
    model: str,
    signals: Mapping[str, Values],
    rows: NDArray[np.int64],
) -> pd.DataFrame:
    """Two passages' z-scored gaze, its held-out predictions, and the mean of the last layer's heads."""
    questions = {question.id: question.text for question in study.questions}
    tables, shown = [], set[str]()
    for example, (condition, regression) in enumerate(islice(cycle(regressions.items()), 2), start=1):
        design = regression.design
        unseen = set(design.passages["passage"]) - shown
        passage = next(id for id in order if id in unseen)
        shown.add(passage)
        words = design.words[design.words["passage"] == passage]

        predicted = regression.predictions(design.zscored_signals(signals, rows))
        shadings = predicted.loc[words.index].rename(columns={name: f"{model}'s {name}" for name in signals})
        shadings = shadings.add_prefix("Predicted by ")
        shadings.insert(0, HUMAN, zscore(words["target"].to_numpy()))
        if ATTENTION in signals:
            last_layer = signals[ATTENTION][rows[words.index], -1]
            shadings[f"Attention of {model}'s last layer"] = zscore(last_layer.mean(axis=1))

        named = design.corpus_names(study.joined).loc[words.index]
        heading = questions[passage] or f"Passage {named['passage'].iloc[0]}"
        named = named.assign(word=words["word"], condition=condition, question=heading, words=len(words))
        named.insert(0, "example", example)
        start = max(0, min(words["relevance"].argmax() - MOST_WORDS // 3, len(words) - MOST_WORDS))
        part = named.iloc[start : start + MOST_WORDS].join(shadings)
        tables.append(part.melt(list(named), var_name="shading", value_name="z"))
    return pd.concat(tables)
