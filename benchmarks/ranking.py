"""Every preset model and its signals, ranked on Provo and on the start of GECO, as one figure.

    python -m benchmarks.ranking DATA OUT

DATA is a folder with geco/ and provo_surprisal/. OUT gets ranking.png, and each corpus's own report.
Saliency is left out: by masking, it would take a hundred times as long as all the rest.
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import gazetune
from analysis.likelihood.figure import draw_ranking
from analysis.likelihood.ranking import Ranking
from analysis.style import PAGE_WIDTH, figure_style, save_figure
from benchmarks.commands import first_screens
from benchmarks.processes import ROOT
from lightning_modules.signals.table import SIGNALS

SCREENS = 60


def rankings(data: Path, out: Path) -> dict[str, Ranking]:
    """By their titles."""
    out.mkdir(parents=True, exist_ok=True)
    first_screens(data / "geco/gaze.csv.gz", out / "geco.csv", SCREENS)
    everything = {
        "model": sorted(preset.stem for preset in ROOT.glob("configs/model/*.yaml")),
        "signals": [name for name in SIGNALS if name != "saliency"],
        "where_possible": True,
    }
    provo = gazetune.likelihood(
        corpus=data / "provo_surprisal/gaze.csv.gz", target="gd", out=out / "provo", **everything
    )
    geco = gazetune.likelihood(corpus=out / "geco.csv", target="trt", out=out / "geco", **everything)
    return {
        "Provo, first-pass time": provo.ranking,
        f"GECO's first {SCREENS} screens, total time": geco.ranking,
    }


@figure_style()
def side_by_side(by_title: dict[str, Ranking]) -> Figure:
    figure = Figure(figsize=(PAGE_WIDTH * 1.25, 8))
    for axes, (title, ranking) in zip(figure.subplots(1, len(by_title)), by_title.items(), strict=True):
        draw_ranking(axes, ranking, PAGE_WIDTH)
        ceiling = "unknown" if ranking.ceiling is None else f"{ranking.ceiling:.2f}"
        axes.set_title(
            f"{title}\n{ranking.words:,} words; the baseline gains {ranking.baseline.mean:.2f}\n"
            f"Noise ceiling above it: {ceiling}"
        )
        axes.set_xlabel("Gain over the baseline (nats a word)")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center")
    return figure


if __name__ == "__main__":
    if len(sys.argv) != 3 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)
    data, out = map(Path, sys.argv[1:])
    print(save_figure(side_by_side(rankings(data, out)), out, "ranking"))
