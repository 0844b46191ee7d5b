"""Find the word of the text behind each interest area of a fixation report, which lacks skipped words."""

from collections import Counter, defaultdict
from pathlib import Path

from rapidfuzz.distance import Indel

from configs.errors import InputError
from datamodules.corpora.eye_tracking.joining import MIN_CORPUS_SHARE, word_key
from datamodules.corpora.eye_tracking.layouts import LAYOUTS, WORD_LIST
from datamodules.corpora.eye_tracking.likeness import shortlist
from datamodules.corpora.eye_tracking.parsing import name_passages, read_rows
from datamodules.corpora.eye_tracking.word_table import UNKNOWN_WORD, present
from datamodules.corpora.plain_text import read_lines
from datamodules.files.errors import at
from datamodules.files.tables import open_table

Labels = dict[int, str]
"""The interest areas that one trial fixated: the word of each id, in order of id."""


class Texts:
    """The words of each passage, from the `text` option. One id can have several, split differently."""

    def __init__(self, path: Path) -> None:
        self.path, self.texts = path, _read_texts(path)
        self._places: dict[tuple[int, str], list[int]] = defaultdict(list)
        for number, (_, words) in enumerate(self.texts):
            for place in enumerate(map(word_key, words)):
                self._places[place].append(number)

    def find(self, labels: Labels, passage: str | None) -> tuple[str, list[str], int]:
        """The id and words of the text that has most labels in their place, and the id of its first word."""
        keys = {id: word_key(word) for id, word in labels.items()}
        votes = {}
        for base in (1, 0):
            hits = [hit for id, key in keys.items() if (hit := self._places.get((id - base, key)))]
            for number in shortlist(hits):
                votes[number, base] = sum(self._has(number, id - base, key) for id, key in keys.items())
        if not votes:
            raise InputError(f"{self.path} has no passage with '{' '.join(labels.values())[:60]}'. Add it.")
        number, base = max(votes, key=lambda v: (votes[v], self.texts[v[0]][0] == passage, -v[0]))
        return *self.texts[number], base

    def _has(self, number: int, index: int, key: str) -> bool:
        words = self.texts[number][1]
        return 0 <= index < len(words) and word_key(words[index]) == key


def place_trials(
    labels: list[Labels], passages: list[str | None], texts: Texts | None, repairs: Counter[str]
) -> list[tuple[str, list[str], dict[int, int]]]:
    """For each trial: its passage, that passage's words, and the word that each interest area stands for."""
    pieced: dict[str, list[str]] = defaultdict(list)
    lowest = min(1, *map(min, labels))
    placed = {}
    # Without texts, the trials that saw most of a passage piece it together for the others.
    for trial in sorted(range(len(labels)), key=lambda trial: -len(labels[trial])):
        passage = passages[trial]
        id, words, base = texts.find(labels[trial], passage) if texts else ("", pieced[str(passage)], lowest)
        try:
            placed[trial] = passage or id, words, _place(labels[trial], words, base, repairs, grow=not texts)
        except InputError as error:
            raise InputError(f"a trial of passage {passage or id} is not that passage: {error}") from error
    unknown = sum(words.count(UNKNOWN_WORD) for words in pieced.values())
    repairs[f"words that nobody fixated written as {UNKNOWN_WORD}; text=FILE gives them"] += unknown
    return [placed[trial] for trial in range(len(labels))]


def _place(labels: Labels, words: list[str], base: int, repairs: Counter[str], grow: bool) -> dict[int, int]:
    """Follow the labels through the text, allowing for a shift where this trial splits a word otherwise."""
    places, strays, shift = {}, [], -base
    for id, label in labels.items():
        expected, key = max(id + shift, 0), word_key(label)
        if grow:
            words += [UNKNOWN_WORD] * (expected + 1 - len(words))
        near = [
            i
            for i in (expected, expected - 1, expected + 1, expected - 2, expected + 2)
            if 0 <= i < len(words)
        ]
        same = [i for i in near if word_key(words[i]) == key]
        if grow and words[expected] == UNKNOWN_WORD and not any(abs(i - expected) == 1 for i in same):
            words[expected], same = label, [expected]
        if found := same or [i for i in near[:3] if _resembles(key, word_key(words[i]))]:
            places[id], shift = found[0], found[0] - id
        else:
            written = repr(words[expected]) if expected < len(words) else "missing"
            strays.append(f"word {expected + 1} is {label!r} in the recording but {written} in the text")
    if len(places) < MIN_CORPUS_SHARE * len(labels):
        raise InputError(f"{strays[0]}. Check text and columns.passage.")
    repairs["fixated words that the text lacks, dropped"] += len(strays)
    return places


def _resembles(a: str, b: str) -> bool:
    part, whole = sorted((a, b), key=len)
    return bool(part) and (
        whole.startswith(part) or whole.endswith(part) or Indel.normalized_similarity(a, b) > 0.7
    )


def _read_texts(path: Path) -> list[tuple[str, list[str]]]:
    with open_table(path, ("word", "IA_LABEL")) as sheet:
        is_table = len(sheet.header) > 2 and (sheet.has("word") or sheet.has("IA_LABEL"))
    if not is_table and path.suffix.lower() == ".txt":
        lines = read_lines(path)
        return [(str(number), line.split()) for number, line in enumerate(filter(str.strip, lines), 1)]
    layouts = [layout for layout in LAYOUTS if "duration" not in layout.required]
    rows = read_rows(path, {}, [*layouts, WORD_LIST])[1]
    with at(path):
        rows = name_passages(rows, Counter()).sort_values("word_index", kind="stable")
    trials = (
        rows["word"]
        .astype(object)
        .groupby([rows[c] for c in present(rows, "passage", "condition", "question", "reader")])
    )
    distinct = dict.fromkeys(
        (key[0] if isinstance(key, tuple) else key, tuple(words)) for key, words in trials
    )
    return [(id, list(words)) for id, words in distinct]
