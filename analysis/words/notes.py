"""Telling the user what was left out."""

from collections import Counter

from configs.errors import InputError
from datamodules.corpora.same_passage import SHARED_WORDS

NO_CONDITION = "all"


def counted(counts: Counter[str], place: str = "") -> list[str]:
    """One note from phrases that read after their count."""
    listing = "; ".join(f"{count:,} {phrase}" for phrase, count in counts.items() if count)
    return [f"{place + ': ' if place not in ('', NO_CONDITION) else ''}{listing}."] if listing else []


def too_few(texts: int, folds: int, why: str = "") -> InputError:
    remedy = f"Set folds={texts}, or add passages" if texts > 1 else "Check the files, or add passages"
    return InputError(
        f"{folds} folds need {folds} different texts, but only {texts} can be used. {why}{remedy}. "
        f"Passages that share a run of {SHARED_WORDS} words count as one text."
    )
