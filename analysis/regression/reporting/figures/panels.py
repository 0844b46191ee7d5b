"""What the figures share: a grid of panels, titles, colours and interval bands."""

import textwrap
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.regression.reporting.labels import heading
from analysis.style import PAGE_WIDTH, RED, SKY

GROUPS = {"all": ("#333333", "o"), "local": (RED, "^"), "global": (SKY, "s")}
"""The colour and marker of each main group of questions."""
LEGEND_ROW = 0.17  # inches


class Drawing(NamedTuple):
    figure: Figure
    caption: str
    alt: str
    """What it shows, for someone who cannot see it."""
    narrow: Figure | None = None
    """The same, laid out for a phone."""


def grid(rows: int, columns: int, height: float, **layout: Any) -> tuple[Figure, np.ndarray]:
    """[rows, columns] panels, each row `height` inches high. A lone column takes half of the page."""
    figure = Figure(figsize=(PAGE_WIDTH / 2 if columns == 1 else PAGE_WIDTH, rows * height + 0.35))
    return figure, figure.subplots(rows, columns, squeeze=False, **layout)


def title(*parts: str, width: int = 40) -> str:
    return textwrap.fill(heading(*parts), width)


def band(axes: Axes, rows: pd.DataFrame, x: str, y: str, group: str) -> None:
    """A group's line within its interval."""
    colour, marker = GROUPS[group]
    axes.fill_between(rows[x], rows["low"], rows["high"], color=colour, alpha=0.15, linewidth=0)
    axes.plot(rows[x], rows[y], color=colour, marker=marker, markersize=2.5, label=group_label(group))


def group_label(group: str) -> str:
    return f"{group.title()} questions"


def error_bars(rows: pd.DataFrame, y: str) -> np.ndarray:
    return np.abs([rows[y] - rows["low"], rows["high"] - rows[y]])


def legend(figure: Figure, panels: Iterable[Axes], columns: int = 4) -> None:
    """One legend under the figure, unless there is only one thing to name."""
    entries: dict[str, Artist] = {}
    for axes in panels:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if len(entries) > 1:
        figure.set_figheight(figure.get_figheight() + LEGEND_ROW * ((len(entries) - 1) // columns))
        figure.legend(list(entries.values()), list(entries), loc="outside lower center", ncols=columns)
