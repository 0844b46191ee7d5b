"""A corpus's own columns, such as cloze probability or part of speech, as signals or controls."""

import pandas as pd

from analysis.regression.inputs.names import ATTENTION, is_yardstick
from configs.errors import InputError
from configs.schema.regress import RegressionOptions

MOST_CATEGORIES = 100


def chosen_columns(available: list[str], options: RegressionOptions) -> list[str]:
    """The corpus's own columns that `signals` or `controls` names."""
    for name in options.controls:
        if name not in available:
            raise InputError(f"controls= names {name}, which is no column of the corpus. {offer(available)}")
    signals = [name for name in options.signals if name in available]
    for name in signals:
        if is_yardstick(name) or name == ATTENTION:
            raise InputError(f"The report has a use of its own for the name {name}. Rename that column.")
    return [*signals, *options.controls]


def offer(available: list[str]) -> str:
    if not available:
        return "The corpus has no columns of its own."
    return f"The corpus's own columns are: {', '.join(available)}."


def column_features(gaze: pd.DataFrame, name: str) -> pd.DataFrame:
    """One column as numbers: itself, or a flag for each of its categories, of which a blank is one.

    The features' names have a colon, so that they cannot be mistaken for any of ours.
    """
    values = gaze[name]
    if not (values.groupby([gaze["condition"], gaze["passage"]]).nunique() > 1).any():
        raise InputError(
            f"The column {name} is the same for all words of a passage, so it cannot tell which are read "
            "longer. Leave it out of signals= and controls=."
        )
    if pd.api.types.is_numeric_dtype(values):
        return values.astype(float).to_frame(f"column:{name}")
    categories = values.astype(object).fillna("")
    if categories.nunique() > MOST_CATEGORIES:
        raise InputError(
            f"The column {name} holds text, with {categories.nunique():,} different values, and the limit is "
            f"{MOST_CATEGORIES}. If it should hold numbers, empty the cells that do not."
        )
    return pd.get_dummies(categories, prefix=f"category:{name}", prefix_sep=":", dtype=float)
