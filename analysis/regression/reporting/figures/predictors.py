"""Figures 1b, 3 and S1: the readers, and what predicts their gaze."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis.regression.reporting.figures.panels import (
    FEATURES,
    band,
    controls_name,
    error_bars,
    grid,
    legend,
    title,
)
from analysis.style import BLUE, GREY, PALETTE

HATCHES = ("", "/////", ".....", "xxxxx", "-----")


def accuracy(table: pd.DataFrame) -> Figure:
    figure, panels = grid(1, 1, 0.5 + 0.3 * len(table))
    axes, places = panels[0, 0], np.arange(len(table))
    colours = np.where(table["who"] == "readers", GREY, BLUE)
    axes.bar_label(axes.barh(places, table["score"], 0.7, color=colours), fmt="%.1f", padding=2, fontsize=7)
    names = table[["name", "group"]].assign(metric=table["metric"].str.replace("_", " "))
    labels = [title(*row, width=28) for row in names.to_numpy()]
    axes.set(yticks=places, yticklabels=labels, xlim=(0, 100), xlabel="Score (%)")
    axes.invert_yaxis()
    return figure


def predictions(table: pd.DataFrame) -> Figure:
    """Conditions down and controls across; with many groups, a row for each pair."""
    conditions, controls = table["condition"].unique(), table["controls"].unique()
    stacked = table["group"].nunique() > 3
    shape = (len(conditions) * len(controls), 1) if stacked else (len(conditions), len(controls))
    widths = [1] if stacked else table.groupby("controls", sort=False)["features"].nunique() + 3
    figure, panels = grid(*shape, 1.9, sharey=True, width_ratios=list(widths))
    if stacked:
        figure.set_figwidth(2 * figure.get_figwidth())
    models = list(table.loc[table["features"] == "attention", "model"].unique())
    for axes, (condition, control) in zip(
        panels.flat, pd.MultiIndex.from_product([conditions, controls]), strict=True
    ):
        _bars(axes, table[(table["condition"] == condition) & (table["controls"] == control)], models)
        heading = title(controls_name(control), width=80 if stacked else 24)
        axes.set_title(f"{title(condition)}\n{heading}".strip(), size=7.5)
    for axes in panels[:, 0]:
        axes.set_ylabel("Prediction accuracy (r)")
    legend(figure, panels.flat, 4 if len(models) == 1 else 2)
    return figure


def _bars(axes: Axes, rows: pd.DataFrame, models: list[str]) -> None:
    groups = list(rows["group"].unique())
    ceilings, rows = rows[rows["features"] == "ceiling"], rows[rows["features"] != "ceiling"]
    series = rows.groupby(["model", "features"], sort=False)
    width = 0.86 / max(len(series), 1)
    for index, ((model, features), own) in enumerate(series):
        name, colour = FEATURES[features]
        several = len(models) > 1 and model in models
        places = own["group"].map(groups.index) - 0.43 + (index + 0.5) * width
        axes.bar(
            places,
            own["r"],
            width,
            yerr=error_bars(own, "r"),
            error_kw={"linewidth": 0.6},
            color=colour,
            edgecolor="white",
            linewidth=0.3,
            hatch=HATCHES[models.index(model) % len(HATCHES)] if several else "",
            label=f"{name}, {model}" if several else name,
        )
        for place, top, stars in zip(places, own["high"].clip(lower=0), own["significance"], strict=True):
            if stars != "ns":
                # An asterisk sits high on its line, so once turned it needs a nudge to the right.
                axes.annotate(
                    stars, (place, top), (1.7, 2), "data", "offset points", size=6, ha="center", rotation=90
                )
    if len(ceilings):
        places = ceilings["group"].map(groups.index)
        axes.hlines(ceilings["r"], places - 0.43, places + 0.43, "black", ":", lw=0.9, label="Noise ceiling")
    axes.axhline(0, color="black", linewidth=0.6)
    axes.set(xticks=range(len(groups)), xticklabels=groups, ymargin=0.12)
    axes.xaxis.set_visible(len(groups) > 1)


def position(table: pd.DataFrame) -> Figure:
    return _profile(table, "position", "Position in the passage (%)")


def relevance(table: pd.DataFrame) -> Figure:
    figure = _profile(table, "relevance", "Relevance")
    for axes in figure.axes:
        axes.set_xticks(table["relevance"].unique().round(2))
    return figure


def _profile(table: pd.DataFrame, x: str, label: str) -> Figure:
    figure, panels = grid(1, table["condition"].nunique(), 1.9, sharey=True)
    for axes, (condition, rows) in zip(panels.flat, table.groupby("condition", sort=False), strict=True):
        axes.axhline(0, color=GREY, linewidth=0.5)
        for group, own in rows.groupby("group", sort=False):
            band(axes, own, x, "gaze", group)
        axes.set(title=title(condition), xlabel=label)
    panels[0, 0].set_ylabel("Human gaze (z-score)")
    legend(figure, panels.flat, 2)
    return figure


def length(table: pd.DataFrame) -> Figure:
    figure, panels = grid(1, 1, 2.1)
    axes = panels[0, 0]
    for index, (condition, rows) in enumerate(table.groupby("condition", sort=False)):
        colour = PALETTE[index % len(PALETTE)]
        axes.errorbar(
            rows["length"], rows["gaze"], error_bars(rows, "gaze"), fmt="o-", ms=3, c=colour, label=condition
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Word length (letters)", ylabel=f"Total fixation time ({table['unit'].iloc[0]})")
    legend(figure, [axes], 2)
    return figure


def variance(table: pd.DataFrame) -> Figure:
    panels_of = table.groupby(["condition", "model"], sort=False)
    figure, panels = grid(table["model"].nunique(), table["condition"].nunique(), 1.6, sharex=True)
    for axes, (names, rows) in zip(panels.T.flat, panels_of, strict=True):
        places = np.arange(len(rows))
        axes.barh(places, rows["alone"], 0.7, color="#cccccc", label="Alone")
        errors = {"xerr": error_bars(rows, "unique"), "error_kw": {"linewidth": 0.6}}
        axes.barh(places, rows["unique"], 0.4, color=BLUE, label="Unique", **errors)
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set(yticks=places, yticklabels=rows["features"].str.title(), title=title(*names))
        axes.invert_yaxis()
    for axes in panels[-1]:
        axes.set_xlabel("Held-out variance explained (R²)")
    legend(figure, panels.flat)
    return figure
