"""Telling the user what was read, and what was left out."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from analysis.pages.wording import count, listed
from configs.errors import InputError
from datamodules.corpora.same_passage import SHARED_WORDS


def counted(counts: Counter[str], place: str = "") -> list[str]:
    """One note, or none if all counts are 0. A count follows its phrase, which is then right for 1 too.

    >>> counted(Counter({"empty words dropped": 1, "ids mended": 0}), "Corpus")
    ['Corpus: empty words dropped (1).']
    """
    listing = "; ".join(f"{phrase} ({amount:,})" for phrase, amount in sorted(counts.items()) if amount)
    if not listing:
        return []
    return [f"{place}: {listing}." if place else f"{listing[0].upper()}{listing[1:]}."]


def corpus_name(paths: Sequence[str]) -> str:
    """What a page calls a corpus. A file's own name is often just gaze.csv, so its folder's goes with it.

    >>> corpus_name(["/data/geco/gaze.csv"]), corpus_name(["a.csv", "b.csv", "c.csv"])
    ('geco/gaze.csv', 'a.csv and 2 other files')
    """
    if len(paths) > 2:
        return f"{Path(paths[0]).name} and {count(len(paths) - 1, 'other file')}"
    return listed(Path(*Path(path).parts[-2:]).as_posix() for path in paths)


def too_few(texts: int, folds: int, why: str = "") -> InputError:
    remedy = f"Set folds={texts}, or add passages" if texts > 1 else "Check the files, or add passages"
    return InputError(
        f"{folds} folds need {folds} different texts, but only {texts} can be used. {why}{remedy}. "
        f"Passages that share a run of {SHARED_WORDS} words count as one text."
    )
