"""`analyze.py compare`: tell whether gaze helped."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from analysis.comparison.contrasts import compare_family
from analysis.comparison.inputs.families import Family
from analysis.comparison.inputs.grouping import group_runs
from analysis.comparison.inputs.metrics import LOG_LIKELIHOOD
from analysis.comparison.reporting.report import FILES, PAGE, ComparisonReport
from analysis.comparison.reporting.sections import Section
from analysis.pages.command import command_line
from configs.errors import InputError
from configs.schema.compare import CompareConfig, Logger
from datamodules.files.outputs import check_report
from datamodules.stored.runs import find_runs
from experiments.terminal.console import console, print_table

NAMED_AT_MOST = 3
TERMINAL_COLUMNS = ("Mask", "Against", "Difference", "Interval", "Outcome")


def compare(config: CompareConfig) -> ComparisonReport:
    """Test each mask against no mask and against its controls, and write the report to `config.out`.

    Returns the verdicts in words, the tables as DataFrames and the figures.
    """
    roots = [Path(root).expanduser() for root in config.runs]
    out = Path(config.out).expanduser() if config.out else roots[0] / "comparison"
    check_report(out, FILES, PAGE)
    families, left_out = group_runs(find_runs(roots))
    notes = [f"Left out as {reason}: {_count(folders)}." for reason, folders in left_out.items()]
    if not families:
        nothing = f"No finished run to compare in {', '.join(config.runs)}. Train some first."
        raise InputError(" ".join([nothing, *notes]))

    lacking = [family for family in families if config.metric and config.metric not in family.metrics]
    if lacking == families:
        raise InputError(_lack(families[0], config.metric))
    notes += [f"Left out: {_lack(family, config.metric)}" for family in lacking]
    families = sorted((family for family in families if family not in lacking), key=_place)
    comparisons = [compare_family(family, config.metric, config.passages) for family in families]
    report = ComparisonReport(comparisons, notes, out)
    report.write(command_line("compare", config))
    if config.logger is Logger.wandb:
        _log(report, config.project)
    return report


def run(config: CompareConfig) -> ComparisonReport:
    report = compare(config)
    for section in report.sections:
        _print(section)
    if len(report.sections) > 1:
        console.print(
            f"These {len(report.sections)} families differ as their titles say, and are not pooled."
        )
    console.print(
        *report.notes, f"Wrote {report.folder / PAGE}, with the tables beside it.", sep="\n", soft_wrap=True
    )
    return report


def _place(family: Family) -> list[str | int]:
    """By title, with the numbers in it by value."""
    return [int(part) if number % 2 else part for number, part in enumerate(re.split(r"(\d+)", family.title))]


def _count(folders: Sequence[Path]) -> str:
    names = list(dict.fromkeys(map(str, folders)))  # A run may have been scored on several files.
    more = ", …" if len(names) > NAMED_AT_MOST else ""
    return f"{len(names)} ({', '.join(names[:NAMED_AT_MOST])}{more})"


def _lack(family: Family, metric: str | None) -> str:
    remedy = f"Choose metric= from: {', '.join(family.metrics)}."
    if metric == LOG_LIKELIHOOD:
        remedy += " Runs of version 0.1 get it when `analyze.py evaluate` scores them again."
    return f"Not every run of {family.title} has {metric}. {remedy}"


def _log(report: ComparisonReport, project: str) -> None:
    from experiments.runs.tracking import log_comparison

    # The questions' ids and answers may come from an eye-tracking file, so they stay on this machine.
    tables = {name: table for name, table in report.tables.items() if name != "questions"}
    log_comparison(
        tables, {name: report.folder / f"{name}.png" for name in report.figures}, report.folder, project
    )


def _print(section: Section) -> None:
    console.print(section.title, style="bold")
    scores = section.tested_scores.as_text()
    console.print(f"{section.tested_scores.caption}:", soft_wrap=True)
    print_table(list(scores), scores.to_numpy())
    if section.differences:
        console.print(f"{section.differences.caption}.", *section.remarks, soft_wrap=True)
        print_table(TERMINAL_COLUMNS, map(_terminal_row, section.differences.as_text().to_dict("records")))
    console.print(section.verdict.headline, style="bold", soft_wrap=True)
    for line in [*section.verdict.evidence, " ".join(section.verdict.conditions)]:
        console.print(f"- {line}", soft_wrap=True)
    console.print()


def _terminal_row(cells: dict[Any, str]) -> list[str]:
    """The interval gets a column of its own, so that a narrow terminal wraps names, not numbers."""
    difference, _, interval = cells.get("Difference [interval]", "").partition(" ")
    return [cells["Mask"], cells["Against"], difference, interval, cells["Outcome"]]
