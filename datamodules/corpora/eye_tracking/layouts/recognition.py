"""Telling which layout a file is in."""

import re
from collections.abc import Mapping
from pathlib import Path

from configs.errors import InputError
from datamodules.corpora.eye_tracking.layouts.advice import advise, likely_columns
from datamodules.corpora.eye_tracking.layouts.declaration import NAMES, CorpusLayout, Sources
from datamodules.corpora.eye_tracking.layouts.known import FIXATION_TABLE, LAYOUTS, WORD_TABLE
from datamodules.corpora.eye_tracking.word_table import MEASURES
from datamodules.files.tables.sheet import Sheet


def layout_by_name(path: Path) -> CorpusLayout | None:
    """The layout of a file that is no table."""
    named = (layout for layout in LAYOUTS if re.fullmatch(layout.file_name, path.name.lower()))
    return next(named, None)


def known_columns(mapping: Mapping[str, str]) -> set[str]:
    """Every name that could be in a header."""
    names = set(mapping.values())
    for columns in (mapping, *(layout.columns for layout in (WORD_TABLE, *LAYOUTS))):
        for text in columns.values():
            names.update(re.split("[|+]", text))
    return names


def recognise(sheet: Sheet, mapping: Mapping[str, str]) -> tuple[CorpusLayout, Sources]:
    """The first layout that fits the file, once the user's `mapping` is added to it."""
    _check_mapping(sheet, mapping)
    general = FIXATION_TABLE if "duration" in mapping else WORD_TABLE
    # Of a file in our own words, a corpus's name for a column says nothing.
    candidates = [] if WORD_TABLE.fits(WORD_TABLE.sources(sheet, {})) and sheet.has("word_index") else LAYOUTS
    for layout in [*(layout for layout in candidates if _is_at_home(layout, sheet, mapping)), general]:
        sources = layout.sources(sheet, mapping)
        if layout.fits(sources) and not _overlooks_a_column(layout, sheet, sources):
            _refuse_twin_measures(sheet, sources, mapping)
            return layout, sources
    raise InputError(f"it is in no known layout. {sheet.describe()} {advise(sheet, mapping)}")


def _is_at_home(layout: CorpusLayout, sheet: Sheet, mapping: Mapping[str, str]) -> bool:
    """Where the mapping alone makes a layout fit, that layout's habits say nothing about the file."""
    own = layout.sources(sheet, {})
    if not own.keys() >= {"word_index", "word"} or ("duration" in mapping and not layout.of_fixations):
        return False
    # Many files have a column called `word`, so that name needs a measure of the layout's beside it.
    return own["word"][0].lower() != "word" or not own.keys().isdisjoint((*MEASURES, "duration"))


def _overlooks_a_column(layout: CorpusLayout, sheet: Sheet, sources: Sources) -> bool:
    """A file's name stands in for the reader, and row order for word numbers, only if no column can."""
    optional = {"word_index", "reader"} if layout.by_reader else {"word_index"}
    lacking = optional - sources.keys()
    return bool(lacking) and not lacking.isdisjoint(likely_columns(sheet, sources))


def _check_mapping(sheet: Sheet, mapping: Mapping[str, str]) -> None:
    for name, text in mapping.items():
        if name not in NAMES:
            raise InputError(f"columns.{name} names no column of ours. Choose from: {', '.join(NAMES)}.")
        if not sheet.has(text) and not all(map(sheet.has, text.split("+"))):
            raise InputError(f"it has no column {text}, for columns.{name}. {sheet.describe()}")


def _refuse_twin_measures(sheet: Sheet, sources: Sources, mapping: Mapping[str, str]) -> None:
    for name in MEASURES:
        twins = sheet.spellings(sources[name][0]) if name in sources and name not in mapping else []
        if len(set(twins)) > 1:
            raise InputError(
                f"the columns {' and '.join(twins)} both seem to hold {name}. "
                f"Choose one, as in columns.{name}={twins[0]}."
            )
