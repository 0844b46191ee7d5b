"""The forest plot: a panel for each family, a row for each difference."""

from collections.abc import Sequence
from textwrap import wrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.comparison.contrasts import Comparison
from analysis.comparison.tables import heading
from analysis.comparison.verdict import reference_name
from analysis.style import BLUE, GREY, PAGE_WIDTH, RED, figure_style

COLOURS = {"better": BLUE, "worse": RED, "unclear": GREY}
ROW_INCHES, FRAME_INCHES = 0.3, 0.8


@figure_style()
def forest_plot(comparisons: Sequence[Comparison]) -> Figure:
    """Each comparison has at least one contrast."""
    rows = [len(each.contrasts) for each in comparisons]
    figure = Figure(figsize=(PAGE_WIDTH, ROW_INCHES * sum(rows) + FRAME_INCHES * len(rows)))
    panels = figure.subplots(len(rows), squeeze=False, height_ratios=rows, gridspec_kw={"hspace": 0.1})[:, 0]
    for axes, comparison in zip(panels, comparisons, strict=True):
        _draw(axes, comparison)
    return figure


def _draw(axes: Axes, comparison: Comparison) -> None:
    labels = []
    for row, each in enumerate(comparison.contrasts):
        colour = COLOURS[each.outcome]
        axes.hlines(row, each.finding.low, each.finding.high, color=colour)
        axes.plot(each.estimate, row, "o", color=colour, mfc=colour if each.finding.significant else "white")
        labels.append(_fit(f"{each.arm.label} against {reference_name(each.arm, each.reference)}", 60))
    axes.axvline(0, color="black", linewidth=0.6, zorder=0)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.set_title(_fit(comparison.family.title, 90), loc="right", weight="bold", pad=8)
    axes.set_xlabel(f"{heading(comparison.metric)}: difference in points, with 95% interval")


def _fit(text: str, width: int) -> str:
    return "\n".join(wrap(text, width, max_lines=2, placeholder=" …"))
