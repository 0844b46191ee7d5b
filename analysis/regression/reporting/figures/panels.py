"""What the figures share: a grid of panels, names, colours and interval bands."""

import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.style import BLUE, GREEN, GREY, ORANGE, PAGE_WIDTH, PURPLE, RED, SKY

FEATURES = {
    "textual": ("Textual", ORANGE),
    "layout": ("Layout", GREEN),
    "relevance": ("Relevance", RED),
    "surprisal": ("Surprisal", PURPLE),
    "attention": ("Attention", BLUE),
    "random_weights": ("Random weights", GREY),
    "tokens": ("Token count", "#cccccc"),
}
GROUPS = {"all": ("#333333", "o"), "local": (RED, "^"), "global": (SKY, "s")}
"""The colour and marker of each main group of questions."""
LEGEND_ROW = 0.17  # inches


def grid(rows: int, columns: int, height: float, **layout: Any) -> tuple[Figure, np.ndarray]:
    """[rows, columns] panels, each row `height` inches high. A lone column takes half of the page."""
    figure = Figure(figsize=(PAGE_WIDTH / 2 if columns == 1 else PAGE_WIDTH, rows * height + 0.35))
    return figure, figure.subplots(rows, columns, squeeze=False, **layout)


def title(*parts: str, width: int = 40) -> str:
    """`all` stands for the only condition or group, and goes without saying."""
    return textwrap.fill(", ".join(part for part in parts if part not in ("all", "")), width)


def controls_name(controls: str) -> str:
    return "no controls" if controls == "none" else f"after {controls.replace('+', ' + ')}"


def band(axes: Axes, rows: pd.DataFrame, x: str, y: str, group: str) -> None:
    """A group's line within its interval."""
    colour, marker = GROUPS[group]
    axes.fill_between(rows[x], rows["low"], rows["high"], color=colour, alpha=0.15, linewidth=0)
    axes.plot(
        rows[x], rows[y], color=colour, marker=marker, markersize=2.5, label=f"{group.title()} questions"
    )


def error_bars(rows: pd.DataFrame, y: str) -> np.ndarray:
    return np.abs([rows[y] - rows["low"], rows["high"] - rows[y]])


def legend(figure: Figure, panels: Iterable[Axes], columns: int = 4) -> None:
    """One legend under the figure, unless there is only one thing to name."""
    entries = {
        label: handle
        for axes in panels
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if len(entries) > 1:
        figure.set_figheight(figure.get_figheight() + LEGEND_ROW * ((len(entries) - 1) // columns))
        figure.legend(list(entries.values()), list(entries), loc="outside lower center", ncols=columns)
