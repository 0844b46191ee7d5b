"""Telling whether text is English, the only language whose gaze the predictors have seen."""

import random
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SAMPLE_TEXTS = 500
SAMPLE_WORDS = 5000
UNSPACED_LETTERS = 30
"""English words are shorter than this."""
RIVALS = {
    "da": "Danish",
    "de": "German",
    "es": "Spanish",
    "fr": "French",
    "it": "Italian",
    "nb": "Norwegian",
    "nl": "Dutch",
    "pt": "Portuguese",
    "sv": "Swedish",
}
"""These share so many short words with English that the share of known words cannot tell them from it."""
RIVAL_LEAD = 10
"""By how many powers of ten a rival must make the words likelier: more than a foreign name or two do."""
ENOUGH_WORDS = 20
"""Fewer English words may all be rare by chance."""

_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_LATIN = re.compile("[a-z]")


def why_not_english(texts: Sequence[Sequence[str]]) -> str | None:
    """The reason, as a clause; None for English, and for text too short to tell."""
    if not (words := _sample(texts)):
        return None
    if np.median([len(word) for word in words]) >= UNSPACED_LETTERS:
        return "the text has no spaces"
    if np.mean([_LATIN.search(word) is None for word in words]) > 0.5:
        return "the text is not in the Latin alphabet"
    english = _commonness(words, "en")
    known = np.mean(english > 0)
    if known > 0.9 and len(words) >= ENOUGH_WORDS:  # The usual case, which needs no other word list.
        return None
    if known < 0.4 and len(words) >= ENOUGH_WORDS:
        return f"only {known:.0%} of the text's words are common in English"
    lead, rival = max((np.sum(_commonness(words, code) - english), name) for code, name in RIVALS.items())
    return f"the text looks more like {rival} than English" if lead > RIVAL_LEAD else None


def _sample(texts: Sequence[Sequence[str]]) -> list[str]:
    """Words in lower case without punctuation, drawn from all over the texts, the same on every call."""
    draw = random.Random(0).sample
    words = [word for text in draw(texts, min(len(texts), SAMPLE_TEXTS)) for word in text]
    found = (_WORD.search(word.replace("’", "'")) for word in draw(words, min(len(words), SAMPLE_WORDS)))
    return [match[0].casefold() for match in found if match]


def _commonness(words: Sequence[str], language: str) -> NDArray[np.float64]:
    """[words]: log10 of the uses per ten million words; 0 for a word used less than once per million."""
    import wordfreq

    frequencies = wordfreq.get_frequency_dict(language, "small")
    return np.log10([frequencies.get(word, 1e-7) for word in words]) + 7
