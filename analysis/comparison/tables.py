"""Tidy tables for further analysis, and the same figures set for reading."""

from collections.abc import Sequence

import pandas as pd

from analysis.comparison.contrasts import Comparison
from analysis.comparison.verdict import reference_name

DIFFERENCE_COLUMNS = [
    *("family", "metric", "mask", "against", "paired", "difference", "low", "high"),
    *("p", "p_holm", "outcome", "seeds_needed", "passage_margin"),
]
HEADINGS = {"f1": "F1"}


def tidy_tables(comparisons: Sequence[Comparison]) -> dict[str, pd.DataFrame]:
    return {
        "scores": pd.concat(map(_scores, comparisons), ignore_index=True),
        "differences": pd.DataFrame(
            [row for each in comparisons for row in _differences(each)], columns=DIFFERENCE_COLUMNS
        ).astype({"seeds_needed": "Int64"}),
        "runs": pd.DataFrame(
            {"family": each.family.title, "mask": arm.label, "seed": run.seed, "run": run.folder.name}
            | run.metrics
            for each in comparisons
            for arm in each.family.arms
            for run in arm.runs
        ),
    }


def readable_tables(comparison: Comparison) -> dict[str, pd.DataFrame]:
    """One family's tables as text, by caption."""
    tables = {"Mean ± standard deviation over seeds (best seed), in percent": _readable_scores(comparison)}
    if comparison.contrasts:
        tables[f"Differences in {comparison.metric}, in points"] = _readable_differences(comparison)
    return tables


def heading(metric: str) -> str:
    return HEADINGS.get(metric, metric.replace("_", " ").capitalize())


def _scores(comparison: Comparison) -> pd.DataFrame:
    family = comparison.family
    return pd.DataFrame(
        {"family": family.title, "mask": arm.label, "metric": metric, "seeds": len(means)}
        | {"mean": means.mean(), "sd": means.std(), "best": means.max()}
        for arm in family.arms
        for metric in family.metrics
        for means in [pd.Series(arm.scores(metric).mean(axis=1))]
    )


def _differences(comparison: Comparison) -> list[tuple]:
    return [
        (
            *(comparison.family.title, comparison.metric, each.arm.label, each.reference.label),
            *(each.arm.seeds == each.reference.seeds, each.estimate, *each.finding),
            *(each.outcome, each.seeds_needed, each.passage_margin),
        )
        for each in comparison.contrasts
    ]


def _readable_scores(comparison: Comparison) -> pd.DataFrame:
    rows: dict[str, dict[str, str]] = {}
    for score in _scores(comparison).itertuples():
        row = rows.setdefault(score.mask, {"Mask": score.mask, "Seeds": str(score.seeds)})
        spread = f" ± {score.sd:.2f} ({score.best:.2f})" if score.seeds > 1 else ""
        row[heading(score.metric)] = f"{score.mean:.2f}{spread}"
    return pd.DataFrame(rows.values())


def _readable_differences(comparison: Comparison) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Mask": each.arm.label,
            "Against": reference_name(each.arm, each.reference),
            "Difference": _signed(each.estimate),
            "95% interval": f"{_signed(each.finding.low)} to {_signed(each.finding.high)}",
            "p (Holm)": f"{each.finding.p_holm:.3f}" if each.finding.p_holm >= 0.001 else "< 0.001",
            "Outcome": each.outcome,
            "Seeds to tell": "" if each.finding.significant else str(each.seeds_needed or "no number"),
        }
        for each in comparison.contrasts
    )


def _signed(value: float) -> str:
    return f"{value:+.2f}".replace("-", "−")
