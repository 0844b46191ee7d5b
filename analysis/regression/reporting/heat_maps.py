"""Zhang and Hollenstein's heat maps: whole attention matrices, masked against unmasked."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.regression.reporting.catalogue import FigureRecipe, Unsupported
from analysis.regression.reporting.figures import shading
from configs.errors import InputError

NAME, TITLE = "figure_heat_maps", "Heat maps"


def heat_maps(
    tokens: list[str],
    unmasked: NDArray[np.float32],
    masked: NDArray[np.float32],
    caption: str,
    layers: Sequence[int] = (),
    heads: Sequence[int] = (),
) -> FigureRecipe:
    """From two [layers, heads, tokens, tokens] arrays. `layers` and `heads` count from 1."""
    depth, width, *_ = masked.shape
    for key, chosen, most in ("heat_layers", layers, depth), ("heat_heads", heads, width):
        if max(chosen, default=0) > most:
            raise InputError(f"{key}= names {max(chosen)}, but the model has 1 to {most}.")
    layers = sorted(set(layers or [(depth + 1) // 2, depth]))
    heads = sorted(set(heads or range(1, min(width, 4) + 1)))
    places = range(len(tokens))
    index = pd.MultiIndex.from_product(
        [layers, ["unmasked", "masked"], heads, places, places],
        names=["layer", "attention", "head", "query", "key"],
    )
    rows = np.ix_(np.subtract(layers, 1), np.subtract(heads, 1))
    table = index.to_frame(index=False).assign(
        weight=np.stack([unmasked[rows], masked[rows]], axis=1).ravel()
    )
    table["token"] = np.array(tokens, dtype=object)[table["key"]]
    return FigureRecipe(NAME, TITLE, lambda _: table, partial(shading.heat_maps, caption=caption))


def no_heat_maps(reason: str) -> FigureRecipe:
    def refuse(_: object) -> pd.DataFrame:
        raise Unsupported(reason)

    return FigureRecipe(NAME, TITLE, refuse, partial(shading.heat_maps, caption=""))
