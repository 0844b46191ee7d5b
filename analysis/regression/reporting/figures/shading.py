"""Figures that show words: shaded passages (Figure 2), and attention heat maps."""

import math
import textwrap

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize, PowerNorm

from analysis.pages.wording import count, listed
from analysis.regression.reporting.figures.panels import Drawing, grid
from analysis.regression.reporting.labels import heading
from analysis.regression.scoring.examples import HUMAN
from analysis.style import PAGE_WIDTH
from analysis.words.features import LETTER_HEIGHT, LETTER_WIDTH, simulate_boxes

LINE_LETTERS, FONT_SIZE, LINE_INCHES = 58, 6.8, 0.145
TOKEN_LABELS_A_ROW = 48


def examples(table: pd.DataFrame) -> Drawing:
    """A column for each passage, and a row for each way to shade it."""
    passages = table.groupby("example")
    lines = max(_boxes(rows[rows["shading"] == HUMAN])[-1, 1] + 1 for _, rows in passages)
    figure, panels = grid(table["shading"].nunique(), len(passages), lines * LINE_INCHES + 0.27)
    figure.set_figheight(figure.get_figheight() + 0.2)
    for column, (_, rows) in zip(panels.T, passages, strict=True):
        for axes, (shading, words) in zip(column, rows.groupby("shading", sort=False), strict=True):
            _shade(axes, words, "Oranges" if shading == HUMAN else "Blues")
            axes.set(xlim=(-0.5, LINE_LETTERS + 0.5), ylim=(lines, 0))
            axes.set_title(shading, loc="left", size=7, pad=2)
        name = textwrap.fill(heading(rows["condition"].iloc[0], rows["question"].iloc[0]), 54, max_lines=3)
        column[0].annotate(name, (0, 1), (0, 13), "axes fraction", "offset points", size=7, weight="bold")

    caption = (
        "Human gaze in orange, and in blue what each panel's title names. Darker is more, within a panel. "
        "Predictions are made with the passage held out. Passages are chosen by their length or by "
        "passages=, never by how well they are predicted."
    )
    shown = table[table["shading"] == HUMAN].groupby("example")["words"]
    if (shown.size() < shown.first()).any():
        caption += f" A longer passage is cut to {shown.size().max()} words."
    shadings = listed(table["shading"].unique())
    return Drawing(figure, caption, f"The words of {count(len(passages), 'passage')}, shaded by: {shadings}.")


def _boxes(words: pd.DataFrame) -> np.ndarray:
    """[words, 3]: the first column, the line and the last column, in letters."""
    left, top, right, _ = simulate_boxes(words["word"].tolist(), np.zeros(len(words)), LINE_LETTERS).T
    return np.column_stack([left / LETTER_WIDTH, top / (2 * LETTER_HEIGHT), right / LETTER_WIDTH])


def _shade(axes: Axes, words: pd.DataFrame, colours: str) -> None:
    boxes = _boxes(words)
    corners = [
        [(left - 0.4, line), (right + 0.4, line), (right + 0.4, line + 0.92), (left - 0.4, line + 0.92)]
        for left, line, right in boxes
    ]
    shades = colormaps[colours](0.7 * Normalize()(words["z"].to_numpy()))  # Light enough to read through.
    axes.add_collection(PolyCollection(corners, facecolors=shades, linewidths=0))
    for word, (left, line, right) in zip(words["word"], boxes, strict=True):
        place = (left + right) / 2, line + 0.68
        axes.text(*place, word, size=FONT_SIZE, family="monospace", ha="center", in_layout=False)
    axes.set_axis_off()


def heat_maps(table: pd.DataFrame, caption: str) -> Drawing:
    """For each layer, the unmasked heads above the masked ones. One colour scale serves them all."""
    maps = table.groupby(["layer", "attention", "head"], sort=False)
    columns = table["head"].nunique()
    figure, panels = grid(len(maps) // columns, columns, (PAGE_WIDTH - 1) / max(columns, 2))
    scale = PowerNorm(0.4, 0, table["weight"].max())
    tokens = table.drop_duplicates("key")["token"].tolist()
    ticks = range(0, len(tokens), math.ceil(len(tokens) * columns / TOKEN_LABELS_A_ROW))
    for axes, ((layer, name, head), rows) in zip(panels.flat, maps, strict=True):
        weights = rows.pivot(index="query", columns="key", values="weight")
        image = axes.imshow(weights, "magma", scale, interpolation="none")
        axes.set_title(f"Layer {layer}, head {head}: {name}", size=6.8, pad=3)
        axes.set(xticks=[], yticks=[])
        axes.tick_params(length=0, pad=1, labelsize=6.5)
    for axes in panels[-1]:
        axes.set_xticks(ticks, [tokens[tick] for tick in ticks], rotation=90)
    for axes in panels[:, 0]:
        axes.set_yticks(ticks, [tokens[tick] for tick in ticks])
    figure.supxlabel("Key")
    figure.supylabel("Query")
    figure.colorbar(image, ax=panels, label="Attention weight", aspect=50, shrink=0.6)
    alt = (
        f"{count(len(maps), 'heat map')} of the attention between {count(len(tokens), 'token')}. "
        "Each head without the mask stands above the same head with it."
    )
    return Drawing(figure, f"{caption} Labels mark evenly spaced tokens.", alt)
