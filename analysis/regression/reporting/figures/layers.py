"""Figures 4, 5, 6 and S2: attention by layer, and across fine-tuning."""

import math

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, SymLogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from analysis.pages.wording import number
from analysis.regression.inputs.names import ALL, ATTENTION, NO_CONTROLS, TWIN
from analysis.regression.reporting.figures.panels import GROUPS, Drawing, band, grid, legend, title
from analysis.regression.reporting.labels import controls_label, heading
from analysis.style import GREY

TEXTUAL, RELEVANCE = "Textual features (r)", "Relevance (r)"


def heads(table: pd.DataFrame) -> Drawing:
    """A panel for each model, step and group: a small dot for a head, and a large one for a layer."""
    by_panel = table.groupby(["model", "step", "group"], sort=False)
    figure, panels = _wrapped(len(by_panel), max(table["group"].nunique(), min(len(by_panel), 2)), 2.4)
    deepest = table["layer"].max()
    scale: dict = {"cmap": colormaps["viridis"], "norm": BoundaryNorm(np.arange(deepest + 1) + 0.5, 256)}
    for axes, ((model, step, group), rows) in zip(panels, by_panel, strict=True):
        layers = rows.groupby("layer", as_index=False)[["textual", "relevance"]].mean()
        axes.axhline(0, color=GREY, linewidth=0.5, zorder=0)
        axes.scatter(
            rows["textual"], rows["relevance"], 6, rows["layer"], alpha=0.7, ec=GREY, lw=0.2, **scale
        )
        axes.plot(layers["textual"], layers["relevance"], color=GREY, linewidth=0.6, zorder=1)
        axes.scatter(layers["textual"], layers["relevance"], 36, layers["layer"], ec="black", lw=0.5, **scale)
        when = f"step {step}" if table.loc[table["model"] == model, "step"].any() else ""
        axes.set(title=title(model, when, group, width=36), xlabel=TEXTUAL, ylabel=RELEVANCE)
        axes.label_outer()
    bar = figure.colorbar(ScalarMappable(**scale), ax=panels, label="Layer (from 1)", aspect=30)
    bar.set_ticks(range(1, deepest + 1, math.ceil(deepest / 12)))
    bar.minorticks_off()
    caption = "How well textual features and relevance predict each head (small dots) and each layer (large)."
    return Drawing(figure, caption, f"Scatter plots with a dot for each attention head. {_reach(table)}")


def fine_tuning(table: pd.DataFrame) -> Drawing:
    """The first and the last layer of each model."""
    blocks = []
    for model, rows in table.groupby("model", sort=False):
        by_panel = rows.groupby(["features", "layer"])
        blocks.append((model, [(f"{name.title()}, layer {layer}", own) for (name, layer), own in by_panel]))
    figure = _trajectories(blocks, "Prediction of attention (r)")
    subject, rows = blocks[0][1][-1]
    caption = (
        f"How well the features named above a panel predict the first and last layer {_over_steps(table)}"
    )
    return Drawing(figure, caption, f"Lines of r against the training step. {subject}: {_course(rows)}")


def similarity(table: pd.DataFrame) -> Drawing:
    """How well each model's attention predicts gaze, without controls and with them."""
    blocks = []
    for names, rows in table.groupby(["model", "condition"], sort=False):
        by_panel = rows.groupby("controls", sort=False)
        blocks.append((heading(*names), [(controls_label(name).capitalize(), own) for name, own in by_panel]))
    figure = _trajectories(blocks, "Prediction of gaze (r)")
    caption = f"How well attention predicts gaze {_over_steps(table)}"
    if (table["features"] == TWIN).any():
        caption += " A dashed line is the twin."
    alone = table[(table["features"] == ATTENTION) & (table["controls"] == NO_CONTROLS)]
    alone = alone[alone["condition"] == alone["condition"].iloc[0]]
    return Drawing(
        figure, caption, f"Lines of r against the training step. With no controls, {_course(alone)}"
    )


