"""From the cells of one file to checked rows of the word table."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions, TimeUnit
from datamodules.corpora.eye_tracking.layouts import LAYOUTS, NAMES, Layout, known_columns, recognise
from datamodules.corpora.eye_tracking.word_table import (
    DURATIONS,
    FLAGS,
    MEASURES,
    TEXTS,
    constant,
    first_rows,
    group_numbers,
    measures_of,
    present,
)
from datamodules.files.errors import at
from datamodules.files.limits import CELL_CHARACTERS
from datamodules.files.tables import open_table
from datamodules.files.tables.cells import map_text, refuse_rows, refuse_texts, to_flags, to_numbers

MAX_WORD_INDEX = 100_000_000
PLAUSIBLE_MS = (15, 20_000)
"""Bounds on the median duration. Seconds and CMCL's scale fall below, and microseconds above."""
_CHOICES = {"source": ("measured", "predicted"), "unit": tuple(TimeUnit)}


def read_rows(
    path: Path, columns: Mapping[str, str], layouts: Sequence[Layout] = LAYOUTS
) -> tuple[Layout, pd.DataFrame]:
    """A table file's rows under our column names, indexed by their number in the file."""
    with open_table(path, known_columns(columns)) as sheet:
        layout, sources = recognise(sheet, columns, layouts)
        found = sheet.read([column for parts in sources.values() for column in parts])
    with at(path):
        if found.empty:
            raise InputError("there are no rows below the header. Export the file again.")
        most = CELL_CHARACTERS.most
        for column in found:
            problem = f"is past the limit of {most:,} characters. Look for a stray quotation mark"
            refuse_texts(found[column], found[column].cat.categories.str.len() > most, problem)
        for name in ("reader", "passage"):
            for column in sources.get(name, ()):
                found[column] = _as_id(found[column], name)
        cells = layout.adapt(pd.DataFrame({name: joined(found[parts]) for name, parts in sources.items()}))
        labels = {name: "+".join(sources.get(name, [name])) for name in cells}
        kept = present(cells, *NAMES, "critical_spans")
        rows = pd.DataFrame({name: _typed(name, cells[name].rename(labels[name])) for name in kept})
        if (rows["word"] == "").all():
            raise InputError(f"column {labels['word']} is empty. Export the file again with its words.")
        if "duration" not in rows:
            refuse_rows(found[sources["word_index"][0]], rows["word_index"].isna(), "is no word number")
        _refuse_dittos(rows, labels)
    return layout, _zero_skips(rows) if layout.blank_is_skip else rows


def joined(cells: pd.DataFrame) -> pd.Series:
    """Several text columns as one, such as an article and a page as "3_12"."""
    if cells.shape[1] == 1:
        return cells.iloc[:, 0]
    numbers = group_numbers(cells, list(cells))
    names = ["_".join(cell.strip() for cell in row) for row in cells.iloc[first_rows(numbers)].to_numpy()]
    return pd.Series(pd.Categorical(names).take(numbers), cells.index)


def from_records(records: Sequence[tuple], columns: Sequence[str]) -> pd.DataFrame:
    """Rows that came from no table, in the form that `read_rows` gives."""
    if not records:
        raise InputError("it holds no words. Copy the file again.")
    rows = pd.DataFrame(records, pd.RangeIndex(len(records)) + 1, columns)
    return rows.astype({name: "category" if name in TEXTS else float for name in columns})


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def complete(rows: pd.DataFrame, options: CorpusOptions) -> pd.DataFrame:
    """Fill in condition, source and unit, turn seconds into milliseconds, and refuse impossible values."""
    for name, default in (("condition", ""), ("source", "measured"), ("unit", str(options.unit or "ms"))):
        column = rows[name] if name in rows else pd.Series(constant("", len(rows)), rows.index)
        rows[name] = map_text(column, lambda cell, default=default: cell or default)  # type: ignore[misc]
    if options.unit:
        refuse_rows(
            rows["unit"], rows["unit"] != options.unit, f"contradicts unit={options.unit}. Leave that out"
        )
    timed = (rows["unit"] != "cmcl").to_numpy()
    for name in present(rows, *MEASURES, "duration"):
        refuse_rows(
            rows[name], timed & (rows[name] < 0), "is negative. Leave the cell empty if it is unknown"
        )
    for name in present(rows, *DURATIONS, "duration"):
        if (seconds := rows["unit"] == "seconds").any():
            rows[name] = rows[name].mask(seconds, (rows[name] * 1000).round(6))
        if options.unit != TimeUnit.ms:
            _check_unit(rows[name].to_numpy()[timed], name)
    return rows.assign(unit=map_text(rows["unit"], lambda unit: "ms" if unit == "seconds" else unit))


