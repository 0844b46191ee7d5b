"""Telling whether text is English, the only language whose gaze the built-in predictor has seen."""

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
PASSAGE_LEAD = 1.2
"""For each word of a single passage: more than a list of foreign titles does."""
ENOUGH_WORDS = 20
"""Fewer English words may all be rare by chance."""
LEAST_COMMONEST = 0.25
"""The hundred commonest words make up about 0.4 of English prose."""
STRAY_SHARE = 0.001
"""A large English corpus has the odd list of names or foreign quotation."""

_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_LATIN = re.compile("[a-z]")


def why_not_english(texts: Sequence[Sequence[str]]) -> str | None:
    """The reason, as a clause; None for English, and for text too short to tell."""
    return _judge(texts) or _why_not_throughout(texts)


def _why_not_throughout(texts: Sequence[Sequence[str]]) -> str | None:
    """Finds foreign passages among English ones. Only those with few of the commonest words are judged."""
    import wordfreq

    commonest, found = set(wordfreq.top_n_list("en", 100, "small")), []
    for text in texts:
        start = text[: 5 * ENOUGH_WORDS]
        plain = sum(word.lower() in commonest for word in start)
        if (
            len(start) >= ENOUGH_WORDS
            and plain < LEAST_COMMONEST * len(start)
            and (why := _judge([text], PASSAGE_LEAD))
        ):
            found.append(f"in the passage '{' '.join(text)[:30]}...', {why}")
        if len(found) > STRAY_SHARE * len(texts):
            return found[0]
    return None


def _judge(texts: Sequence[Sequence[str]], lead_per_word: float = 0) -> str | None:
    if not (words := _sample(texts)):
        return None
    if np.median([len(word) for word in words]) >= UNSPACED_LETTERS:
        return "the text has no spaces"
    if np.mean([_LATIN.search(word) is None for word in words]) > 0.5:
        return "the text is not in the Latin alphabet"
    english = commonness(words, "en")
    known = np.mean(english > 0)
    if known > 0.9 and len(words) >= ENOUGH_WORDS:  # The usual case, which needs no other word list.
        return None
    if known < 0.4 and len(words) >= ENOUGH_WORDS:
        return f"only {known:.0%} of the text's words are common in English"
    lead, rival = max((np.sum(commonness(words, code) - english), name) for code, name in RIVALS.items())
    clear = lead > max(RIVAL_LEAD, lead_per_word * len(words))
    return f"the text looks more like {rival} than English" if clear else None


def _sample(texts: Sequence[Sequence[str]]) -> list[str]:
    """Words in lower case without punctuation, drawn from all over the texts, the same on every call."""
    draw = random.Random(0).sample
    words = [word for text in draw(texts, min(len(texts), SAMPLE_TEXTS)) for word in text]
    found = (_WORD.search(word.replace("’", "'")) for word in draw(words, min(len(words), SAMPLE_WORDS)))
    return [match[0].casefold() for match in found if match]


def commonness(words: Sequence[str], language: str) -> NDArray[np.float64]:
    """[words]: log10 of the uses per ten million words; 0 for a word used less than once per million."""
    import wordfreq

    frequencies = wordfreq.get_frequency_dict(language, "small")
    return np.log10([frequencies.get(word, 1e-7) for word in words]) + 7
