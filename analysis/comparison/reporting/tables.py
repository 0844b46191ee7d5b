"""Tidy tables for further analysis, and the same figures set for reading."""

from collections.abc import Sequence
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from analysis.comparison.contrasts import Comparison, Contrast, Outcome
from analysis.comparison.inputs.families import Arm, Family
from analysis.comparison.inputs.metrics import LOG_LIKELIHOOD, Metric, metric_named
from analysis.comparison.inputs.settings import TRAIN_LIMIT, fold_of
from analysis.pages import wording
from analysis.pages.tables import Column, Table
from datamodules.stored.runs import DETAILS

TEST_COLUMNS = ["p", "p_adjusted", "level", "seeds_needed", "passage_margin"]
DIFFERENCE_COLUMNS = [
    *("family", "metric", "mask", "against", "paired", "difference", "low", "high"),
    *("p", "p_adjusted", "outcome", "seeds_needed", "passage_margin", "level", "ruled_out", "detectable"),
    *("same_predictions", "questions", "difference_unseen", "difference_seen", "train_limit"),
]

ScoreColumns = dict[str, tuple[Metric, np.ndarray | slice]]
"""By heading: a metric, and the questions that it is taken over."""


def tidy_tables(comparisons: Sequence[Comparison]) -> dict[str, pd.DataFrame]:
    makers = {"scores": _scores, "differences": _differences, "runs": _runs, "questions": _questions}
    return {name: pd.concat(map(make, comparisons), ignore_index=True) for name, make in makers.items()}


def difference_table(comparison: Comparison) -> Table:
    metric, frame = comparison.metric, _differences(comparison)
    frame["against"] = [reference_name(each) for each in comparison.contrasts]
    frame["outcome"] = [outcome_name(each) for each in comparison.contrasts]
    frame["difference"] = frame["difference"].mask([each.same_scores for each in comparison.contrasts])
    frame["level_text"] = frame["level"].map(percentage, na_action="ignore")
    columns = [
        Column("mask"),
        Column("against"),
        Column("difference", "Difference [interval]", metric.digits, sign=True, bounds=("low", "high")),
        Column("p_adjusted", "Adjusted p"),
        Column("outcome"),
        Column("level", "Interval's level", text="level_text"),
        Column("detectable", "Gain found 4 times in 5", metric.digits),
        Column("seeds_needed", "Seeds to tell"),
    ]
    if not comparison.chosen.all():
        columns.append(Column("difference_seen", "On seen passages", metric.digits, sign=True))
    columns = [column for column in columns if frame[column.key].notna().any()]
    scope = "" if comparison.chosen.all() else " on unseen passages"
    return Table(frame, f"Differences in {metric.name}{scope}, in {metric.unit}", columns, "differences.csv")


def tested_score_table(comparison: Comparison) -> Table:
    """The verdict's metric, with unseen and seen passages side by side where there are both."""
    metric, groups = comparison.metric, comparison.question_groups
    columns: ScoreColumns = {
        f"{name.capitalize()} passages": (metric, chosen) for name, chosen in groups.items()
    }
    columns["All" if groups else metric.heading] = (metric, slice(None))
    unit = "nats" if metric.key == LOG_LIKELIHOOD else "percent"
    return _score_table(comparison.family, f"{metric.heading}, in {unit}", columns, with_best=False)


def score_table(family: Family) -> Table:
    columns: ScoreColumns = {
        metric.heading: (metric, slice(None)) for metric in map(metric_named, family.metrics)
    }
    exception = " (log-likelihood in nats)" if LOG_LIKELIHOOD in family.metrics else ""
    return _score_table(
        family, f"Every score on all questions, in percent{exception}", columns, with_best=True
    )


def reference_name(contrast: Contrast) -> str:
    return "no mask" if contrast.reference.is_baseline else f"its {contrast.reference.control} control"


def outcome_name(contrast: Contrast) -> str:
    if contrast.outcome is Outcome.unchanged:
        return "changed no prediction" if contrast.same_predictions else "changed no score"
    return "not tested" if contrast.outcome is Outcome.untested else str(contrast.outcome)


def percentage(level: float) -> str:
    """An interval's level, which never reads as 100%."""
    return f"{min(level, 99.9):.1f}%".replace(".0%", "%")


