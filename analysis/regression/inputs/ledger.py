"""The corpus's account, carried on from its averaged words to those that are analysed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from datamodules.corpora.eye_tracking.account import COUNTS, Account, Remainder

AVERAGED = "averaging over readers: a row is now a word, and a trial a passage"


@dataclass(frozen=True)
class Ledger:
    remainders: tuple[Remainder, ...] = ()
    readers: Mapping[tuple[str, str], set[str]] = field(default_factory=dict)
    """Who read each passage, by condition and the corpus's passage id. Averaged words no longer tell."""

    @classmethod
    def continuing(cls, account: Account, readings: pd.DataFrame) -> Self:
        """`readings` are the rows that the corpus's account kept."""
        readers: dict[tuple[str, str], set[str]] = {}
        if "reader" in readings:
            trials = readings[["condition", "passage", "reader"]].drop_duplicates()
            for condition, passage, reader in trials.itertuples(index=False):
                readers.setdefault((condition, passage), set()).add(reader)
        return cls(account.remainders, readers)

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
        table = Account(self.remainders).table().replace({"step": {"kept": "analysed"}})
        return table[table[COUNTS].any(axis=1)].reset_index(drop=True)

    def losses(self) -> str:
        """The steps that cost passages, as a sentence and a space, for the message of a refusal."""
        changes = self.table()
        lost = changes[(changes["trials"] < 0) & (changes["step"] != AVERAGED)]
        listing = "; ".join(f"{row.step} ({-row.trials:,})" for row in lost.itertuples())
        return f"Left out: {listing}. " if listing else ""
