"""Find the word of the text behind each interest area of a fixation report, which lacks skipped words."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel

from configs.errors import InputError
from datamodules.corpora.eye_tracking.alignment.words import MIN_CORPUS_SHARE, word_key
from datamodules.corpora.eye_tracking.rows.passage_texts import Labels, Text
from datamodules.corpora.eye_tracking.word_table import UNKNOWN_WORD


class TrialWords(NamedTuple):
    passage: str
    words: Sequence[str]
    positions: dict[int, int]
    """The word that each interest area stands for."""


def look_up(labels: Labels, text: Text, passage: str, repairs: Counter[str]) -> TrialWords:
    """One trial's interest areas in its text."""
    words = list(text.words)
    positions = _follow(labels, passage, words, text.first_id(labels), repairs, grow=False)
    return TrialWords(passage, words, positions)


def piece_together(
    trials: Sequence[Labels], passage: str, first_id: int, repairs: Counter[str]
) -> list[TrialWords]:
    """With no text, the trials that saw most of a passage piece it together for the others."""
    words: list[str] = []
    positions = {}
    fullest_first = sorted(enumerate(trials), key=lambda trial: (-len(trial[1]), *trial[1].items()))
    for number, labels in fullest_first:
        positions[number] = _follow(labels, passage, words, first_id, repairs, grow=True)
    unknown = words.count(UNKNOWN_WORD)
    repairs[f"words that nobody fixated written as {UNKNOWN_WORD}; text=FILE gives them"] += unknown
    return [TrialWords(passage, words, positions[number]) for number in range(len(trials))]


def _follow(
    labels: Labels, passage: str, words: list[str], first_id: int, repairs: Counter[str], grow: bool
) -> dict[int, int]:
    """Follow the labels through the text, allowing for a shift where this trial splits a word otherwise."""
    positions, strays, shift = {}, [], -first_id
    for id, label in labels.items():
        expected, key = max(id + shift, 0), word_key(label)
        if grow:
            words += [UNKNOWN_WORD] * (expected + 1 - len(words))
        near = [expected + step for step in (0, -1, 1, -2, 2) if 0 <= expected + step < len(words)]
        same = [i for i in near if word_key(words[i]) == key]
        if grow and words[expected] == UNKNOWN_WORD and not any(abs(i - expected) == 1 for i in same):
            words[expected], same = label, [expected]
        found = same or [i for i in near[:3] if _resembles(key, word_key(words[i]))]
        if found:
            positions[id], shift = found[0], found[0] - id
        else:
            written = repr(words[expected]) if expected < len(words) else "missing"
            strays.append(f"word {expected + 1} is {label!r} in the recording but {written} in the text")
    if len(positions) < MIN_CORPUS_SHARE * len(labels):
        raise InputError(
            f"a trial of passage {passage} is not that passage: {strays[0]}. Check text and columns.passage."
        )
    repairs["fixated words that the text lacks, dropped"] += len(strays)
    return positions


def _resembles(a: str, b: str) -> bool:
    part, whole = sorted((a, b), key=len)
    return bool(part) and (
        whole.startswith(part) or whole.endswith(part) or Indel.normalized_similarity(a, b) > 0.7
    )
