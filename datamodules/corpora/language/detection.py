"""Telling whether text is in the language that a gaze predictor was trained on."""

from collections.abc import Sequence

from datamodules.corpora.language.english import commonness, why_not_english
from datamodules.corpora.passages import Passage

SAMPLE_TEXTS, SAMPLE_WORDS_EACH = 200, 25
LEAST_LEAD, LEAST_LEAD_PER_WORD = 10, 0.5
"""By how many powers of ten another language must make the words likelier: more than a few names do."""
UNLISTED_COMMONNESS = 2.0
"""Stands in for a language with no word list. English text has about 3.5 in English, other text under 1."""


def why_not_in(language: str, texts: Sequence[Sequence[str]]) -> str | None:
    """The reason, as a clause; None for that language with spaces between words, or too little to tell."""
    # Undivided text counts as one word, so a little spaced text beside it would outvote any amount.
    for text in map(" ".join, texts):
        if not text.isascii() and Passage("", text).lacks_spaces:
            return f"the text '{text[:20]}...' has no spaces between its words"
    return why_not_english(texts) if language == "en" else _why_another(language, texts)


def _why_another(language: str, texts: Sequence[Sequence[str]]) -> str | None:
    import wordfreq

    sample = texts[:: len(texts) // SAMPLE_TEXTS + 1]
    words = wordfreq.simple_tokenize(" ".join(word for text in sample for word in text[:SAMPLE_WORDS_EACH]))
    if not words:
        return None

    def mean(code: str) -> float:
        return float(commonness(words, code).mean())

    if language in (listed := wordfreq.available_languages("small")):
        own, (best, rival) = mean(language), max((mean(code), code) for code in listed)
    else:  # A listed relative would always seem likelier.
        own, best, rival = UNLISTED_COMMONNESS, mean("en"), "en"
    if best - own > max(LEAST_LEAD_PER_WORD, LEAST_LEAD / len(words)):
        return f"the text looks more like the language '{rival}' than '{language}'"
    return None
