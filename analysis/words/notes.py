"""Telling the user what was left out."""

from collections import Counter

from configs.errors import InputError
from datamodules.corpora.same_passage import SHARED_WORDS


def counted(counts: Counter[str], place: str = "") -> list[str]:
    """One note, or none if all counts are 0. A count follows its phrase, which is then right for 1 too.

    >>> counted(Counter({"empty words dropped": 1, "ids mended": 0}), "Corpus")
    ['Corpus: empty words dropped (1).']
    """
    listing = "; ".join(f"{phrase} ({count:,})" for phrase, count in sorted(counts.items()) if count)
    if not listing:
        return []
    return [f"{place}: {listing}." if place else f"{listing[0].upper()}{listing[1:]}."]


def too_few(texts: int, folds: int, why: str = "") -> InputError:
    remedy = f"Set folds={texts}, or add passages" if texts > 1 else "Check the files, or add passages"
    return InputError(
        f"{folds} folds need {folds} different texts, but only {texts} can be used. {why}{remedy}. "
        f"Passages that share a run of {SHARED_WORDS} words count as one text."
    )
