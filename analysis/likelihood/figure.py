"""The ranking as a figure."""

import textwrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.likelihood.ranking import Ranking
from analysis.likelihood.sentences import CORPUS
from analysis.pages.wording import ALPHA
from analysis.style import BLUE, GREY, RED, figure_style

MOST_ROWS = 40


@figure_style()
def ranking_figure(ranking: Ranking, width: float) -> Figure:
    """`width` is in inches."""
    lines = 1 + max(label.count("\n") for label in _labels(ranking, width))
    rows = min(len(ranking.gains), MOST_ROWS)
    figure = Figure(figsize=(width, 0.8 + rows * (0.08 + 0.12 * lines)))
    draw_ranking(figure.subplots(), ranking, width)
    if figure.axes[0].get_legend_handles_labels()[0]:
        figure.legend(loc="outside upper right")
    return figure


def draw_ranking(axes: Axes, ranking: Ranking, width: float) -> None:
    """Each gain with its interval, the best on top, for a figure of `width` inches."""
    twins = ranking.twins[["model", "signal", "twin_delta_ll"]]
    shown = ranking.gains.head(MOST_ROWS).merge(twins, how="left")
    axes.axvline(0, color=GREY, linewidth=0.8)
    for place, row in enumerate(shown.itertuples()):
        axes.plot([row.low, row.high], [place, place], color=BLUE)
        axes.plot(
            row.delta_ll, place, "o", color=BLUE, markerfacecolor=BLUE if row.q < ALPHA else "white", ms=5
        )
    if shown["twin_delta_ll"].notna().any():
        label = "Its twin with random weights"
        axes.plot(shown["twin_delta_ll"], shown.index, "x", color=RED, label=label)
    axes.set_yticks(range(len(shown)), _labels(ranking, width))
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=int(width) + 1)
    axes.spines["left"].set_visible(False)
    axes.set_xlabel("Gain (nats a word)")


def _labels(ranking: Ranking, width: float) -> list[str]:
    rows = ranking.gains.head(MOST_ROWS).itertuples()
    names = [row.signal if row.model == CORPUS else f"{row.model}: {row.signal}" for row in rows]
    return [textwrap.fill(name, int(5 * width), max_lines=3, placeholder="…") for name in names]
