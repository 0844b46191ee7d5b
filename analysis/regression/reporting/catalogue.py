"""The report's figures: which numbers each shows, or why the data cannot support it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis.regression.inputs.design import ALL, SCOPES
from analysis.regression.reporting.figures import layers, predictors, shading
from analysis.regression.results import RegressionResults
from analysis.regression.scoring.contrasts import NO_MODEL

TASK_METRICS = ("accuracy", "exact_match", "f1")
NO_GAZE = "there is no human gaze. Give corpus=FILE."
NO_RELEVANCE = "too few passages mark their relevant words, by a rating, a critical span or an answer span."
ONE_STEP = "no model has snapshots at several steps. Give run=FOLDER, trained with snapshots=exponential."


class Unsupported(Exception):
    """The message says why, and reads after a colon."""


class FigureRecipe(NamedTuple):
    name: str
    title: str
    caption: str
    numbers: Callable[[RegressionResults], pd.DataFrame]
    draw: Callable[[pd.DataFrame], Figure]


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
    readers = _main_groups(_human(results, "accuracy", "the corpus does not say who answered correctly."))
    names = ("Readers, " + readers["condition"]).str.removesuffix(f", {ALL}")
    readers = readers.assign(who="readers", name=names, metric="correct", score=readers["correct"])
    models = task_scores(results).drop_duplicates("model", keep="last")
    models = models.assign(who="model", name=models["model"], group=ALL)
    return pd.concat([readers, models])[["who", "name", "group", "metric", "score"]].astype({"score": float})


def _predictions(results: RegressionResults) -> pd.DataFrame:
    table = last_step(_human(results, "regression"))
    stars = np.select([table["q"] < 0.001, table["q"] < 0.01, table["q"] < 0.05], ["***", "**", "*"], "ns")
    parts = [table.assign(significance=stars)]
    if "ceiling" in results.tables:
        labels = {"model": NO_MODEL, "features": "ceiling", "controls": "none", "significance": "untested"}
        parts.append(results.tables["ceiling"].assign(**labels))
    columns = ["condition", "group", "model", "features", "controls", "r", "low", "high", "significance"]
    return pd.concat(parts)[columns]


def _types(results: RegressionResults) -> pd.DataFrame:
    table = _predictions(results)
    table = table[~table["group"].isin([ALL, *SCOPES])]
    if table["group"].nunique() < 2:
        raise Unsupported("fewer than two question types have enough passages to be modelled alone.")
    return table


def _plane(results: RegressionResults, name: str) -> pd.DataFrame:
    """The table `heads` or `layers`, with `textual` and `relevance` as columns."""
    table = results.tables.get(name)
    if table is None or "relevance" not in set(table["features"]):
        raise Unsupported(NO_RELEVANCE if table is not None else "no head's attention varies between words.")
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
        raise Unsupported("no head's attention varies between words.")
    return _over_steps(results, _first_and_last(results.tables["layers"], "layer"))


def _similarity(results: RegressionResults) -> pd.DataFrame:
    table = _human(results, "regression")
    return _over_steps(results, table[table["features"].isin(["attention", "random_weights"])])


RECIPES = (
    FigureRecipe(
        "figure_1b",
        "Figure 1b",
        "Readers' share of right answers, and each run's score on its whole probe set at the last step.",
        _accuracy,
        predictors.accuracy,
    ),
    FigureRecipe(
        "figure_2",
        "Figure 2",
        "Human gaze on two passages, and each feature set's prediction with the passage held out. Darker is "
        "more, within each panel. The passages are chosen by length, not by fit, and a long one is cut to "
        "120 words around its relevant part. The model is the first one named.",
        lambda results: _human(results, "examples"),
        shading.examples,
    ),
    FigureRecipe(
        "figure_3ab",
        "Figure 3a and b",
        "How well each feature set predicts gaze, alone and after others are regressed out, with 95% "
        "intervals. Against chance: * q < 0.05, ** q < 0.01, *** q < 0.001.",
        lambda results: _main_groups(_predictions(results)),
        predictors.predictions,
    ),
    FigureRecipe(
        "figure_3_types",
        "Figure 3 by type",
        "Each question type modelled alone.",
        _types,
        predictors.predictions,
    ),
    FigureRecipe(
        "figure_3c",
        "Figure 3c",
        "Gaze by a word's position in the passage, with 95% intervals.",
        lambda results: _main_groups(_human(results, "position")),
        predictors.position,
    ),
    FigureRecipe(
        "figure_3d",
        "Figure 3d",
        "Gaze by a word's relevance to the question, with 95% intervals.",
        lambda results: _main_groups(_human(results, "relevance", NO_RELEVANCE)),
        predictors.relevance,
    ),
    FigureRecipe(
        "figure_variance",
        "Unique variance",
        "The variance in gaze that each set explains alone, and what is lost without it (95% intervals). The "
        "gap is shared with other sets. Below 0, a set only adds noise on held-out passages.",
        lambda results: _human(results, "variance"),
        predictors.variance,
    ),
    FigureRecipe(
        "figure_4",
        "Figure 4",
        "How well textual features and relevance predict each head (small dots) and each layer's mean.",
        lambda results: _first_and_last(_plane(results, "heads"), "step"),
        layers.heads,
    ),
    FigureRecipe(
        "figure_5",
        "Figure 5",
        "The first and last layer across fine-tuning, with 95% intervals, and against the task score where "
        "the probe set has one.",
        _fine_tuning,
        layers.fine_tuning,
    ),
    FigureRecipe(
        "figure_6",
        "Figure 6",
        "How well attention predicts gaze across fine-tuning, with 95% intervals, and against the task score "
        "where the probe set has one.",
        _similarity,
        layers.similarity,
    ),
    FigureRecipe(
        "figure_s1",
        "Figure S1",
        "Total fixation time by word length, with 95% intervals. A length of 14 takes in all longer words.",
        lambda results: _human(results, "length", "the corpus has no total time.").query("group == 'all'"),
        predictors.length,
    ),
    FigureRecipe(
        "figure_s2",
        "Figure S2",
        "Every layer across fine-tuning.",
        lambda results: _over_steps(results, _plane(results, "layers")),
        layers.every_layer,
    ),
)
