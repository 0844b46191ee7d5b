"""How eye-tracking files are read, and how their readers are averaged."""

from dataclasses import dataclass, field
from enum import StrEnum, auto


class TimeUnit(StrEnum):
    ms = auto()
    seconds = auto()
    cmcl = auto()


@dataclass(kw_only=True)
class CorpusOptions:
    columns: dict[str, str] = field(default_factory=dict)
    """The word table's names for the file's own columns, as in columns.trt=DwellTime. Join several with +,
    as in columns.passage=article+page."""
    condition: str | None = None
    """The one reading condition to use, where the corpus has several."""
    correct_only: bool = True
    """Average only over readers who answered correctly, where the corpus records it."""
    skips_as_zero: bool = True
    """Count a word that a reader never fixated as 0; if false, average durations over those who did."""
    empty_is_skip: bool | None = None
    """Whether a row with no measure at all is a skip, or else not recorded. By default, the file decides."""
    first_pass_only: bool | None = None
    """What a word gets that was skipped on the first pass and read later. By default gd and gpt are 0, where
    the file records such skips. If true, ffd is 0 too; if false, all three stay as the file has them."""
    text: str | None = None
    """For a fixation report, which lacks the words that nobody fixated: a table of every word (passage,
    word_index, word), or a text file with a passage on each line."""
    unit: TimeUnit | None = None
    """The unit of the durations, for a file that does not say. By default, milliseconds."""
    encoding: str | None = None
    """The encoding of text files, such as cp1251. By default it is found from their bytes."""
