"""Telling whether text is English, the only language whose gaze the predictors have seen."""

import random
from collections.abc import Sequence

import numpy as np

from configs.errors import InputError
from datamodules.corpora.frequency import zipf_frequencies

SAMPLE_TEXTS = 500
SAMPLE_WORDS = 5000
UNSPACED_LETTERS = 30
"""No English word is this long."""
COMMON_ZIPF = 4.0
"""Ten uses per million words."""
REMEDY = "Gaze is predicted for English only. Bring eye-tracking data instead: gaze=measured gaze.path=FILE."


def require_english(texts: Sequence[Sequence[str]], what: str) -> None:
    """Refuse texts that, taken together, are not English words between spaces. `what` names them."""
    words = _sample(texts)
    letters = np.array([sum(map(str.isalpha, word)) for word in words])
    latin = np.array([sum(letter.isalpha() and letter < "ɐ" for letter in word) for word in words])
    if letters[letters > UNSPACED_LETTERS].sum() > letters.sum() / 2:
        raise InputError(f"{what} has no spaces between its words. {REMEDY}")
    if latin.sum() < letters.sum() / 2:
        raise InputError(f"{what} is not English: most of its letters are of another script. {REMEDY}")
    common = zipf_frequencies(words) >= COMMON_ZIPF
    if len(words) >= 8 and common.mean() < 0.5:
        raise InputError(
            f"{what} is not English: only {common.mean():.0%} of its words are common in English. {REMEDY}"
        )


def _sample(texts: Sequence[Sequence[str]]) -> list[str]:
    """Words with a letter in them, drawn from all over the texts, and the same on every call."""
    draw = random.Random(0).sample
    words = [word for text in draw(texts, min(len(texts), SAMPLE_TEXTS)) for word in text]
    return [word for word in draw(words, min(len(words), SAMPLE_WORDS)) if any(map(str.isalpha, word))]
