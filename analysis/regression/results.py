"""The whole analysis: a study and its models in, tables out. One snapshot is in memory at a time."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.regression.models import Model
from analysis.regression.permutations import Permutations
from analysis.regression.reporting.passage_view import PassageView
from analysis.regression.scoring import profiles
from analysis.regression.scoring.contrasts import NO_MODEL, PassageScores
from analysis.regression.scoring.examples import example_shadings, passage_order
from analysis.regression.scoring.gaze_regression import GazeRegression
from analysis.regression.scoring.head_regression import HeadRegression
from analysis.regression.scoring.selection import select_words
from analysis.regression.study import Study
from configs.errors import InputError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RegressionResults:
    study: Study
    models: Sequence[Model]
    tables: dict[str, pd.DataFrame]
    """By name, as docs/regression.md lists them. A table that the data cannot support is absent."""
    view: PassageView
    notes: list[str]


def analyze(study: Study, models: Sequence[Model]) -> RegressionResults:
    """Every model is scored on the same words and folds, so that their scores pair up."""
    if len({NO_MODEL, *(model.name for model in models)}) <= len(models) or not models:
        raise InputError(f"Give one model or more, each with a name of its own other than '{NO_MODEL}'.")
    text, designs, left_out = select_words(study, models)
    options, notes = study.options, [*study.notes, *left_out]
    permutations = Permutations(options.permutations, options.chance, options.seed)
    regressions = {
        name: GazeRegression(own, study.feature_sets, permutations) for name, own in designs.items()
    }
    heads, order = HeadRegression(text, study.feature_sets), passage_order(text, options.passages)
    view = PassageView(study, models, order, len(options.passages))
    book = PassageScores(designs, {model.name: list(model.steps) for model in models})
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)

    for name, regression in regressions.items():
        book.add(regression.handcrafted_scores(), name, NO_MODEL)
    for model in models:
        rows = model.rows_of(study.words)
        for snapshot in map(model.at, model.steps):
            logger.info("Analysing %s at step %d.", model.name, snapshot.step)
            heads.add(model.name, snapshot, rows)
            view.add(model.name, snapshot, rows)
            scores = pd.DataFrame(snapshot.scores.items(), columns=["metric", "score"])
            parts["scores"].append(_labelled(scores, model=model.name, step=snapshot.step))
            for name, regression in regressions.items():
                attention = regression.design.zscored_rows(snapshot.attention, rows)
                book.add(regression.model_scores("attention", attention), name, model.name, snapshot.step)
        for name, regression in regressions.items():
            variance = regression.variance(regression.design.zscored_rows(snapshot.attention, rows))
            parts["variance"].append(_labelled(variance, condition=name, model=model.name))
        if regressions and model is models[0]:
            parts["examples"].append(example_shadings(study, regressions, order, snapshot.attention, rows))
        del snapshot
        _add_baselines(book, regressions, study, model, rows)

    tables = {"heads": heads.heads(), "layers": heads.layers(), "layer_changes": heads.changes()}
    if designs:
        tables["regression"], tables["passages"] = book.regression(), book.passages()
        tables["contrasts"] = book.contrasts(options.resamples, options.seed)
    for name, design in designs.items():
        for table_name, table in profiles.describe_readers(design, study.conditions[name]).items():
            parts[table_name].append(_labelled(table, condition=name))
    tables |= {name: pd.concat(own, ignore_index=True).infer_objects() for name, own in parts.items()}
    return RegressionResults(
        study, models, {name: table for name, table in tables.items() if len(table)}, view, notes
    )


def _add_baselines(
    book: PassageScores,
    regressions: dict[str, GazeRegression],
    study: Study,
    model: Model,
    rows: NDArray[np.int64],
) -> None:
    baselines = {"tokens": (model.probe.words["tokens"].to_numpy(float), rows)}
    if model.twin and regressions:
        twin = model.twin.at(model.twin.steps[0]).attention, model.twin.rows_of(study.words)
        baselines = {"random_weights": twin} | baselines
    for features, placed in baselines.items():
        for name, regression in regressions.items():
            values = regression.design.zscored_rows(*placed)
            book.add(regression.model_scores(features, values), name, model.name)


def _labelled(table: pd.DataFrame, **labels: object) -> pd.DataFrame:
    return table.assign(**labels)[[*labels, *table.columns]]