def _score_table(family: Family, caption: str, columns: ScoreColumns, *, with_best: bool) -> Table:
    rows = []
    for arm in family.arms:
        row: dict[str, Any] = {"mask": arm.label, "seeds": len(arm.seeds)}
        for heading, (metric, chosen) in columns.items():
            means = _seed_means(family, arm, metric.key, chosen)
            mean, sd, best = (
                wording.number(each, metric.digits) for each in means.agg(["mean", "std", "max"])
            )
            row[heading] = means.mean()
            spread = f" ± {sd} ({best})" if with_best else f" ± {sd}"
            row[f"{heading} text"] = mean + spread if len(means) > 1 else mean
        rows.append(row)
    shown = [Column("mask"), Column("seeds"), *(Column(key, key, text=f"{key} text") for key in columns)]
    caption += ": mean ± standard deviation over seeds" + (" (best seed)" if with_best else "")
    return Table(pd.DataFrame(rows), caption, shown, "scores.csv")


def _seed_means(family: Family, arm: Arm, metric: str, chosen: np.ndarray | slice = slice(None)) -> pd.Series:
    return pd.Series(family.scores(arm, metric, chosen).mean(axis=1))


def _scores(comparison: Comparison) -> pd.DataFrame:
    family, rows = comparison.family, []
    for arm in family.arms:
        for metric in family.metrics:
            means = _seed_means(family, arm, metric)
            row = {"family": family.title, "mask": arm.label, "metric": metric, "seeds": len(means)}
            row |= {"mean": means.mean(), "sd": means.std(), "best": means.max()}
            for name, chosen in comparison.question_groups.items():
                means = _seed_means(family, arm, metric, chosen)
                row |= {f"mean_{name}": means.mean(), f"sd_{name}": means.std()}
            rows.append(row)
    return pd.DataFrame(rows)


def _differences(comparison: Comparison) -> pd.DataFrame:
    rows = [_difference(comparison, each) for each in comparison.contrasts]
    kinds = dict.fromkeys([*TEST_COLUMNS, "difference_unseen", "difference_seen"], "float")
    kinds |= {"seeds_needed": "Int64", "train_limit": "Int64"}
    return pd.DataFrame(rows, columns=DIFFERENCE_COLUMNS).astype(kinds)


def _difference(comparison: Comparison, contrast: Contrast) -> dict[str, Any]:
    family, metric = comparison.family, comparison.metric.key
    low, high = contrast.interval
    row = {
        "family": family.title,
        "metric": metric,
        "mask": contrast.arm.label,
        "against": contrast.reference.label,
        "paired": contrast.arm.seeds == contrast.reference.seeds,
        "difference": contrast.estimate,
        "low": low,
        "high": high,
        "outcome": str(contrast.outcome),
        "ruled_out": contrast.ruled_out,
        "detectable": contrast.detectable,
        "same_predictions": contrast.same_predictions,
        "questions": int(comparison.chosen.sum()),
        "train_limit": family.settings.get(TRAIN_LIMIT),
    }
    row |= {key: getattr(contrast.decision, key, nan) for key in TEST_COLUMNS}
    for name, chosen in comparison.question_groups.items():
        own, other = (family.scores(arm, metric, chosen).mean() for arm in (contrast.arm, contrast.reference))
        row[f"difference_{name}"] = own - other
    return row


def _runs(comparison: Comparison) -> pd.DataFrame:
    family = comparison.family
    return pd.concat(_run_names(family, arm).join(_run_metrics(arm)) for arm in family.arms)


def _run_metrics(arm: Arm) -> pd.DataFrame:
    return pd.DataFrame([run.metrics for run in arm.runs])


def _run_names(family: Family, arm: Arm) -> pd.DataFrame:
    """A row for each run."""
    rows = [(run.seed, run.folder.name, fold_of(run), run.split) for run in arm.runs]
    own = pd.DataFrame(rows, columns=["seed", "run", "fold", "split"])
    return pd.DataFrame({"family": family.title, "mask": arm.label, **own})


def _questions(comparison: Comparison) -> pd.DataFrame:
    """A row for each run and question. `passage` and `seen` are those that the tests use."""
    family, parts = comparison.family, []
    for arm in family.arms:
        names = _run_names(family, arm).assign(control=arm.control)
        names = names.loc[names.index.repeat([len(run.scores) for run in arm.runs])]
        answers = arm.answers.reindex(columns=["passage", *DETAILS]).reset_index()
        answers["passage"] = np.resize(family.passages + 1, len(answers))
        if family.seen is not None:
            answers["seen"] = np.resize(family.seen, len(answers))
        scores = arm.answers.drop(columns=["passage", *DETAILS], errors="ignore")
        parts.append(pd.concat([each.reset_index(drop=True) for each in (names, answers, scores)], axis=1))
    return pd.concat(parts)
