"""Telling that a recording's passage or question is one of a data set's, though they differ slightly."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from rapidfuzz.distance import Indel

from datamodules.corpora.eye_tracking.alignment.words import word_key
from datamodules.corpora.eye_tracking.word_table import UNKNOWN_WORD
from datamodules.corpora.passages import Passage

SAME_TEXT = 0.9
"""The similarity from which two passages are taken to be one."""
_PROBES = 12
_COMMON = 20
"""What more texts than this share says little about which one is meant."""

Keys = tuple[str, ...]


def find_texts(recordings: Sequence[Sequence[str]], passages: Sequence[Passage]) -> list[str | None]:
    """The text most like each recording's words, if any is close.

    A few word triples of each passage pick the recordings worth comparing with it.
    """
    keys = [tuple(map(word_key, words)) for words in recordings]
    distinct = list(dict.fromkeys(keys))
    index: dict[Keys, list[int]] = defaultdict(list)
    for number, own in enumerate(distinct):
        for triple in {own[i : i + 3] for i in range(max(len(own) - 2, 1))}:
            index[triple].append(number)
    best: dict[int, tuple[float, str]] = {}
    for passage in passages if recordings else ():
        words = passage.words
        starts = range(0, max(len(words) - 2, 1), len(words) // _PROBES + 1)
        triples = [tuple(map(word_key, words[i : i + 3])) for i in starts]
        hits = [index[triple] for triple in triples if triple in index]
        theirs = list(map(word_key, words)) if hits else []
        for number in shortlist(hits):
            own = distinct[number]
            differing = Indel.distance(own, theirs) - 2 * own.count(UNKNOWN_WORD)
            similarity = 1 - differing / (len(own) + len(theirs))
            if similarity >= SAME_TEXT and similarity > best.get(number, (0.0, ""))[0]:
                best[number] = similarity, passage.text
    texts = {distinct[number]: text for number, (_, text) in best.items()}
    return list(map(texts.get, keys))


def shortlist(hits: Sequence[Sequence[int]]) -> set[int]:
    """The texts on the shorter of an index's lists. Trying all would take time by the square of the texts."""
    longest = max(_COMMON, sorted(map(len, hits))[(len(hits) - 1) // 4]) if hits else 0
    return {number for hit in hits if len(hit) <= longest for number in hit}


def same_wordings(question: str, others: Sequence[str]) -> set[str]:
    """Those of `others` closest to the question, if only spelling differs: one word can change a question."""
    letters = _letters(question)
    same = {other for other in others if _letters(other) == letters}
    if same:
        return same
    scores = {
        other: Indel.normalized_similarity(letters, _letters(other))
        for other in others
        if _only_slips(_keys(question), _keys(other))
    }
    closest = max(scores.values(), default=0)
    return {other for other, score in scores.items() if score == closest}


def _keys(text: str) -> Keys:
    return tuple(filter(None, map(word_key, text.split())))


@lru_cache(maxsize=1 << 16)
def _letters(text: str) -> str:
    return "".join(_keys(text))


def _only_slips(ours: Keys, theirs: Keys) -> bool:
    return len(ours) == len(theirs) and all(
        x == y
        or ((x + y).isalpha() and Indel.distance(x, y) <= 2 and Indel.normalized_similarity(x, y) > 0.8)
        for x, y in zip(ours, theirs, strict=True)
    )
