"""Which heads took up gaze, in a run with a learned mask."""

import numpy as np
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

from analysis.style import figure_style


@figure_style()
def gain_map(gains: NDArray[np.float32]) -> Figure:
    """`gains` is [layers, heads], in logits."""
    figure = Figure(figsize=(4, 3.3))
    axes = figure.add_subplot(
        xlabel="Head (from 0, as in mask.heads)",
        ylabel="Layer (from 0, as in mask.layers)",
        title="Learned gain on gaze",
    )
    image = axes.imshow(gains, cmap="RdBu_r", norm=CenteredNorm(), origin="lower", aspect="auto")
    axes.set(xticks=range(gains.shape[1]), yticks=range(gains.shape[0]))
    figure.colorbar(image, label="Bias on the most-read word (logits)")
    return figure
