"""The readers themselves: Figures 1b, 3c, 3d and S1."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis.pages.wording import listed, number
from analysis.regression.reporting.figures.panels import Drawing, band, error_bars, grid, legend, title
from analysis.regression.reporting.labels import heading
from analysis.regression.scoring.profiles import FEWEST_TEXTS, LONGEST_WORD
from analysis.style import BLUE, GREY, PALETTE

Z_SCORES = "in standard deviations from its passage's mean. Bands are 95% intervals."


def accuracy(table: pd.DataFrame) -> Drawing:
    figure, panels = grid(1, 1, 0.5 + 0.3 * len(table))
    axes, places = panels[0, 0], np.arange(len(table))
    colours = np.where(table["who"] == "readers", GREY, BLUE)
    axes.bar_label(axes.barh(places, table["score"], 0.7, color=colours), fmt="%.1f", padding=2, fontsize=7)
    names = [heading(row.name, row.group, row.metric.replace("_", " ")) for row in table.itertuples()]
    labels = [title(name, width=28) for name in names]
    axes.set(yticks=places, yticklabels=labels, xlim=(0, 100), xlabel="Score (%)")
    axes.invert_yaxis()

    caption = "Grey is the readers' share of right answers."
    if (table["who"] == "model").any():
        caption += " Blue is a run's score on its whole probe set, at the last step."
    bars = [f"{name}: {number(score, 1)}%" for name, score in zip(names, table["score"], strict=True)]
    return Drawing(figure, caption, f"Bars of scores. {'; '.join(bars)}.")


def position(table: pd.DataFrame) -> Drawing:
    figure = _profile(table, "position", "Position in the passage (%)")
    peak = table["position"].iloc[table["gaze"].argmax()]
    alt = f"Lines of gaze from a passage's start to its end. It is highest at {peak:.0f}% of the way."
    return Drawing(figure, f"Gaze by a word's position, {Z_SCORES}", alt)


def relevance(table: pd.DataFrame) -> Drawing:
    figure = _profile(table, "relevance", "Relevance")
    for axes in figure.axes:
        axes.set_xticks(table["relevance"].unique().round(2))
    peak = table["relevance"].iloc[table["gaze"].argmax()]
    alt = f"Lines of gaze from the least relevant words to the most. It peaks at a relevance of {peak:.2g}."
    return Drawing(figure, f"Gaze by a word's relevance to the question, {Z_SCORES}", alt)


def length(table: pd.DataFrame) -> Drawing:
    figure, panels = grid(1, 1, 2.1)
    axes, unit = panels[0, 0], table["unit"].iloc[0]
    for index, (condition, rows) in enumerate(table.groupby("condition", sort=False)):
        style = {"fmt": "o-", "ms": 3, "color": PALETTE[index % len(PALETTE)], "label": condition}
        axes.errorbar(rows["length"], rows["gaze"], error_bars(rows, "gaze"), **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Word length (letters)", ylabel=f"Total fixation time ({unit})")
    axes.set(xlim=(0.5, table["length"].max() + 0.5), ylim=(0, None))
    legend(figure, [axes], 2)

    caption = (
        "Total fixation time by word length, with 95% intervals. "
        f"A length is drawn if it occurs in {FEWEST_TEXTS} texts or more."
    )
    if table["length"].max() == LONGEST_WORD:
        caption += f" A length of {LONGEST_WORD} takes in all longer words."
    means = table.groupby("length")["gaze"].mean()
    ends = [f"{number(means[end], 0)} {unit} at a length of {end:.0f}" for end in means.index[[0, -1]]]
    return Drawing(figure, caption, f"A line of total fixation time against word length: {listed(ends)}.")


def _profile(table: pd.DataFrame, x: str, label: str) -> Figure:
    figure, panels = grid(1, table["condition"].nunique(), 1.9, sharey=True)
    for axes, (condition, rows) in zip(panels.flat, table.groupby("condition", sort=False), strict=True):
        axes.axhline(0, color=GREY, linewidth=0.5)
        for group, own in rows.groupby("group", sort=False):
            band(axes, own, x, "gaze", group)
        axes.set(title=title(condition), xlabel=label)
    panels[0, 0].set_ylabel("Human gaze (z-score)")
    legend(figure, panels.flat, 3 if len(panels.flat) > 1 else 2)
    return figure
