"""Writing a comparison as CSV, Markdown, LaTeX, figures and a page."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from analysis.comparison.contrasts import Comparison
from analysis.comparison.forest import forest_plot
from analysis.comparison.markup import escape_markdown, latex, markdown
from analysis.comparison.tables import readable_tables, tidy_tables
from analysis.comparison.verdict import details, headline
from analysis.pages.page import Page, Picture, write_page
from analysis.pages.tables import Table
from analysis.style import save_figure
from datamodules.files.storage import write_text
from datamodules.files.tables import write_table

PAGE, PLOTS = "comparison.html", ("forest.png", "forest.pdf")
FILES = (PAGE, "comparison.md", "comparison.tex", *PLOTS, "scores.csv", "differences.csv", "runs.csv")
METHOD = (
    "Intervals cover the variation between seeds and between passages, and are corrected for the number of "
    "differences in a family. Families differ in more than mask and seed, and are never pooled. "
    "An unclear difference may still be real: its interval shows how large it could be."
)


class Section(NamedTuple):
    """What is said of one family, in any format."""

    title: str
    size: str
    headline: str
    details: list[str]
    tables: dict[str, pd.DataFrame]


def section(comparison: Comparison) -> Section:
    family = comparison.family
    runs, passages = sum(len(arm.runs) for arm in family.arms), family.passages
    size = f"Runs: {runs}. Validation questions: {len(passages):,}. Passages: {passages.max() + 1:,}."
    return Section(family.title, size, headline(comparison), details(comparison), readable_tables(comparison))


def write_report(
    comparisons: Sequence[Comparison], notes: Sequence[str], folder: Path
) -> tuple[dict[str, pd.DataFrame], dict[str, Path]]:
    """Write every file, and return the tidy tables and the figures by name."""
    tables, figures = tidy_tables(comparisons), {}
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")
    if tested := [each for each in comparisons if each.contrasts]:
        figures["forest"] = save_figure(forest_plot(tested), folder, "forest")
    else:  # An earlier comparison's plot would pass for this one's.
        for name in PLOTS:
            (folder / name).unlink(missing_ok=True)
    sections = [section(each) for each in comparisons]
    write_text(folder / "comparison.md", _markdown(sections, notes))
    write_text(folder / "comparison.tex", _latex(sections))
    write_page(
        folder / PAGE,
        PAGE,
        Page("Did gaze help?"),
        Table=Table,
        Picture=Picture,
        sections=sections,
        notes=notes,
        method=METHOD,
        figures=figures,
    )
    return tables, figures


def _markdown(sections: Sequence[Section], notes: Sequence[str]) -> str:
    blocks = ["# Did gaze help?", METHOD, *map(escape_markdown, notes)]
    for each in sections:
        blocks += [f"## {escape_markdown(each.title)}", each.size, f"**{escape_markdown(each.headline)}**"]
        blocks.append("\n".join(f"- {escape_markdown(line)}" for line in each.details))
        for caption, table in each.tables.items():
            blocks += [f"{escape_markdown(caption)}:", markdown(table)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _latex(sections: Sequence[Section]) -> str:
    tables = (
        latex(table, f"{each.title}. {caption}.")
        for each in sections
        for caption, table in each.tables.items()
    )
    return "\n\n".join([r"% Needs \usepackage{booktabs,adjustbox}", *tables]) + "\n"
