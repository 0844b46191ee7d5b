"""Telling whether text is in the language that a gaze predictor or a frequency list is made for."""

from collections.abc import Sequence

from datamodules.corpora.passages import Passage

SAMPLE_TEXTS, SAMPLE_WORDS = 1000, 60
LEAST_LEAD, LEAST_LEAD_PER_BYTE = 25, 0.6
"""By how much another language must outscore the expected one: more than a foreign name or title does."""
ENOUGH_WORDS = 20
"""A passage of so many words is judged on its own too."""
STRAY_SHARE = 0.001
"""A large corpus has the odd foreign quotation."""
UNSPACED_LETTERS = 30
_LANGID_CODES = {"nb": "no", "fil": "tl", "sh": "hr"}
"""Where py3langid names a language otherwise than wordfreq."""


def why_not_in(language: str, texts: Sequence[Sequence[str]]) -> str | None:
    """The reason, as a clause; None for that language with spaces between words, or too little to tell."""
    # Undivided text counts as one word, so a little spaced text beside it would outvote any amount.
    for text in map(" ".join, texts):
        if not text.isascii() and Passage("", text).lacks_spaces:
            return f"the text '{text[:20]}...' has no spaces between its words"
    sample = [words[:SAMPLE_WORDS] for words in texts[:: len(texts) // SAMPLE_TEXTS + 1]]
    openings = [word for words in sample for word in words[:ENOUGH_WORDS]]
    if 2 * sum(len(word) >= UNSPACED_LETTERS for word in openings) > len(openings):
        return "the text has no spaces between its words"
    rival = _rival(openings, language)
    if rival:
        return f"the text looks more like the language '{rival}' than '{language}'"
    foreign = [words for words in sample if len(words) >= ENOUGH_WORDS and _rival(words, language)]
    if len(foreign) > STRAY_SHARE * len(sample):
        opening, rival = " ".join(foreign[0])[:30], _rival(foreign[0], language)
        return f"the passage '{opening}...' looks more like the language '{rival}' than '{language}'"
    return None


def _rival(words: Sequence[str], language: str) -> str | None:
    """The language that the words are clearly in, if that is another."""
    import py3langid

    text = " ".join(word[:UNSPACED_LETTERS] for word in words)
    scores = dict(py3langid.rank(text))
    del scores["zxx"]  # No language: numbers or markup.
    best = max(scores, key=scores.__getitem__)
    own = scores.get(_LANGID_CODES.get(language, language))
    if own is None:  # A relative would always seem likelier, so only English is ruled out.
        return best if best == "en" and len(words) >= ENOUGH_WORDS else None
    least = max(LEAST_LEAD, LEAST_LEAD_PER_BYTE * min(len(text.encode()), 400))
    return best if scores[best] - own > least else None
