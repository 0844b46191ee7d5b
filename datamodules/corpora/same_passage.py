"""When two passages count as the same, so that a split, a fold or an interval must keep them together.

They do if their texts are equal, if they share a run of 12 words, or if their ids name one of OneStop's
paragraphs at two reading levels. Corpora repeat a text under several ids: for each question, at each level,
or with other slips of OCR.
"""

import hashlib
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from datamodules.corpora.passages import Passage

SHARED_WORDS = 12
_READING_LEVEL = re.compile(r"(?P<paragraph>.+_\d+)_(?:Adv|Int|Ele)(?:_\d+|#\w+)?")


def passage_key(passage: Passage) -> int:
    """What a run stores in place of the text: the first 8 bytes of its SHA-256, as an unsigned number."""
    return int.from_bytes(hashlib.sha256(passage.text.encode()).digest()[:8], "little")


def passage_groups(passages: Sequence[Passage]) -> NDArray[np.int64]:
    """[passages]: a number that the same passages share, counted from 0 in order of first appearance.

    >>> passage_groups([Passage("a", "Rain fell."), Passage("b", "It snowed."), Passage("c", "rain fell")])
    array([0, 1, 0])
    """
    numbers, distinct = pd.factorize(np.array(passages, dtype=object))
    return _groups([passage.id for passage in distinct], map(_word_runs, distinct))[numbers]


def stored_passage_groups(question_ids: Sequence[str], keys: Iterable[int]) -> NDArray[np.int64]:
    """[questions]: `passage_groups` for a run's scores, which hold each `passage_key` but no text."""
    return _groups(question_ids, ([key] for key in keys))


def _groups(ids: Sequence[str], marks: Iterable[Iterable[Hashable]]) -> NDArray[np.int64]:
    """Join the passages that have a mark in common, or a paragraph in their ids."""
    groups = DisjointSet(range(len(ids)))
    first_with: dict[Hashable, int] = {}
    for number, (id, own) in enumerate(zip(ids, marks, strict=True)):
        level = _READING_LEVEL.fullmatch(id)
        paragraph = [level["paragraph"]] if level else []
        for earlier in {first_with.setdefault(mark, number) for mark in [*own, *paragraph]}:
            groups.merge(earlier, number)
    return pd.factorize(np.array([groups[number] for number in range(len(ids))]))[0]


def _word_runs(passage: Passage) -> Iterator[int]:
    """The hash of each run of words, and of all the letters, however they were divided into words."""
    words = re.findall(r"\w+", passage.text.casefold())
    yield hash("".join(words))
    for start in range(len(words) - SHARED_WORDS + 1):
        yield hash(tuple(words[start : start + SHARED_WORDS]))
