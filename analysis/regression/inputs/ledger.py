"""One account of the data, from the rows that were read to the words that are analysed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import pandas as pd

COUNTS = ["rows", "trials", "readers"]
AVERAGED = "averaging over readers: a row is now a word, and a trial a passage"


class Remainder(NamedTuple):
    """What is left after a step."""

    step: str
    rows: int
    trials: int
    readers: int


@dataclass(frozen=True)
class Ledger:
    """Holds what is left after each step, and never a loss: so no loss can be counted twice."""

    remainders: tuple[Remainder, ...] = ()
    readers: Mapping[tuple[str, str], set[str]] = field(default_factory=dict)
    """Who read each passage, by condition and the corpus's passage id."""

    @classmethod
    def continuing(cls, changes: pd.DataFrame, readings: pd.DataFrame) -> Self:
        """Carry on from the table of a corpus's own account. `readings` are the rows that it kept."""
        steps = changes.iloc[:-1]
        left = steps[["step"]].join(steps[COUNTS].cumsum())
        readers: dict[tuple[str, str], set[str]] = {}
        if "reader" in readings:
            trials = readings[["condition", "passage", "reader"]].drop_duplicates()
            for condition, passage, reader in trials.itertuples(index=False):
                readers.setdefault((condition, passage), set()).add(reader)
        return cls(tuple(Remainder(*row) for row in left.itertuples(index=False)), readers)

    @classmethod
    def of_readings(cls, steps: Mapping[str, pd.DataFrame]) -> Self:
        """From the rows of the word table that each step leaves."""
        remainders = []
        for step, rows in steps.items():
            trials = rows.filter(["condition", "passage", "reader"]).drop_duplicates()
            readers = trials["reader"].nunique() if "reader" in trials else 0
            remainders.append(Remainder(step, len(rows), len(trials), readers))
        return replace(cls.continuing(pd.DataFrame(remainders), rows), remainders=tuple(remainders))

    def after(self, step: str, words: pd.DataFrame) -> Self:
        """With one more step, which leaves `words`: their `condition`, `passage` and the corpus's `item`."""
        passages = words[["condition", "passage", "item"]].drop_duplicates(["condition", "passage"])
        readers: set[str] = set()
        for condition, _, item in passages.itertuples(index=False):
            readers.update(self.readers.get((condition, item), ()))
        remainder = Remainder(step, len(words), len(passages), len(readers))
        return replace(self, remainders=(*self.remainders, remainder))

    def table(self) -> pd.DataFrame:
        """`step` and the `COUNTS`: first what was read, then each step's change, and last their sum."""
        left = pd.DataFrame(self.remainders)
        changes = left[["step"]].join(left[COUNTS] - left[COUNTS].shift(fill_value=0))
        changes = changes[changes[COUNTS].any(axis=1)]
        return pd.concat([changes, left.tail(1).assign(step="analysed")], ignore_index=True)

    def losses(self) -> str:
        """The steps that cost passages, as a sentence and a space, for the message of a refusal."""
        changes = self.table().iloc[1:-1]
        lost = changes[(changes["trials"] < 0) & (changes["step"] != AVERAGED)]
        listing = "; ".join(f"{row.step} ({-row.trials:,})" for row in lost.itertuples())
        return f"Left out: {listing}. " if listing else ""
