"""From the cells of one table to typed rows under our column names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions, TimeUnit
from datamodules.corpora.eye_tracking.layouts.declaration import NAMES, CorpusLayout, Sources
from datamodules.corpora.eye_tracking.layouts.recognition import known_columns, recognise
from datamodules.corpora.eye_tracking.rows.numbering import word_numbers
from datamodules.corpora.eye_tracking.word_table import FLAGS, OWN, TEXTS, first_rows, group_numbers, present
from datamodules.files.errors import at
from datamodules.files.limits import CELL_CHARACTERS
from datamodules.files.tables import open_table
from datamodules.files.tables.cells import (
    are_flags,
    map_text,
    refuse_rows,
    refuse_texts,
    to_flags,
    to_numbers,
)
from datamodules.files.tables.sheet import Sheet

_CHOICES = {"source": ("measured", "predicted"), "unit": tuple(TimeUnit)}
_ROW_NUMBERS = re.compile(r"|Unnamed: \d+|__index_level_\d+__")
"""What R and pandas call the column of row numbers that they add."""


def read_rows(path: Path, options: CorpusOptions, repairs: Counter[str]) -> tuple[CorpusLayout, pd.DataFrame]:
    """A table file's layout and rows. The index is a row's number in the file."""
    with open_table(path, known_columns(options.columns), options.encoding) as sheet:
        layout, sources = recognise(sheet, options.columns)
        cells = read_cells(sheet, sources, _own_positions(sheet, layout, sources))
    with at(path):
        cells = _set_aside_other_codes(layout.adapt(cells), options)
        for name in [name for name in cells if name.startswith(OWN)]:
            if _too_long(cells[name]).any():
                repairs[f"own columns with a cell of over {CELL_CHARACTERS.most:,} characters left out"] += 1
                del cells[name]
        rows = typed_rows(cells, sources, repairs)
        _refuse_dittos(rows, sources)
    return layout, rows


def read_cells(sheet: Sheet, sources: Sources, own: Mapping[str, int]) -> pd.DataFrame:
    """The file's text under our names, with the `own` columns, which are given by their position."""
    names = [column for parts in sources.values() for column in parts]
    found = sheet.read(names, list(own.values()))
    if found.empty:
        raise InputError("there are no rows below the header. Export the file again.")
    for column in names:
        problem = f"is past the limit of {CELL_CHARACTERS.most:,} characters. Look for a stray quotation mark"
        refuse_texts(found[column], _too_long(found[column]), problem)
    for name in ("reader", "passage"):
        for column in sources.get(name, ()):
            found[column] = _as_id(found[column], name)
    cells = {name: _joined(found[parts]) for name, parts in sources.items()}
    return pd.DataFrame(cells | {OWN + name: found[position] for name, position in own.items()})


def typed_rows(cells: pd.DataFrame, sources: Sources, repairs: Counter[str]) -> pd.DataFrame:
    """Numbers as floats, flags as 1, 0 or NaN, and text as categoricals. Own columns stay as they are."""
    rows = cells[[name for name in cells if name.startswith(OWN)]]
    labelled = {name: cells[name].rename(_label(name, sources)) for name in cells}
    for name in present(cells, *NAMES, "critical_spans"):
        if name != "word_index":
            rows[name] = _typed(name, labelled[name])
    if (rows["word"] == "").all():
        raise InputError(f"column {_label('word', sources)} is empty. Export the file again with its words.")
    return rows.assign(word_index=word_numbers(rows, labelled.get("word_index"), repairs))


def _own_positions(sheet: Sheet, layout: CorpusLayout, sources: Sources) -> dict[str, int]:
    used = {sheet.position(column) for parts in sources.values() for column in parts}
    own: dict[str, int] = {}
    for position, column in enumerate(sheet.header):
        name = column.strip()
        if position not in used and layout.leaves_to_user(name) and not _ROW_NUMBERS.fullmatch(name):
            own[f"{name}_{position + 1}" if name in own else name] = position
    return own


def _set_aside_other_codes(cells: pd.DataFrame, options: CorpusOptions) -> pd.DataFrame:
    """A column that only shares a flag's name, and that nothing asked for, is one of the user's own."""
    unasked = {"skip": "skip" not in options.columns, "correct": not options.correct_only}
    other = [name for name in present(cells, *unasked) if unasked[name] and not are_flags(cells[name])]
    return cells.rename(columns={name: OWN + name for name in other})


def _too_long(column: pd.Series) -> np.ndarray:
    return np.asarray(column.cat.categories.str.len() > CELL_CHARACTERS.most)


def _label(name: str, sources: Sources) -> str:
    return "+".join(sources.get(name, [name]))


def _joined(cells: pd.DataFrame) -> pd.Series:
    """Several text columns as one, such as an article and a page as "3_12"."""
    if cells.shape[1] == 1:
        return cells.iloc[:, 0]
    numbers = group_numbers(cells, list(cells))
    names = ["_".join(map(str.strip, row)) for row in cells.iloc[first_rows(numbers)].to_numpy()]
    return pd.Series(pd.Categorical(names).take(numbers), cells.index)


def _typed(name: str, cells: pd.Series) -> pd.Series:
    if name == "correct":
        return to_flags(cells, "Write 1 or 0, or average all readers with correct_only=false")
    if name in (*FLAGS, "skip") or (name == "first_pass_fixation" and are_flags(cells)):
        return to_flags(cells)
    if name not in (*TEXTS, "trial", "critical_spans"):
        return to_numbers(cells)
    text = map_text(cells, _tidy)
    if name != "question":
        spans_rows = text.cat.categories.str.contains("[\r\n]")
        refuse_texts(text, spans_rows, "spans rows. Look for a stray quotation mark")
    if name in _CHOICES:
        text = map_text(text, str.lower)
        unknown = ~text.cat.categories.isin(["", *_CHOICES[name]])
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


def _refuse_dittos(rows: pd.DataFrame, sources: Sources) -> None:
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
        refuse_rows(pd.Series("", rows.index, name=_label(name, sources)), blank & partly, problem)
