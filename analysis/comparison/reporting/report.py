"""A whole comparison as tables and figures, and writing it as CSV, Markdown, LaTeX and a page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from matplotlib.figure import Figure

from analysis.comparison.contrasts import Comparison, Outcome
from analysis.comparison.reporting import study
from analysis.comparison.reporting.figures import curve_plot, curves, forest_plot, size_name
from analysis.comparison.reporting.markup import escape_markdown, latex, markdown
from analysis.comparison.reporting.sections import Section, section_of
from analysis.comparison.reporting.tables import tidy_tables
from analysis.pages import wording
from analysis.pages.page import Page, Picture, write_page
from analysis.style import PAGE_WIDTH, PHONE_WIDTH, figure_style, save_figure
from datamodules.files.outputs import writing_report
from datamodules.files.storage import write_text
from datamodules.files.tables import write_table

PAGE = "comparison.html"
CONTENTS = {
    "comparison": "The verdicts and tables, for a paper or a message.",
    "differences": "Each difference, with its interval and test.",
    "scores": "Each mask's scores over its seeds.",
    "runs": "Each run's scores.",
    "questions": "A row for each run and question, for a mixed model in R.",
    "forest": "The figure of differences.",
    "low_resource": "The figure of gains against the size of the training set.",
}
FILES = (
    *(PAGE, "comparison.md", "comparison.tex", "differences.csv", "scores.csv", "runs.csv", "questions.csv"),
    *("forest.png", "forest.pdf", "low_resource.png", "low_resource.pdf"),
)


@dataclass(frozen=True, eq=False)
class ComparisonReport:
    """What `compare` found. docs/compare.md describes each table's columns."""

    comparisons: Sequence[Comparison]
    notes: Sequence[str]
    """Which runs were left out, and why."""
    folder: Path
    """Where its files go."""

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """`differences`, `scores`, `runs` and `questions`, as in the CSV files of those names."""
        return tidy_tables(self.comparisons)

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """`forest` if any difference was tested, and `low_resource` for a sweep of `data.train_limit`."""
        return self._draw(PAGE_WIDTH)

    @property
    def verdicts(self) -> dict[str, str]:
        """The answer in a sentence, by the family's title."""
        return {each.title: each.verdict.headline for each in self.sections}

    @cached_property
    def sections(self) -> list[Section]:
        return list(map(section_of, self.comparisons))

    def write(self, command: str) -> None:
        """Replace an earlier report in the folder, whole or not at all. The page shows `command`."""
        with writing_report(self.folder, FILES, PAGE) as folder, TemporaryDirectory() as narrow:
            for name, table in self.tables.items():
                write_table(table, folder / f"{name}.csv")
            for name, figure in self.figures.items():
                save_figure(figure, folder, name)
            with figure_style():
                for name, figure in self._draw(PHONE_WIDTH).items():
                    figure.savefig(Path(narrow, f"{name}.png"))
            title, methods = study.title(self.comparisons), study.methods(self.comparisons)
            write_text(folder / "comparison.md", self._markdown(title, methods))
            write_text(folder / "comparison.tex", self._latex())
            page = Page(title, study.facts(self.comparisons), methods, command, CONTENTS)
            pictures = [
                Picture(folder / f"{name}.png", *self._captions(name), Path(narrow, f"{name}.png"))
                for name in self.figures
            ]
            controls = {arm.control for each in self.comparisons for arm in each.family.arms}
            write_page(folder / PAGE, PAGE, page, report=self, pictures=pictures, controls=controls)

    def _draw(self, width: float) -> dict[str, Figure]:
        tested, found = [each for each in self.comparisons if each.tested], curves(self.comparisons)
        figures = {"forest": forest_plot(tested, width)} if tested else {}
        return figures | ({"low_resource": curve_plot(found, width)} if found else {})

    def _captions(self, name: str) -> tuple[str, str, str]:
        """A figure's title, caption and alternative text."""
        key = (
            "A line is its interval, adjusted for the number of masks. A filled point is a clear difference."
        )
        if any(each.arm.control == "oracle" for own in self.comparisons for each in own.tested):
            key += " A diamond is the oracle, a positive control that uses no gaze."
        if name == "forest":
            outcomes = Counter(each.outcome for own in self.comparisons for each in own.tested)
            tally = wording.listed(f"{outcomes[each]} {each}" for each in Outcome if outcomes[each])
            alt = f"Forest plot of {wording.count(outcomes.total(), 'difference')} with intervals: {tally}."
            return "Each difference that was tested", f"Right of zero, the mask scores higher. {key}", alt
        sizes = wording.listed(map(size_name, curves(self.comparisons)[0]))
        caption = f"Each point is a gain over no mask. {key} Each size is tested on its own."
        alt = f"Line plot of each mask's gain over no mask, with intervals, at {sizes} training questions."
        return "Does gaze help more with less training data?", caption, alt

    def _markdown(self, title: str, methods: str) -> str:
        blocks = [f"# {escape_markdown(title)}", *map(escape_markdown, self.notes)]
        for each in self.sections:
            verdict = each.verdict
            blocks += [f"## {escape_markdown(each.title)}", f"**{escape_markdown(verdict.headline)}**"]
            blocks.append("\n".join(f"- {escape_markdown(line)}" for line in verdict.evidence))
            blocks.append(escape_markdown(" ".join(verdict.conditions + each.remarks)))
            for table in each.tables:
                blocks += [f"{escape_markdown(table.caption)}:", markdown(table.as_text())]
        blocks += ["## Method", escape_markdown(methods)] if methods else []
        return "\n\n".join(filter(None, blocks)) + "\n"

    def _latex(self) -> str:
        blocks = [r"% Needs \usepackage{booktabs,adjustbox}"]
        for each in self.sections:
            for table in each.tables:
                remarks = each.remarks if table is each.differences else []
                blocks.append(latex(table.as_text(), " ".join([f"{each.title}. {table.caption}.", *remarks])))
        return "\n\n".join(blocks) + "\n"
