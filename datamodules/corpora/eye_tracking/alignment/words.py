"""The join of a corpus's words to the words of a text, by what they say and not by their number."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from rapidfuzz.distance import Indel, Levenshtein

from configs.errors import InputError
from datamodules.corpora.eye_tracking.word_table import BOX, UNKNOWN_WORD, present

MIN_CORPUS_SHARE = 0.8
"""With fewer of the corpus's words found in the text, it is another passage."""
MIN_PASSAGE_SHARE = 0.5
"""Lower, since a recording may stop before the text does."""
MAX_GAP = 40
"""A longer run of differing words is left unjoined."""
_GROUPS = ((1, 1), *((n, 1) for n in range(2, 6)), *((1, n) for n in range(2, 6)))

Link = tuple[int, int]


@dataclass(frozen=True)
class WordJoin:
    """Links from corpus words to passage words, ordered by both. Each array is [links]."""

    corpus: NDArray[np.int64]
    passage: NDArray[np.int64]
    share: NDArray[np.float64]
    """The part of the corpus word that is in the passage word: 1, unless words were run together."""
    same: int
    """How many corpus words joined the same word, ignoring case and punctuation."""
    repairs: Counter[str]


@lru_cache(maxsize=1 << 18)
def word_key(word: str) -> str:
    """A word without its case and punctuation."""
    if word == UNKNOWN_WORD:
        return word
    folded = unicodedata.normalize("NFKC", word).casefold()
    return "".join(letter for letter in folded if unicodedata.category(letter)[0] in "LNM")


def join_words(corpus_words: Sequence[str], passage_words: Sequence[str]) -> WordJoin:
    """Link each passage word to its corpus words, through misspellings and splits; refuse another passage."""
    ours, theirs = list(map(word_key, corpus_words)), list(map(word_key, passage_words))
    blocks = Levenshtein.opcodes(ours, theirs).as_matching_blocks()
    links = [(block.a + k, block.b + k) for block in blocks for k in range(block.size)]
    known = len(ours) - ours.count(UNKNOWN_WORD)
    if len(links) >= known / 4 - 2:  # Repairs cost more, and could not save a passage that is so different.
        for (i, k), (j, m) in pairwise([(-1, -1), *links, (len(ours), len(theirs))]):
            if 1 < j - i <= MAX_GAP and 1 < m - k <= MAX_GAP:
                links += [(i + 1 + a, k + 1 + b) for a, b in _mend(ours[i + 1 : j], theirs[k + 1 : m])]
    links = sorted([*links, *_stray_punctuation(dict(links), corpus_words, passage_words)])
    parts, pieces = Counter(b for _, b in links), Counter(a for a, _ in links)
    found = sum(ours[a] != UNKNOWN_WORD for a in pieces)
    enough = min(MIN_CORPUS_SHARE * known, max(known - 1, 2))
    if not found or found < enough or len(parts) < MIN_PASSAGE_SHARE * len(theirs):
        raise InputError(_first_difference(corpus_words, passage_words))
    repairs = Counter(
        {
            "words joined despite their spelling": sum(
                parts[b] == pieces[a] == 1 and ours[a] not in (theirs[b], UNKNOWN_WORD) for a, b in links
            ),
            "split words put together": sum(count > 1 for count in parts.values()),
            "run-together words shared out": sum(count > 1 for count in pieces.values()),
            "recorded words that the text lacks, dropped": len(ours) - len(pieces),
            "words of the text left without gaze": len(theirs) - len(parts),
        }
    )
    corpus, passage = np.array(links, dtype=np.int64).T
    letters = np.array([len(theirs[b]) or 1 for b in passage], dtype=np.float64)
    same = sum(ours[a] == theirs[b] for a, b in links)
    return WordJoin(corpus, passage, letters / np.bincount(corpus, letters)[corpus], same, +repairs)


def carry(
    table: pd.DataFrame, rows: NDArray[np.int64], targets: NDArray[np.int64], shares: NDArray[np.float64]
) -> pd.DataFrame:
    """Move rows along links, given as [links] arrays. The result is indexed by target.

    Times and counts add up, so their total is kept. A first fixation or a rating does not: the largest stays.
    """
    linked = table.iloc[rows].set_axis(targets)
    result = linked[~linked.index.duplicated()].copy()
    for name in present(table, "trt", "gd", "gpt", "nfix"):
        result[name] = (linked[name] * shares).groupby(level=0).sum(skipna=False)
    for name in present(table, "ffd", "fixprop", "relevance", "critical"):
        result[name] = linked[name].groupby(level=0).max()
    if all(side in table for side in BOX):
        # Widths add up too: one box around the halves of a word broken over two lines would span the page.
        widths = (linked["right"] - linked["left"]) * shares
        before = widths.groupby(rows).cumsum().to_numpy() - widths.to_numpy()
        result["left"] += before[~linked.index.duplicated()]
        result["right"] = result["left"] + widths.groupby(level=0).sum(skipna=False)
    return result


def _mend(ours: list[str], theirs: list[str]) -> list[Link]:
    """The best links within a run of differing words, by dynamic programming over one-to-many groups."""
    best: dict[Link, tuple[float, list[Link]]] = {}
    for i in range(len(ours) + 1):
        for k in range(len(theirs) + 1):
            options = [best[before] for before in ((i - 1, k), (i, k - 1)) if before in best] or [(0.0, [])]
            for n, m in _GROUPS:
                gain = _letters_in_common(ours[i - n : i], theirs[k - m : k]) if n <= i and m <= k else 0
                if gain:
                    score, links = best[i - n, k - m]
                    group = [(a, b) for a in range(i - n, i) for b in range(k - m, k)]
                    options.append((score + gain, links + group))
            best[i, k] = max(options, key=lambda option: option[0])
    return best[len(ours), len(theirs)][1]


def _letters_in_common(ours: list[str], theirs: list[str]) -> float:
    """Roughly; and 0 where these cannot be the same words."""
    single = len(ours) == len(theirs) == 1
    if UNKNOWN_WORD in ours or (single and not ours[0]):
        return 0.1 * single
    a, b = "".join(ours), "".join(theirs)
    if Indel.normalized_similarity(a, b) < (0.5 if single else 0.85):
        return 0.0
    return max(Indel.similarity(a, b) - Indel.distance(a, b) / 2 - 0.01 * len(ours + theirs), 0.2)


def _stray_punctuation(linked: dict[int, int], ours: Sequence[str], theirs: Sequence[str]) -> Iterator[Link]:
    """Punctuation with an interest area of its own belongs to the word that carries it in the text."""
    for a, mark in enumerate(ours):
        if a not in linked and mark and not word_key(mark):
            if a - 1 in linked and theirs[linked[a - 1]].endswith(mark):
                yield a, linked[a - 1]
            elif a + 1 in linked and theirs[linked[a + 1]].startswith(mark):
                yield a, linked[a + 1]


def _first_difference(ours: Sequence[str], theirs: Sequence[str]) -> str:
    pairs = enumerate(zip(ours, theirs, strict=False))
    differing = (i for i, (a, b) in pairs if a != UNKNOWN_WORD and word_key(a) != word_key(b))
    i = next(differing, min(len(ours), len(theirs)))
    recorded, written = (repr(words[i][:40]) if i < len(words) else "missing" for words in (ours, theirs))
    return f"not the same passage: word {i + 1} is {recorded} in the recording but {written} in the text"
