"""Bringing measures to one unit, and repairing or refusing values that no reading can give."""

from collections import Counter

import numpy as np
import pandas as pd

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions, TimeUnit
from datamodules.corpora.eye_tracking.word_table import DURATIONS, MEASURES, constant, measures_of, present
from datamodules.files.tables.cells import map_text, refuse_rows

PLAUSIBLE_MS = (15, 20_000)
"""Bounds on the median duration. Seconds and CMCL's scale fall below, and microseconds above."""
MOST = {"trt": 90_000, "ffd": 90_000, "gd": 90_000, "gpt": 900_000, "nfix": 900}
"""More on one word is a code for a missing value, such as 99999999, or a break in the session."""
ROUNDING_MS = 1
STRAY_SHARE = 0.01


def in_milliseconds(rows: pd.DataFrame, options: CorpusOptions) -> pd.DataFrame:
    """Fill in condition, source and unit, turn seconds into milliseconds, and refuse a wrong unit."""
    for name, default in (("condition", ""), ("source", "measured"), ("unit", str(options.unit or "ms"))):
        column = rows[name] if name in rows else pd.Series(constant("", len(rows)), rows.index)
        rows[name] = _replaced(column, "", default)
    if options.unit:
        contradiction = f"contradicts unit={options.unit}. Leave that out"
        refuse_rows(rows["unit"], rows["unit"] != options.unit, contradiction)
    timed, seconds = rows["unit"] != "cmcl", rows["unit"] == "seconds"
    for name in present(rows, *MEASURES, "duration"):
        negative = timed & (rows[name] < 0)
        refuse_rows(rows[name], negative, "is negative. Leave the cell empty if it is unknown")
    for name in present(rows, *DURATIONS, "duration"):
        if seconds.any():
            rows[name] = rows[name].mask(seconds, (rows[name] * 1000).round(6))
        positive = rows.loc[timed & (rows[name] > 0), present(rows, name, "reader")]
        if "reader" in rows and len(positive):
            _check_readers_unit(positive.groupby("reader")[name].median(), name)
        if options.unit != TimeUnit.ms and len(positive):
            _check_unit(positive[name].median(), name)
    return rows.assign(unit=_replaced(rows["unit"], "seconds", "ms"))


def without_impossible_values(rows: pd.DataFrame, repairs: Counter[str]) -> pd.DataFrame:
    timed = rows["unit"] != "cmcl"
    rows = rows.copy(deep=False)
    for name in present(rows, *MOST):
        impossible = timed & (rows[name] > MOST[name])
        if impossible.any():
            repairs[f"values of {name} above {MOST[name]:,} taken as not recorded"] += impossible.sum()
            rows[name] = rows[name].mask(impossible)
    if "fixprop" in rows:
        rows["fixprop"] = _as_share(rows["fixprop"], timed, repairs)
    # In averages, a mean over those who fixated the word may well exceed one over all readers.
    for name in present(rows, "ffd", "gd") if {"reader", "trt"} <= set(rows) else ():
        above = timed & (rows[name] > rows["trt"] + ROUNDING_MS)
        if above.mean() > STRAY_SHARE:
            problem = (
                f"is above the word's total time, as are {above.mean():.0%} of all. Check that column and trt"
            )
            refuse_rows(rows[name], above, problem)
        if above.any():
            repairs[f"rows with {name} above trt taken as not recorded"] += above.sum()
            rows.loc[above, list(measures_of(rows))] = np.nan
    return rows


def _as_share(fixprop: pd.Series, timed: pd.Series, repairs: Counter[str]) -> pd.Series:
    above = timed & (fixprop > 1)
    in_percent = above.sum() > (timed & (fixprop > 0)).sum() * 0.9 and fixprop[timed].max() <= 100
    if not in_percent:
        refuse_rows(fixprop, above, "is no share of the readers. Give a number from 0 to 1")
        return fixprop
    repairs["values of fixprop turned from percent into shares"] += (timed & fixprop.notna()).sum()
    return fixprop.mask(timed, fixprop / 100)


def _replaced(column: pd.Series, old: str, new: str) -> pd.Series:
    return map_text(column, lambda cell: new if cell == old else cell)


def _check_readers_unit(medians: pd.Series, name: str) -> None:
    least, most = medians.min(), medians.max()
    if most > 200 * least and (least < PLAUSIBLE_MS[0] or most > PLAUSIBLE_MS[1]):
        raise InputError(
            f"the median {name} is {least:g} for reader {medians.idxmin()} but {most:g} for reader "
            f"{medians.idxmax()}, so their units differ. Give all in milliseconds, or add a unit column "
            "that says ms or seconds."
        )


def _check_unit(median: float, name: str) -> None:
    if median < PLAUSIBLE_MS[0]:
        raise InputError(
            f"the median {name} is {median:g}, which looks like seconds, not milliseconds. Say which it is: "
            "unit=seconds, unit=ms, or unit=cmcl for that 0-100 scale. Where files differ, use a unit column."
        )
    if median > PLAUSIBLE_MS[1]:
        raise InputError(f"the median {name} comes to {median:g} ms. Give milliseconds, and unit=ms.")
