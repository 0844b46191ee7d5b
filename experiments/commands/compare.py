"""`analyze.py compare`: tell whether gaze helped."""

from collections.abc import Sequence
from pathlib import Path

from analysis.comparison.contrasts import compare
from analysis.comparison.families import drop_copies, families
from analysis.comparison.report import FILES, PAGE, Section, section, write_report
from analysis.comparison.tables import heading
from configs.errors import InputError
from configs.schema.compare import CompareConfig, Logger
from datamodules.files.outputs import check_outputs
from datamodules.stored.runs import FoundRuns, Run, find_runs
from experiments.terminal.console import console, print_table

NAMED_AT_MOST = 3


def run(config: CompareConfig) -> None:
    roots = [Path(root).expanduser() for root in config.runs]
    out = Path(config.out).expanduser() if config.out else roots[0] / "comparison"
    check_outputs(out, FILES, PAGE)
    found = find_runs(roots)
    runs, copies = drop_copies(found.finished)
    notes = _left_out(found, copies)
    if not runs:
        nothing = f"No finished question-answering run in {', '.join(config.runs)}. Train some first."
        raise InputError(" ".join([nothing, *notes]))

    comparisons = [compare(family, config.metric) for family in families(runs)]
    tables, figures = write_report(comparisons, notes, out)
    for comparison in comparisons:
        _print(section(comparison), heading(comparison.metric))
    if len(comparisons) > 1:
        console.print(f"These {len(comparisons)} families differ in the settings shown, and are not pooled.")
    console.print(*notes, f"Wrote {out / PAGE}, with the tables beside it.", sep="\n", soft_wrap=True)
    if config.logger is Logger.wandb:
        from experiments.runs.tracking import log_comparison

        log_comparison(tables, figures, out, config.project)


def _left_out(found: FoundRuns, copies: Sequence[tuple[Run, Run]]) -> list[str]:
    same = [copy.folder for copy, first in copies if copy.scores.equals(first.scores)]
    reasons = {
        "unfinished": found.unfinished,
        "gaze predictors, which answer no questions": found.gaze_predictors,
        "copies of another run": same,
        "repeats of an earlier folder's settings and seed, though their scores differ": [
            copy.folder for copy, _ in copies if copy.folder not in same
        ],
    }
    return [
        f"Left out as {reason}: {len(folders)} ({_some(folders)})."
        for reason, folders in reasons.items()
        if folders
    ]


def _some(folders: Sequence[Path]) -> str:
    return ", ".join(map(str, folders[:NAMED_AT_MOST])) + (", …" if len(folders) > NAMED_AT_MOST else "")


def _print(section: Section, metric: str) -> None:
    console.print(section.title, style="bold")
    console.print(section.size)
    caption, scores = next(iter(section.tables.items()))
    shown = ["Mask", "Seeds", metric]  # All metrics would not fit a terminal.
    console.print(f"{caption}:")
    print_table(shown, scores[shown].values)
    for line in section.details:
        console.print(f"- {line}", soft_wrap=True)
    console.print(section.headline, style="bold", soft_wrap=True, end="\n\n")