def every_layer(table: pd.DataFrame) -> Drawing:
    """Each layer's path through the plane of Figure 4."""
    by_panel = table.groupby(["model", "layer"], sort=False)
    figure, panels = _wrapped(len(by_panel), min(table["layer"].max(), 6), 1.35)
    scale, several = _step_scale(table), table["model"].nunique() > 1
    for axes, ((model, layer), rows) in zip(panels, by_panel, strict=True):
        for group, own in rows.groupby("group", sort=False):
            _path(axes, own, "textual", "relevance", group, scale)
        axes.set_title(title(model if several else "", f"Layer {layer}", width=18), size=7)
        axes.xaxis.set_major_locator(MaxNLocator(3))
    figure.supxlabel(TEXTUAL)
    figure.supylabel(RELEVANCE)
    figure.colorbar(ScalarMappable(**scale), ax=panels, label="Step", aspect=30, format="%d")
    if table["group"].nunique() > 1:
        panels[0].legend(fontsize=6.5, handletextpad=0)
    caption = "Each layer's path through the plane of Figure 4 during fine-tuning. Colour is the step."
    return Drawing(
        figure, caption, f"A scatter plot for each layer, with a dot for each step. {_reach(table)}"
    )


def _reach(table: pd.DataFrame) -> str:
    textual, relevance = number(table["textual"].max()), number(table["relevance"].max())
    return (
        f"Across is r for textual features, up to {textual}; upwards is r for relevance, up to {relevance}."
    )


def _over_steps(table: pd.DataFrame) -> str:
    """The end of a caption."""
    against = " The lower panels set it against the task score on the probe set." if "score" in table else ""
    return f"during fine-tuning. Bands are 95% intervals.{against}"


def _course(rows: pd.DataFrame) -> str:
    """Of the first model's line for all questions."""
    rows = rows[(rows["model"] == rows["model"].iloc[0]) & (rows["group"] == ALL)]
    first, last = rows.iloc[0], rows.iloc[-1]
    return (
        f"r is {number(first['r'])} at step {first['step']}, and {number(last['r'])} at step {last['step']}."
    )


def _trajectories(blocks: list[tuple[str, list[tuple[str, pd.DataFrame]]]], label: str) -> Figure:
    """For each named block, a row of panels against the step, and one against any task score."""
    whole = pd.concat([rows for _, panels in blocks for _, rows in panels])
    scored = "score" in whole
    figure, panels = grid(len(blocks) * (1 + scored), max(len(own) for _, own in blocks), 1.75, sharey=True)
    scale = _step_scale(whole)
    for (name, own), block in zip(blocks, np.split(panels, len(blocks)), strict=True):
        for column, (subject, rows) in zip(block.T, own, strict=False):
            for group, line in rows[rows["features"] != TWIN].groupby("group", sort=False):
                band(column[0], line, "step", "r", group)
                if scored:
                    _path(column[1], line, "score", "r", group, scale)
                    column[1].set_xlabel(f"{line['metric'].iloc[0].replace('_', ' ').capitalize()} (%)")
            for twin in rows[rows["features"] == TWIN].itertuples():
                column[0].axhline(twin.r, c=GROUPS[twin.group][0], ls="--", lw=0.8, label="Random weights")
            column[0].set_xscale("symlog", linthresh=1, linscale=0.4)
            column[0].xaxis.set_major_formatter(ScalarFormatter())
            column[0].set(
                title=title(subject, width=80 // panels.shape[1]),
                xlabel="Step",
                xlim=(-0.2, 1.3 * whole["step"].max()),
            )
        above = 8 + 11 * max(axes.get_title().count("\n") + 1 for axes in block[0])
        block[0, 0].annotate(name, (0, 1), (0, above), "axes fraction", "offset points", weight="bold")
    for axes in panels[:, 0]:
        axes.set_ylabel(label)
    if scored:
        for row in panels[1::2]:
            figure.colorbar(ScalarMappable(**scale), ax=row, label="Step", format="%d", pad=0.01)
    legend(figure, panels[:: 1 + scored].flat)
    return figure


def _path(axes: Axes, rows: pd.DataFrame, x: str, y: str, group: str, scale: dict) -> None:
    colour, marker = GROUPS[group]
    axes.plot(rows[x], rows[y], color=colour, linewidth=0.5, zorder=1)
    axes.scatter(rows[x], rows[y], 14, rows["step"], marker=marker, ec=colour, lw=0.3, label=group, **scale)


def _step_scale(table: pd.DataFrame) -> dict:
    return {"cmap": "plasma", "norm": SymLogNorm(1, 0.4, vmin=0, vmax=table["step"].max())}


def _wrapped(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    figure, panels = grid(math.ceil(count / columns), columns, height, sharex=True, sharey=True)
    for spare in panels.flat[count:]:
        spare.remove()
    return figure, list(panels.flat[:count])
