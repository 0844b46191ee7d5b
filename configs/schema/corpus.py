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
    first_pass_only: bool = False
    """Set ffd, gd and gpt to 0 for a word that was skipped on the first pass and read later."""
    text: str | None = None
    """For a fixation report, which lacks the words that nobody fixated: a table of every word (passage,
    word_index, word), or a text file with a passage on each line."""
    unit: TimeUnit | None = None
    """The unit of the durations, for a file that does not say. By default, milliseconds."""
