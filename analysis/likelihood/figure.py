"""The ranking as a figure."""

import textwrap

from matplotlib.figure import Figure

from analysis.likelihood.ranking import Ranking
from analysis.likelihood.sentences import CORPUS
from analysis.pages.wording import ALPHA
from analysis.style import BLUE, GREY, RED, figure_style

MOST_ROWS = 40


@figure_style()
def ranking_figure(ranking: Ranking, width: float) -> Figure:
    """Each gain with its interval, the best on top. `width` is in inches."""
    twins = ranking.twins[["model", "signal", "twin_delta_ll"]]
    shown = ranking.gains.head(MOST_ROWS).merge(twins, how="left")
    letters = int(5 * width)
    labels = [
        textwrap.fill(
            signal if model == CORPUS else f"{model}: {signal}", letters, max_lines=3, placeholder="…"
        )
        for model, signal in zip(shown["model"], shown["signal"], strict=True)
    ]
    lines = 1 + max(label.count("\n") for label in labels)
    figure = Figure(figsize=(width, 0.8 + len(shown) * (0.08 + 0.12 * lines)))
    axes = figure.subplots()
    axes.axvline(0, color=GREY, linewidth=0.8)
    for place, row in enumerate(shown.itertuples()):
        axes.plot([row.low, row.high], [place, place], color=BLUE)
        axes.plot(
            row.delta_ll, place, "o", color=BLUE, markerfacecolor=BLUE if row.q < ALPHA else "white", ms=5
        )
    if shown["twin_delta_ll"].notna().any():
        label = "Its twin with random weights"
        axes.plot(shown["twin_delta_ll"], shown.index, "x", color=RED, label=label)
        figure.legend(loc="outside upper right")
    axes.set_yticks(range(len(shown)), labels)
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=int(width) + 1)
    axes.spines["left"].set_visible(False)
    axes.set_xlabel("Gain (nats a word)")
    return figure
