"""What predicts gaze: the answer's figure, Figure 3a and b, and the unique variance."""

import textwrap
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis.pages.wording import ALPHA, number
from analysis.regression.inputs.names import BASELINE, NO_CONTROLS, is_twin, is_yardstick
from analysis.regression.reporting.figures.panels import (
    GROUPS,
    Drawing,
    error_bars,
    grid,
    group_label,
    legend,
    title,
)
from analysis.regression.reporting.labels import controls_label, features_label, predictor_label
from analysis.style import BLUE, GREY, ORANGE, PAGE_WIDTH, PHONE_WIDTH

CEILING = "noise ceiling"
"""The `features` of the rows that hold it."""
LINE_INCHES, LABEL_LETTERS = 0.2, 30
AXIS = "Prediction of gaze (r)"


def answer(table: pd.DataFrame) -> Drawing:
    """Each signal beside its twin and the baseline: a row of panels for each condition."""
    figure = _dot_panels(table, ["condition"], "after")
    narrow = _dot_panels(table, ["condition", "after"], "group", PHONE_WIDTH)
    caption = (
        "“After baseline” is what a signal predicts of the gaze that the baseline leaves unexplained. "
        "“Alone” is what it predicts of gaze as it is."
    )
    return Drawing(figure, f"{caption} {_key(table)}", _dots_described(table), narrow)


def by_controls(table: pd.DataFrame) -> Drawing:
    caption = (
        "How well each set of features predicts gaze, alone and after the controls named above a panel. "
        "A set has no dot after controls that it is part of."
    )
    figure = _dot_panels(table, ["condition"], "after")
    return Drawing(figure, f"{caption} {_key(table)}", _dots_described(table))


def by_type(table: pd.DataFrame) -> Drawing:
    caption = "How well each set of features predicts gaze when one type of question is modelled alone."
    figure = _dot_panels(table, ["condition", "after"], "group")
    return Drawing(figure, f"{caption} {_key(table)}", _dots_described(table))


def holds(table: pd.DataFrame) -> pd.Series:
    """Whether each score is above 0 for new passages, by the corrected test of its interval."""
    return (table["q"] < ALPHA) & (table["r"] > 0)


def _dot_panels(table: pd.DataFrame, down: list[str], across: str, inches: float = PAGE_WIDTH) -> Figure:
    """A line for each predictor, with a dot for each group of questions that shares the panel."""
    table = table.assign(predictor=list(map(predictor_label, table["model"], table["features"], strict=True)))
    table["after"] = table["controls"].map(controls_label)
    predictors = table["predictor"][table["features"] != CEILING].unique().tolist()
    labels = [textwrap.fill(name, min(LABEL_LETTERS, int(7 * inches))) for name in predictors]
    rows, columns = list(table.groupby(down, sort=False)), table[across].unique()
    groups = [] if across == "group" else table["group"].unique().tolist()

    lines = max(1 + 0.3 * (len(groups) - 1), 0.7 * max(label.count("\n") + 1 for label in labels), 1)
    height = 0.45 + LINE_INCHES * lines * len(predictors)
    figure, panels = grid(len(rows), len(columns), height, sharex="col" if groups else True, sharey=True)
    figure.set_figwidth(inches)
    for axes, ((names, own), column) in zip(panels.flat, product(rows, columns), strict=True):
        _dots(axes, own[own[across] == column], predictors, groups)
        axes.set_title(title(*names, column, width=int(10 * inches) // len(columns)), size=7.5)
    panels[0, 0].set(yticks=range(len(labels)), yticklabels=labels, ylim=(len(labels) - 0.5, -0.5))
    if len(groups) > 1:
        legend(figure, panels.flat)
        panels[-1, len(columns) // 2].set_xlabel(AXIS)
    else:
        figure.supxlabel(AXIS)
    return figure


def _dots(axes: Axes, rows: pd.DataFrame, predictors: list[str], groups: list[str]) -> None:
    for row in rows.assign(holds=holds(rows)).itertuples():
        colour, marker, shift = _colour(row.features), "o", 0.0
        if len(groups) > 1:
            colour, marker = GROUPS[row.group]
            shift = 0.27 * (groups.index(row.group) - (len(groups) - 1) / 2)
        if row.features == CEILING:
            axes.axvline(row.r, color=colour if len(groups) > 1 else "black", linestyle=":", linewidth=0.9)
            continue
        place = predictors.index(row.predictor) + shift
        axes.plot([row.low, row.high], [place, place], color=colour, linewidth=1)
        axes.plot(row.r, place, marker, color=colour, mfc=colour if row.holds else "white", mew=0.8)
    for group in groups if len(groups) > 1 else []:
        axes.plot([], [], GROUPS[group][1], color=GROUPS[group][0], label=group_label(group))
    for line in range(0, len(predictors), 2):
        axes.axhspan(line - 0.5, line + 0.5, color="#f3f3f3", linewidth=0, zorder=0)
    axes.axvline(0, color="black", linewidth=0.6, zorder=1)
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], min_n_ticks=2))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _colour(features: str) -> str:
    if is_twin(features):
        return GREY
    return ORANGE if is_yardstick(features) else BLUE


def _key(table: pd.DataFrame) -> str:
    key = (
        "Lines are 95% intervals. A dot is filled where r can be expected to be above 0 on new passages "
        f"(q < {ALPHA}), and is hollow otherwise."
    )
    return f"{key} A dotted line is the noise ceiling." if CEILING in set(table["features"]) else key


def _dots_described(table: pd.DataFrame) -> str:
    scores = table[table["features"] != CEILING]
    alt = "Dot plots of r between predicted and measured gaze, with intervals."
    for controls in BASELINE, NO_CONTROLS:
        own = scores[scores["controls"] == controls]
        if len(own):
            best = own.iloc[own["r"].argmax()]
            name = predictor_label(best["model"], best["features"])
            alt += f" The highest {controls_label(controls)} is {name}, at {number(best['r'])}."
    return alt


def variance(table: pd.DataFrame) -> Drawing:
    by_panel = table.groupby(["condition", "model"], sort=False)
    height = 0.6 + LINE_INCHES * by_panel.size().max()
    figure, panels = grid(table["model"].nunique(), table["condition"].nunique(), height, sharex=True)
    for axes, (names, rows) in zip(panels.T.flat, by_panel, strict=True):
        places = np.arange(len(rows))
        axes.barh(places, rows["alone"], 0.7, color="#cccccc", label="Alone")
        errors = {"xerr": error_bars(rows, "unique"), "error_kw": {"linewidth": 0.6}}
        axes.barh(places, rows["unique"], 0.4, color=BLUE, label="Unique", **errors)
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set(yticks=places, yticklabels=rows["features"].map(features_label), title=title(*names))
        axes.invert_yaxis()
    for axes in panels[-1]:
        axes.set_xlabel("Held-out variance explained (R²)")
    legend(figure, panels.flat)
    caption = (
        "Grey is the variance in gaze that a set explains alone. Blue is what is lost without it, with its "
        "95% interval. The gap is shared with other sets. Below 0, a set only adds noise."
    )
    best = table.iloc[table["unique"].argmax()]
    alt = (
        "Bars of the variance that each set of features explains. The largest unique part is that of "
        f"{features_label(best['features'])}, at {number(best['unique'])}."
    )
    return Drawing(figure, caption, alt)
