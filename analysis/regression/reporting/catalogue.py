"""The report's figures: which numbers each shows, or why the data cannot support it."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from analysis.regression.inputs.design import SCOPES
from analysis.regression.inputs.names import (
    ALL,
    ATTENTION,
    BASELINE,
    NO_CONTROLS,
    NO_MODEL,
    TWIN,
    is_twin,
    is_yardstick,
)
from analysis.regression.reporting.figures import layers, predictors, readers, shading
from analysis.regression.reporting.figures.panels import Drawing
from analysis.regression.results import RegressionResults
from analysis.regression.scoring.profiles import FEWEST_TEXTS

TASK_METRICS = ("accuracy", "exact_match", "f1")
NO_GAZE = "there is no human gaze. Give corpus=FILE."
NO_RELEVANCE = "too few passages mark their relevant words, by a rating, a critical span or an answer span."
NO_ATTENTION = "CLS attention is not among the signals, or is the same on all words."
FEW_TEXTS = f"there are under {FEWEST_TEXTS} texts."
ONE_STEP = "no model has snapshots at several steps. Give run=FOLDER, trained with snapshots=exponential."


class Unsupported(Exception):
    """The message says why, and reads after a colon."""


class FigureRecipe(NamedTuple):
    name: str
    title: str
    numbers: Callable[[RegressionResults], pd.DataFrame]
    draw: Callable[[pd.DataFrame], Drawing]


def task_scores(results: RegressionResults) -> pd.DataFrame:
    """`model`, `step`, `metric` and `score`, for each model's main metric."""
    scores = results.tables.get("scores", pd.DataFrame(columns=["model", "step", "metric", "score"]))
    rank = scores["metric"].map({name: place for place, name in enumerate(TASK_METRICS)})
    return scores[rank == rank.groupby(scores["model"]).transform("min")]


