"""The forest plot of all differences, and each mask's gain against the size of the training set."""

from collections.abc import Sequence
from math import inf
from textwrap import wrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from analysis.comparison.contrasts import Comparison, Contrast, Outcome
from analysis.comparison.inputs.families import ORACLE
from analysis.comparison.inputs.metrics import Metric
from analysis.comparison.inputs.settings import TRAIN_LIMIT, family_titles, group_by
from analysis.comparison.reporting.tables import reference_name
from analysis.style import BLUE, GREY, PAGE_WIDTH, PALETTE, RED, figure_style

COLOURS = {Outcome.better: BLUE, Outcome.worse: RED, Outcome.unclear: GREY}
LETTERS_AN_INCH = 12
"""Of 8-point type, with room for a name of wide letters."""
LINE_INCHES, MARK_INCHES, FRAME_INCHES, CURVE_INCHES = 0.13, 0.26, 0.85, 2.3

Curve = list[Comparison]
"""Comparisons that differ only in `data.train_limit`, from the smallest training set up."""


@figure_style()
def forest_plot(comparisons: Sequence[Comparison], width: float = PAGE_WIDTH) -> Figure:
    """A panel for each comparison, which has at least one tested difference. `width` is in inches.

    Each name stands above its interval, and not in a margin, where a long one would leave the data no room.
    """
    titles = [_lines(each.family.title, width) for each in comparisons]
    names = [_row_names(each, width) for each in comparisons]
    heights = [sum(map(_row_inches, own)) for own in names]
    frames = sum(FRAME_INCHES + LINE_INCHES * title.count("\n") for title in titles)
    figure = Figure(figsize=(width, sum(heights) + frames), layout=ConstrainedLayoutEngine(h_pad=0.1))
    panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for axes, comparison, title, own in zip(panels, comparisons, titles, names, strict=True):
        _draw_forest(axes, comparison.tested, own)
        axes.set_title(title, loc="left", weight="bold")
        axes.set_xlabel(_axis_name(comparison.metric, "Difference"))
    return figure


def curves(comparisons: Sequence[Comparison]) -> list[Curve]:
    with_gains = [each for each in comparisons if _gains(each)]
    groups = group_by(with_gains, lambda each: each.family.settings | {TRAIN_LIMIT: None})
    return [sorted(group, key=training_size) for group in groups if len(group) > 1]


def training_size(comparison: Comparison) -> float:
    return comparison.family.settings.get(TRAIN_LIMIT) or inf


def size_name(comparison: Comparison) -> str:
    return "all" if training_size(comparison) == inf else f"{training_size(comparison):,}"


@figure_style()
def curve_plot(found: Sequence[Curve], width: float = PAGE_WIDTH) -> Figure:
    """A panel for each curve. `width` is in inches."""
    families = [curve[0].family for curve in found]
    settings = [family.settings | {TRAIN_LIMIT: None} for family in families]
    titles = family_titles(settings, [family.runs[0].split for family in families])
    lines = list(map(_curve_lines, found))
    keys = sum(_lines(label, width - 0.8).count("\n") + 1 for own in lines for label in own)
    figure = Figure(figsize=(width, CURVE_INCHES * len(found) + 1.3 * LINE_INCHES * keys))
    parts = figure.subfigures(len(found), squeeze=False)[:, 0]
    for part, curve, title, own in zip(parts, found, titles, lines, strict=True):
        axes = part.subplots()
        for number, (label, points) in enumerate(own.items()):
            shift = 0.25 * (number - (len(own) - 1) / 2) / len(own)
            _draw_line(axes, points, shift, PALETTE[number % len(PALETTE)], _lines(label, width - 0.8))
        axes.axhline(0, color="black", linewidth=0.6, zorder=0)
        axes.set_xticks(range(len(curve)), map(size_name, curve))
        axes.set(xlabel="Training questions", ylabel=_axis_name(curve[0].metric, "Gain"))
        axes.set_title(_lines(title, width - 0.6), loc="left", weight="bold")
        part.legend(loc="outside lower left")
    return figure


def _draw_forest(axes: Axes, contrasts: Sequence[Contrast], names: Sequence[str]) -> None:
    """The vertical axis is in inches from the top."""
    bottoms = np.cumsum(list(map(_row_inches, names)))
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    for contrast, name, bottom in zip(contrasts, names, bottoms, strict=True):
        colour, height = COLOURS[contrast.outcome], bottom - 0.11
        axes.axhline(bottom, color="0.9", linewidth=0.5, zorder=0)
        axes.hlines(height, *contrast.interval, color=colour, linewidth=1.6)
        _mark(axes, contrast.estimate, height, contrast, colour)
        axes.text(0, height - 0.07, name, va="bottom", transform=axes.get_yaxis_transform(), bbox=backing)
    axes.axvline(0, color="black", linewidth=0.6, zorder=0)
    axes.set(yticks=[], ylim=(bottoms[-1], 0))
    axes.spines["left"].set_visible(False)


def _draw_line(axes: Axes, points: dict[int, Contrast], shift: float, colour: str, label: str) -> None:
    places = np.array(list(points)) + shift
    axes.plot(places, [each.estimate for each in points.values()], color=colour, label=label)
    for place, contrast in zip(places, points.values(), strict=True):
        axes.vlines(place, *contrast.interval, color=colour, linewidth=0.8)
        _mark(axes, place, contrast.estimate, contrast, colour)


def _mark(axes: Axes, x: float, y: float, contrast: Contrast, colour: str) -> None:
    is_clear = contrast.outcome in (Outcome.better, Outcome.worse)
    shape = "D" if contrast.arm.control == ORACLE else "o"
    axes.plot(x, y, shape, color=colour, markerfacecolor=colour if is_clear else "white", markersize=5)


def _gains(comparison: Comparison) -> list[Contrast]:
    return [each for each in comparison.contrasts if each.reference.is_baseline]


def _curve_lines(curve: Curve) -> dict[str, dict[int, Contrast]]:
    """Each mask's gains, by their place along the curve."""
    lines: dict[str, dict[int, Contrast]] = {}
    for place, comparison in enumerate(curve):
        for contrast in _gains(comparison):
            lines.setdefault(contrast.arm.label, {})[place] = contrast
    return lines


def _row_names(comparison: Comparison, width: float) -> list[str]:
    return [_lines(f"{each.arm.label} against {reference_name(each)}", width) for each in comparison.tested]


def _row_inches(name: str) -> float:
    return MARK_INCHES + LINE_INCHES * (name.count("\n") + 1)


def _axis_name(metric: Metric, what: str) -> str:
    return f"{what} in {metric.name} ({metric.unit})"


def _lines(text: str, inches: float) -> str:
    return "\n".join(wrap(text, int(inches * LETTERS_AN_INCH)))
