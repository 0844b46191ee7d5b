"""Cutting passages into trials short enough to ask about, and splitting them without a leak."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from datamodules.corpora.eye_tracking import corpus_passages
from datamodules.corpora.passages import Passage, sentence_numbers
from datamodules.corpora.same_passage import passage_groups

VALIDATION_SHARE = 1 / 5


@dataclass(frozen=True)
class Trial:
    """Whole sentences from one passage of a corpus."""

    passage: Passage
    source: str
    """The id of the corpus's passage."""
    rows: NDArray[np.int64]
    """[words]: each word's row in the corpus's table."""
    sentences: NDArray[np.float64]
    """[words]: a number that the words of one sentence share."""


def cut_trials(averaged: pd.DataFrame, max_words: int, dropped: Counter[str]) -> list[Trial]:
    """Trials of at most `max_words`, named `PASSAGE/N`, from one condition's table of a row per word."""
    words = averaged["word"].to_numpy()
    sentences = averaged.get("sentence", pd.Series(np.nan, averaged.index)).to_numpy(float, copy=True)
    trials: dict[str, Trial] = {}
    start = 0
    for passage in corpus_passages(averaged):
        rows = start + np.arange(len(passage.spans))
        start += len(rows)
        if np.isnan(sentences[rows]).any():
            sentences[rows] = sentence_numbers(passage.words)
        empty = np.array([not word.strip() for word in passage.words])
        dropped["empty words dropped"] += int(empty.sum())
        for number, part in enumerate(_halves(rows[~empty], sentences, max_words), 1):
            cut = Passage.from_words(f"{passage.id}/{number}", words[part].tolist())
            if len(part) > max_words:
                dropped[f"sentences of over {max_words} words dropped"] += 1
            elif cut.text in trials:
                dropped["trials dropped as repeats of an earlier one's text"] += 1
            elif len(part):
                trials[cut.text] = Trial(cut, passage.id, part, sentences[part])
    return list(trials.values())


def _halves(
    rows: NDArray[np.int64], sentences: NDArray[np.float64], most: int
) -> Iterator[NDArray[np.int64]]:
    """Cut at the sentence end nearest the middle until each part fits, which leaves no stub at the end."""
    starts = np.flatnonzero(np.diff(sentences[rows])) + 1
    if len(rows) <= most or not len(starts):
        yield rows
        return
    for half in np.split(rows, [starts[np.abs(starts - len(rows) / 2).argmin()]]):
        yield from _halves(half, sentences, most)


def text_families(trials: Sequence[Trial]) -> list[set[str]]:
    """The ids of the corpus's passages, grouped where they count as the same passage."""
    texts: dict[str, list[str]] = defaultdict(list)
    for trial in trials:
        texts[trial.source].append(trial.passage.text)
    groups = passage_groups([Passage(source, " ".join(parts)) for source, parts in texts.items()])
    families: dict[int, set[str]] = defaultdict(set)
    for source, group in zip(texts, groups.tolist(), strict=True):
        families[group].add(source)
    return list(families.values())


def validation_sources(trials: Sequence[Trial], questions: Counter[str], seed: int) -> set[str]:
    """The corpus passages to hold out: whole families, with about a fifth of `questions` (counts by source).

    Both sides get questions whenever two families have any.
    """
    families = [family for family in text_families(trials) if any(questions[source] for source in family)]
    if len(families) < 2:
        return set()
    shuffled = [families[index] for index in np.random.default_rng(seed).permutation(len(families))]
    sizes = [sum(questions[source] for source in family) for family in shuffled]
    wanted = VALIDATION_SHARE * sum(sizes)
    held_out: set[str] = set()
    for family, size in zip(shuffled, sizes, strict=True):
        if size < 2 * wanted:  # Taking it brings the count nearer to a fifth.
            held_out |= family
            wanted -= size
    return held_out or shuffled[int(np.argmin(sizes))]
