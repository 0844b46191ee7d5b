"""Controls: the same gaze values on other words of the passage."""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from configs.schema.train import Control
from datamodules.corpora.language.frequency import zipf_frequencies
from datamodules.corpora.passages import Passage

Values = NDArray[np.float32]


def rearrange(
    gaze: Sequence[Values], passages: Sequence[Passage], control: Control, seed: int, language: str
) -> list[Values]:
    """A passage is rearranged in the same way for every question on it, in any split."""
    if control == Control.none or not passages:
        return list(gaze)
    if control == Control.shuffled:
        return [values[_order(passage, seed)] for values, passage in zip(gaze, passages, strict=True)]
    words = [word for passage in passages for word in passage.words]
    if control == Control.frequency:
        claims = -zipf_frequencies(words, language)
    else:
        claims = np.array([len(word) for word in words], float)
    own_claims = np.split(claims, np.cumsum([len(values) for values in gaze])[:-1])
    return list(map(by_claim, gaze, passages, own_claims, strict=True))


def by_claim(values: Values, passage: Passage, claims: NDArray) -> Values:
    """The largest value goes to the word with the largest claim, and so on. Ties fall at random."""
    return np.sort(values)[np.lexsort((_order(passage, 0), claims)).argsort()]


def _order(passage: Passage, seed: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, zlib.crc32(passage.text.encode())]).permutation(len(passage.words))
