"""Passages: text with the character span of each word."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

import numpy as np
from numpy.typing import NDArray

Span = tuple[int, int]
"""Characters from start up to, but not including, end."""

_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])
_SENTENCE_END = re.compile(r"[.!?…。！？][\"'”’)\]»]*$")
_ABBREVIATION = re.compile(r"[\"'“‘(]*(?:(?:[A-Za-z]\.)+|(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|vs)\.)")
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{12,}"
)
"""A run of Thai, Lao, Burmese, Khmer, Japanese or Chinese that is too long to be one word."""


@dataclass(frozen=True, slots=True)
class Passage:
    """A text whose words are those of `str.split`, unless a corpus has fixed others."""

    id: str
    text: str
    fixed_spans: tuple[Span, ...] | None = None

    @classmethod
    def from_words(cls, id: str, words: Sequence[str]) -> Self:
        """Keep a corpus's own words, even those that are empty or hold a space."""
        starts = accumulate((len(word) + 1 for word in words), initial=0)
        spans = tuple((start, start + len(word)) for start, word in zip(starts, words, strict=False))
        return cls(id, " ".join(words), spans)

    @property
    def words(self) -> list[str]:
        if self.fixed_spans is None:
            return self.text.split()
        return [self.text[start:end] for start, end in self.fixed_spans]

    @property
    def spans(self) -> NDArray[np.int64]:
        """[words, 2]: where each word starts and ends."""
        if self.fixed_spans is None:
            return word_spans(self.text)
        return np.array(self.fixed_spans, dtype=np.int64).reshape(-1, 2)

    @property
    def lacks_spaces(self) -> bool:
        """Whether it is largely in a script that leaves its words undivided."""
        return 3 * sum(map(len, _UNSPACED.findall(self.text))) > len(self.text)

    def paragraph_numbers(self) -> NDArray[np.int64]:
        """[words]: the paragraph of each word, from 0. A line break starts a paragraph."""
        breaks = [match.start() for match in re.finditer("\n", self.text)]
        return np.unique(np.searchsorted(breaks, self.spans[:, 0]), return_inverse=True)[1]

    def words_within(self, spans: Sequence[Span]) -> NDArray[np.bool_]:
        """[words]: whether each word overlaps any of the character spans."""
        words, (starts, ends) = self.spans, np.sort(np.array(spans, dtype=np.int64).reshape(-1, 2).T)
        # More spans have begun before the word's end than have ended by its start.
        return np.searchsorted(starts, words[:, 1]) > np.searchsorted(ends, words[:, 0], side="right")


def word_spans(text: str) -> NDArray[np.int64]:
    """[words, 2]: the character spans of `text.split()`."""
    codes = np.frombuffer(f" {text} ".encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    return np.flatnonzero(np.diff(_IS_SPACE.take(codes, mode="clip"))).reshape(-1, 2)


def ends_sentence(word: str) -> bool:
    """Whether a word carries closing punctuation and is neither an initial nor a title such as "Mr."."""
    return _SENTENCE_END.search(word) is not None and _ABBREVIATION.fullmatch(word) is None


def sentence_numbers(words: Sequence[str]) -> NDArray[np.int64]:
    """[words]: the sentence of each word, from 0."""
    ends = np.array([ends_sentence(word) for word in words], dtype=np.int64)
    return np.cumsum(ends) - ends
