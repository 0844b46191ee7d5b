"""What a corpus layout declares."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from datamodules.corpora.eye_tracking.word_table import COLUMNS, MEASURES
from datamodules.files.tables.sheet import Sheet

NAMES = (*COLUMNS, "trial", "skip", "first_pass_fixation", "duration", "order")
"""What `columns` can map. Those after the word table's own are used up in reading:

- `trial` tells one reader's readings apart;
- `skip` is a flag for a word that was skipped;
- `first_pass_fixation` is any flag or measure that is 0 or empty where the first pass skipped the word;
- `duration` and `order` are those of a fixation, in a file with a row for each.
"""

Sources = dict[str, list[str]]
"""The file's columns behind each of ours."""


@dataclass(frozen=True)
class CorpusLayout:
    name: str
    columns: dict[str, str] = field(default_factory=dict)
    """Our name to the file's. `a|b` is the first that the file has, and `a+b` joins the cells of both."""
    required: tuple[str, ...] = ("passage", "word_index", "word")
    """A file needs these, and a measure or a fixation's `duration`."""
    unused: str = ""
    """A pattern for the start of the other columns' names. What it does not match is the user's own."""
    by_reader: bool = True
    """Whether a row is always one reader's. Then an empty row is a skip, and a file may name its reader."""
    adapt: Callable[[pd.DataFrame], pd.DataFrame] = lambda cells: cells
    """What is peculiar to the corpus, done while the cells are still text."""
    file_name: str = ""
    """For a file that is no table: a pattern for its name, in lower case."""
    parse: Callable[[Path, Counter[str]], pd.DataFrame] | None = None
    """For such a file: what reads its rows, and counts its repairs."""

    @property
    def of_fixations(self) -> bool:
        return "duration" in self.required

    def sources(self, sheet: Sheet, mapping: Mapping[str, str]) -> Sources:
        """`mapping` is the user's, and comes before the layout's."""
        mapped = {name: [text] if sheet.has(text) else text.split("+") for name, text in mapping.items()}
        taken = {parts[0].casefold() for name, parts in mapped.items() if name in MEASURES}
        found: Sources = {}
        for name, choices in self.columns.items():
            for choice in choices.split("|"):
                parts = choice.split("+")
                renamed = name in (*MEASURES, "duration") and choice.casefold() in taken
                if all(map(sheet.has, parts)) and not renamed:
                    found.setdefault(name, parts)
        return found | mapped

    def fits(self, sources: Sources) -> bool:
        has_gaze = self.of_fixations or not sources.keys().isdisjoint(MEASURES)
        return has_gaze and sources.keys() >= set(self.required)

    def leaves_to_user(self, column: str) -> bool:
        return not self.of_fixations and not (self.unused and re.match(self.unused, column.strip(), re.I))