def name_passages(rows: pd.DataFrame, repairs: Counter[str]) -> pd.DataFrame:
    """Where no column names the passage, trials with the same words are readings of the same one."""
    if "passage" in rows:
        return rows
    if "trial" not in rows:
        raise InputError("no column tells the passages apart. Name one, as in columns.passage=ITEM.")
    trials = group_numbers(rows, ["reader", "trial"])
    ordered = rows.assign(trial=trials).drop_duplicates(["trial", "word_index"]).sort_values("word_index")
    texts = ordered["word"].astype(object).groupby(ordered["trial"]).agg(" ".join)
    names = [
        "-".join([*re.findall(r"\w+", text[:100])[:3], fingerprint(text.replace(" ", ""))]) for text in texts
    ]
    repairs["passages named after their words, as no column names them"] += len(set(names))
    return rows.assign(passage=pd.Categorical(names).take(trials))


def _typed(name: str, cells: pd.Series) -> pd.Series:
    if name in FLAGS:
        return to_flags(cells)
    if name not in (*TEXTS, "trial", "critical_spans"):
        numbers = to_numbers(cells)
        if name == "word_index":
            odd = (numbers % 1 > 0) | (numbers.abs() > MAX_WORD_INDEX)
            refuse_rows(cells, odd, "is no word number. Count the words of each passage in whole numbers")
        return numbers
    text = map_text(cells, (lambda cell: _tidy(cell).lower()) if name in _CHOICES else _tidy)
    texts = text.cat.categories
    if name != "question":
        refuse_texts(text, texts.str.contains("[\r\n]"), "spans rows. Look for a stray quotation mark")
    if name in _CHOICES:
        unknown = ~texts.isin(["", *_CHOICES[name]])
        refuse_texts(text, unknown, f"is unknown. Write one of: {', '.join(_CHOICES[name])}")
    return text


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def _as_id(column: pd.Series, name: str) -> pd.Series:
    problem = f"names no {name}. Fill the cell in, or remove a row of totals, units or notes"
    refuse_texts(column, column.cat.categories.str.strip() == "", problem)
    # Some programs save the ids 1, 2, 3 as 1.0, 2.0, 3.0.
    whole = column.cat.categories.str.fullmatch(r"[0-9]+[.,]0").all()
    return map_text(column, lambda cell: cell[:-2]) if whole else column


def _refuse_dittos(rows: pd.DataFrame, labels: Mapping[str, str]) -> None:
    """Merged cells, or a value typed once for a whole trial, would leave most of the trial without it."""
    for name in present(rows, "condition", "correct", "question"):
        blank = rows[name].isna() if name in FLAGS else rows[name] == ""
        if blank.all() or not blank.any():
            continue
        trials = group_numbers(rows, present(rows, "reader", "passage", "trial"))
        partly = np.isin(trials, trials[~blank])
        if "duration" not in rows:  # Where words come twice, there were two readings.
            repeated = pd.MultiIndex.from_arrays([trials, rows["word_index"]]).duplicated()
            partly &= ~np.isin(trials, trials[repeated])
        problem = "is empty, unlike other rows of its trial. Fill in every row"
        refuse_rows(pd.Series("", rows.index, name=labels[name]), blank & partly, problem)


def _zero_skips(rows: pd.DataFrame) -> pd.DataFrame:
    """An empty measure is a skip, unless another measure shows that the word was fixated."""
    measures = list(measures_of(rows))
    unfixated = ~(rows[measures] > 0).any(axis=1)
    return rows.assign(**{name: rows[name].mask(unfixated & rows[name].isna(), 0.0) for name in measures})


def _check_unit(milliseconds: np.ndarray, name: str) -> None:
    positive = milliseconds[milliseconds > 0]
    if not len(positive):
        return
    median = np.median(positive)
    if median < PLAUSIBLE_MS[0]:
        raise InputError(
            f"the median {name} is {median:g}, which looks like seconds, not milliseconds. "
            "Say which it is: unit=seconds, unit=ms, or unit=cmcl for that 0-100 scale."
        )
    if median > PLAUSIBLE_MS[1]:
        raise InputError(f"the median {name} comes to {median:g} ms. Give milliseconds, and unit=ms.")
