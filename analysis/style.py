"""One look for every figure, and saving it for print."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from datamodules.files.storage import atomic

# Okabe and Ito's colours, which stay apart in every common form of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PURPLE, SKY, GREY = "#cc79a7", "#56b4e9", "#8c8c8c"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY)

PAGE_WIDTH = 7.2
"""Inches: two columns of a journal."""
PHONE_WIDTH = 3.4
"""Inches: the widest figure whose type a phone shows at a size that can be read."""

STYLE: dict[str, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 8.5,
    "figure.constrained_layout.use": True,
    "figure.labelsize": 8,
    "figure.titlesize": 9.5,
    "font.size": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # Journals ask for TrueType, whose text can be edited.
    "savefig.dpi": 200,
    "text.parse_math": False,  # A dollar sign in a passage or a name stays text.
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
}


@contextmanager
def figure_style() -> Iterator[None]:
    """Draw and save within this block, or use it as a decorator. A notebook's own settings are left alone."""
    with matplotlib.style.context(["default", STYLE]):
        yield


@figure_style()
def save_figure(figure: Figure, folder: Path, name: str) -> Path:
    """Write `name.png` and `name.pdf`, and return the path of the PNG."""
    with atomic(folder / f"{name}.png") as scratch:
        figure.savefig(scratch)
    figure.set_layout_engine("none")  # The PDF keeps the layout just found.
    with atomic(folder / f"{name}.pdf") as scratch:
        figure.savefig(scratch, metadata={"CreationDate": None})
    return folder / f"{name}.png"
