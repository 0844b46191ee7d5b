"""Finding an answer's text in its passage."""

import re
from collections import Counter
from collections.abc import Iterable

from configs.errors import InputError
from datamodules.corpora.passages import Span
from datamodules.corpora.questions import Answer


def occurrences(text: str, passage: str, *, match_case: bool = True) -> list[Span]:
    """Where `text` stands in the passage, however it is spaced: as whole words if it ever does."""
    pattern = r"\s+".join(map(re.escape, text.split()))
    flags = re.NOFLAG if match_case else re.IGNORECASE
    matches = list(re.finditer(rf"(?<!\w){pattern}(?!\w)", passage, flags))
    return [match.span() for match in matches or re.finditer(pattern, passage, flags)]


def place_answers(
    golds: Iterable[tuple[str, int | None]], passage: str, repairs: Counter[str]
) -> tuple[Answer, ...]:
    """A question's gold answers, from their texts and offsets. One with a place in the passage is enough.

    The others come last, with an empty span: a prediction is still scored against their text.
    """
    placed, unplaced, faults = [], [], []
    for text, start in golds:
        try:
            placed.append(_place(text, start, passage, repairs))
        except InputError as fault:
            unplaced.append(Answer(text, 0, 0))
            faults.append(fault)
    if faults and not placed:
        raise faults[0]
    if unplaced:
        repairs["further answers with no place in their passage, kept for scoring"] += len(unplaced)
    return (*placed, *unplaced)


def _place(text: str, start: int | None, passage: str, repairs: Counter[str]) -> Answer:
    """Check an answer against its offset. One that is not there moves to the nearest place where it is."""
    if start is None:
        spans = occurrences(text, passage) or occurrences(text, passage, match_case=False)
        if len(spans) > 1:
            starts = ", ".join(str(start) for start, _ in spans[:5])
            raise InputError(
                f"the answer {text[:60]!r} occurs {len(spans)} times in the passage (from characters "
                f"{starts}). Choose one with answer_start."
            )
    else:
        found = passage[start : start + len(text)] if start >= 0 else ""
        if found.lower() == text.lower():
            if found != text:
                repairs["answers matched to their passage in another letter case"] += 1
            # Space around an answer belongs to no token.
            return Answer(text, start + len(text) - len(text.lstrip()), start + len(text.rstrip()))
        spans = sorted(occurrences(text, passage, match_case=False), key=lambda span: abs(span[0] - start))
        if spans:
            repairs["answers moved to their text"] += 1
    if not spans:
        raise InputError(f"the answer {text[:60]!r} is not in the passage. Copy it from there exactly.")
    return Answer(text, *spans[0])
