"""Zou & Ding's six question types, and a rule-based tagger for data that names none."""

import re
from collections.abc import Sequence

from datamodules.corpora.questions import Question

LOCAL = ("Cause", "Fact", "Inference")
"""Answered from a sentence or two."""
GLOBAL = ("Theme", "Title", "Purpose")
"""Answered from the passage as a whole."""

_TEXT = r"(?:passage|text|article|story|paragraph|letter|advertisement|ad|report|news|poem|notice|speech)"
_WRITER = r"(?:author|writer)"
_MAINLY = r"(?:mainly|mostly|chiefly|primarily)"
_RULES = {
    "Title": rf"\b(?:best|good|proper|suitable|appropriate|possible) (?:title|headline|heading)\b"
    rf"|\b(?:title|headline) (?:of|for) (?:the|this) {_TEXT}\b|\bbe (?:en)?titled\b",
    "Purpose": rf"\b(?:purpose|aim|intention) (?:\w+ ){{0,2}}(?:the|this) (?:{_TEXT}|{_WRITER})\b"
    rf"|\b{_WRITER}['’]s (?:\w+ )?(?:purpose|aim|intention)\b|\bwriting purpose\b"
    rf"|\b{_WRITER} (?:\w+ )?(?:write|writes|wrote) (?:the|this) {_TEXT}\b"
    rf"|\b{_TEXT} (?:is |was )?(?:\w+ly )?(?:written|intended|meant|aims|intends) (?:\w+ly |in order )?to\b",
    "Theme": r"\b(?:main|general|central|key) (?:idea|topic|subject|point|message)\b|\bbest summar"
    rf"|\btheme of (?:the|this) {_TEXT}\b"
    rf"|\b{_TEXT} (?:is )?{_MAINLY} (?:about|talk|tell|discuss|deal|focus|concern|describ)"
    rf"|\bmainly (?:discussed|talked about)\b|\b{_TEXT} (?:is |talks? |tells (?:us )?)?about\W*$",
    "Inference": r"\b(?:infer\w*|impl(?:y|ies|ied)|conclu(?:de|ded|sion)|suggest(?:s|ed)? that)\b"
    r"|\b(?:we (?:can )?learn|be learn(?:ed|t)|(?:probably|likely) agree)\b",
    "Cause": r"\b(?:why|because|reasons?|cause[sd]?|due to|result(?:s|ed)? from)\b",
}
_PATTERNS = {name: re.compile(rule) for name, rule in _RULES.items()}


def tag_question(text: str) -> str:
    """The type of an English question by the first rule that fits its wording; Fact where none does."""
    wording = " ".join(text.lower().split())
    if not wording:
        return ""
    return next((name for name, pattern in _PATTERNS.items() if pattern.search(wording)), "Fact")


def question_types(questions: Sequence[Question]) -> tuple[list[str], str]:
    """Each question's type, and where the types came from, in words that follow "from"."""
    types = [question.type or tag_question(question.text) for question in questions]
    sources = {
        "the data": any(question.type for question in questions),
        "the rule-based tagger": any(name and not q.type for name, q in zip(types, questions, strict=True)),
    }
    return types, " and ".join(source for source, used in sources.items() if used) or "the data"
