"""One account of a corpus, from the rows that were read to the rows that are kept."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import pandas as pd

from datamodules.corpora.eye_tracking.word_table import ITEM, group_numbers, present

COUNTS = ["rows", "trials", "readers"]

EMPTY_FIXATION_TRIALS = "trials with every fixation off the text dropped"
LOST_TRIALS = "trials with no fixation on a word dropped"
DUPLICATES = "duplicate rows dropped"
STRAY_TRIALS = "trials with another text than their passage's dropped"
WRONG_ANSWERS = "trials with a wrong answer left out of averages"
LOSSES = (EMPTY_FIXATION_TRIALS, LOST_TRIALS, DUPLICATES, STRAY_TRIALS, WRONG_ANSWERS)
"""The repairs that the account tells too."""


class Remainder(NamedTuple):
    """What is left after a step. A trial is one reader's reading of one passage."""

    step: str
    rows: int
    trials: int
    readers: int
    """0 in a corpus of averages."""

    @classmethod
    def of(cls, step: str, table: pd.DataFrame) -> Self:
        trials = group_numbers(table, present(table, *ITEM, "reader")).max(initial=-1) + 1
        return cls(step, len(table), int(trials), table["reader"].nunique() if "reader" in table else 0)


@dataclass(frozen=True)
class Account:
    """It holds what is left after each step, and never a loss, so that no loss can be counted twice."""

    remainders: tuple[Remainder, ...]
    """The first is what was read, and the last what enters the averages."""

    def after(self, step: str, table: pd.DataFrame) -> Account:
        """With one more step, which leaves the rows of `table`. A step that keeps every row is not listed."""
        if len(table) == self.remainders[-1].rows:
            return self
        return Account((*self.remainders, Remainder.of(step, table)))

    def table(self) -> pd.DataFrame:
        """`step`, `rows`, `trials` and `readers`: what was read, each step's change, and last their sum."""
        left = pd.DataFrame(self.remainders)
        changes = left[["step"]].join(left[COUNTS] - left[COUNTS].shift(fill_value=0))
        return pd.concat([changes, left.tail(1).assign(step="kept")], ignore_index=True)
