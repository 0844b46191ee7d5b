"""What the lexical predictor knows of a word: its form, its neighbours and its place in the sentence."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike, NDArray

from datamodules.corpora.language.frequency import zipf_frequencies
from datamodules.corpora.passages import ends_sentence

CHUNK_WORDS = 8192
"""Texts are taken in runs of about this many words, so that memory does not grow with the corpus."""
LONGEST_WORD = 20
LONGEST_SENTENCE = 64
NEIGHBOURS = (-1, 1, 2)

# The columns of `_describe_words`. A word sees only the first few of its neighbours'.
_SEEN_BY_NEIGHBOURS, _ENDS_SENTENCE = 4, -1
_EDGE_PUNCTUATION = re.compile(r"^\W+|\W+$")


def lexical_features(texts: Sequence[Sequence[str]]) -> NDArray[np.float32]:
    """[all words, features], the texts end to end. Values are bounded, and mostly within -2 to 2."""
    return np.concatenate(list(feature_chunks(texts)))


def feature_chunks(texts: Sequence[Sequence[str]]) -> Iterator[NDArray[np.float32]]:
    """The rows of `lexical_features`, a run of whole texts at a time."""
    rows = {word: row for row, word in enumerate(dict.fromkeys(chain.from_iterable(texts)))}
    vocabulary = _describe_words(list(rows))
    lengths = np.fromiter(map(len, texts), dtype=np.int64, count=len(texts))
    cuts = np.flatnonzero(np.diff(np.cumsum(lengths) // CHUNK_WORDS)) + 1
    for first, last in zip([0, *cuts], [*cuts, len(texts)], strict=True):
        codes = np.fromiter(map(rows.__getitem__, chain.from_iterable(texts[first:last])), dtype=np.int64)
        yield _add_context(vocabulary[codes], lengths[first:last])


def _describe_words(words: Sequence[str]) -> NDArray[np.float32]:
    """[words, columns]: what does not depend on context."""
    cores = [_EDGE_PUNCTUATION.sub("", word[: 4 * LONGEST_WORD]) for word in words]
    length = np.array([len(word) for word in words]).clip(1, LONGEST_WORD)
    letters = np.array([len(core) for core in cores]).clip(1, LONGEST_WORD)
    zipf = zipf_frequencies(cores)
    columns: list[ArrayLike] = [
        (np.log(length) - 1.5) / 0.5,
        (zipf - 5.5) / 1.5,
        [core[:1].isupper() for core in cores],
        [not word[-1:].isalnum() for word in words],
        (letters - 5) / 3,
        zipf == 0,
        [len(core) > 1 and core.isupper() for core in cores],
        [any(map(str.isdigit, core)) for core in cores],
        ["-" in core for core in cores],
        [not word[:1].isalnum() for word in words],
        [word.endswith(",") for word in words],
        [ends_sentence(word) for word in words],
    ]
    return np.column_stack(columns).astype(np.float32)


def _add_context(words: NDArray[np.float32], text_lengths: NDArray[np.int64]) -> NDArray[np.float32]:
    """[words, features] from [words, columns]. Nothing reaches across the end of a sentence or a text."""
    ends = words[:, _ENDS_SENTENCE] > 0
    ends[np.cumsum(text_lengths[text_lengths > 0]) - 1] = True
    stops = np.flatnonzero(ends) + 1
    sizes = np.diff(stops, prepend=0)
    size = np.repeat(sizes, sizes)
    before = np.arange(len(words)) - np.repeat(stops - sizes, sizes)
    after = size - 1 - before

    seen = words[:, :_SEEN_BY_NEIGHBOURS]
    neighbours = [
        np.roll(seen, -shift, axis=0) * ((before >= -shift) & (after >= shift))[:, None]
        for shift in NEIGHBOURS
    ]
    place = [
        before == 0,
        before == 1,
        after == 0,
        after == 1,
        np.log1p(before.clip(max=LONGEST_SENTENCE)) - 2,
        np.log1p(after.clip(max=LONGEST_SENTENCE)) - 2,
        4 * (before + 0.5) / size - 2,
        2 * (np.log(size.clip(2, LONGEST_SENTENCE)) - 3),
    ]
    return np.concatenate(
        [words[:, :_ENDS_SENTENCE], *neighbours, np.column_stack(place)],
        axis=1,
        dtype=np.float32,
    )