def last_step(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of each model's last step, in a table that has steps."""
    if "step" not in table:
        return table
    return table[table["step"] == table.groupby("model")["step"].transform("max")]


def _human(results: RegressionResults, name: str, reason: str = NO_GAZE) -> pd.DataFrame:
    if name not in results.tables:
        raise Unsupported(reason if results.study.conditions else NO_GAZE)
    return results.tables[name]


def _main_groups(table: pd.DataFrame) -> pd.DataFrame:
    """Local and global questions beside the whole, where there are both."""
    return table[table["group"].isin([ALL, *SCOPES] if set(SCOPES) <= set(table["group"]) else [ALL])]


def _accuracy(results: RegressionResults) -> pd.DataFrame:
    people = _main_groups(_human(results, "accuracy", "the corpus does not say who answered correctly."))
    names = ("Readers, " + people["condition"]).str.removesuffix(f", {ALL}")
    people = people.assign(who="readers", name=names, metric="correct", score=people["correct"])
    models = task_scores(results).drop_duplicates("model", keep="last")
    models = models.assign(who="model", name=models["model"], group=ALL)
    return pd.concat([people, models])[["who", "name", "group", "metric", "score"]].astype({"score": float})


def _predictions(results: RegressionResults) -> pd.DataFrame:
    """The last step's scores with their test for new passages, and the ceilings, which are not tested."""
    table = _human(results, "new_passages")
    if "ceiling" in results.tables:
        labels = {"model": NO_MODEL, "features": predictors.CEILING, "controls": NO_CONTROLS, "q": 1.0}
        table = pd.concat([table, results.tables["ceiling"].assign(**labels)], ignore_index=True)
    return table[["condition", "group", "model", "features", "controls", "r", "low", "high", "q"]]


def _answer(results: RegressionResults) -> pd.DataFrame:
    table = _predictions(results)
    features = table["features"]
    shown = (features == BASELINE) | features.map(is_twin) | ~features.map(is_yardstick)
    table = table[shown & (table["group"] == ALL)]
    return pd.concat([table[table["controls"] == controls] for controls in (BASELINE, NO_CONTROLS)])


def _types(results: RegressionResults) -> pd.DataFrame:
    table = _predictions(results)
    table = table[~table["group"].isin([ALL, *SCOPES]) & table["controls"].isin([NO_CONTROLS, BASELINE])]
    if table["group"].nunique() < 2:
        raise Unsupported("fewer than two question types have enough passages to be modelled alone.")
    return table


def _length(results: RegressionResults) -> pd.DataFrame:
    table = _human(results, "length", f"the corpus has no total time, or {FEW_TEXTS}")
    return table[table["group"] == ALL].assign(unit=results.study.unit)


def _plane(results: RegressionResults, name: str) -> pd.DataFrame:
    """The table `heads` or `layers`, with `textual` and `relevance` as columns."""
    table = results.tables.get(name)
    if table is None or "relevance" not in set(table["features"]):
        raise Unsupported(NO_RELEVANCE if table is not None else NO_ATTENTION)
    key = ["model", "step", "group", "layer", *(["head"] if name == "heads" else [])]
    wide = _main_groups(table).pivot_table("r", key, "features", sort=False)
    return wide.dropna().reset_index().rename_axis(columns=None)


def _first_and_last(table: pd.DataFrame, column: str) -> pd.DataFrame:
    own = table.groupby("model")[column]
    return table[(table[column] == own.transform("min")) | (table[column] == own.transform("max"))]


def _over_steps(results: RegressionResults, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of models with several steps, beside the task score if every such row has one."""
    table = _main_groups(table[table.groupby("model")["step"].transform("nunique") > 1])
    if table.empty:
        raise Unsupported(ONE_STEP)
    scored = table.merge(task_scores(results), on=["model", "step"])
    return scored if len(scored) == len(table) else table


def _fine_tuning(results: RegressionResults) -> pd.DataFrame:
    if "layers" not in results.tables:
        raise Unsupported(NO_ATTENTION)
    return _over_steps(results, _first_and_last(results.tables["layers"], "layer"))


def _similarity(results: RegressionResults) -> pd.DataFrame:
    table = _human(results, "regression")
    return _over_steps(results, table[table["features"].isin([ATTENTION, TWIN])].drop(columns=["p", "q"]))


ANSWER = FigureRecipe("figure_answer", "Signals beside the baseline", _answer, predictors.answer)
RECIPES = (
    ANSWER,
    FigureRecipe("figure_1b", "Figure 1b", _accuracy, readers.accuracy),
    FigureRecipe("figure_2", "Figure 2", lambda results: _human(results, "examples"), shading.examples),
    FigureRecipe(
        "figure_3ab",
        "Figure 3a and b",
        lambda results: _main_groups(_predictions(results)),
        predictors.by_controls,
    ),
    FigureRecipe("figure_3_types", "Figure 3 by type", _types, predictors.by_type),
    FigureRecipe(
        "figure_3c",
        "Figure 3c",
        lambda results: _main_groups(_human(results, "position", FEW_TEXTS)),
        readers.position,
    ),
    FigureRecipe(
        "figure_3d",
        "Figure 3d",
        lambda results: _main_groups(_human(results, "relevance", NO_RELEVANCE)),
        readers.relevance,
    ),
    FigureRecipe(
        "figure_variance", "Unique variance", lambda results: _human(results, "variance"), predictors.variance
    ),
    FigureRecipe(
        "figure_4",
        "Figure 4",
        lambda results: _first_and_last(_plane(results, "heads"), "step"),
        layers.heads,
    ),
    FigureRecipe("figure_5", "Figure 5", _fine_tuning, layers.fine_tuning),
    FigureRecipe("figure_6", "Figure 6", _similarity, layers.similarity),
    FigureRecipe("figure_s1", "Figure S1", _length, readers.length),
    FigureRecipe(
        "figure_s2",
        "Figure S2",
        lambda results: _over_steps(results, _plane(results, "layers")),
        layers.every_layer,
    ),
)
