"""Turning rows into questions. Every format is first read into rows, so each check is made here, once."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from string import ascii_uppercase
from typing import Any

from configs.errors import InputError
from datamodules.corpora.passages import Passage, Span
from datamodules.corpora.qa.limits import MAX_CHARACTERS, MAX_QUESTIONS, check_limit
from datamodules.corpora.qa.spans import occurrences, place_answer
from datamodules.corpora.questions import Answer, Question, QuestionSet

Row = dict[str, Any]
"""One question under the names of the hub's SQuAD or RACE columns."""

PASSAGE_KEYS = ("context", "article", "passage")
RACE_LEVELS = ("middle", "high")
ONESTOP_LEVELS = ("Adv", "Int", "Ele")
_LEVELS = {level.lower(): level for level in RACE_LEVELS + ONESTOP_LEVELS}
_LETTERS = {letter: index for index, letter in enumerate(ascii_uppercase)}
_RACE_ID = re.compile(r"(middle|high)\d+\.txt")


@contextmanager
def at(place: object) -> Iterator[None]:
    """Put the place before the message of an input error from the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__


def as_row(value: object) -> Row:
    """An object's fields that are neither null, empty nor NaN, under lower-case names."""
    if not isinstance(value, dict):
        raise InputError(f"expected an object with named fields, but found {str(value)[:40]!r}.")
    return {
        key.strip().lower(): cell for key, cell in value.items() if cell not in (None, "") and cell == cell
    }


def list_in(row: Row, key: str) -> list:
    if not isinstance(cell := row.get(key), list):
        raise InputError(f"'{key}' must be a list, but is {'missing' if cell is None else repr(cell)[:40]}.")
    return cell


def as_text(value: object, key: str) -> str:
    """Text, or a number as people type it: spreadsheets and JSON both turn 1969 into one."""
    if isinstance(value, int | float):
        return str(value).removesuffix(".0")
    if not isinstance(value, str):
        raise InputError(f"'{key}' must be text, but is {repr(value)[:40]}.")
    if not value.isascii() and re.search("[\ud800-\udfff]", value):
        raise InputError(f"'{key}' holds half of a Unicode surrogate pair. Remove it.")
    return value


def text_in(row: Row, *keys: str) -> str:
    """The first of the fields that the row has; empty if it has none."""
    return next((as_text(row[key], key) for key in keys if key in row), "")


def questions_from(rows: Iterable[Row], repairs: Counter[str], answers_required: bool = True) -> QuestionSet:
    """Check each row, and give the questions on one text one passage."""
    passages: dict[tuple[str, str], Passage] = {}
    asked: Counter[str] = Counter()
    questions: dict[str, Question] = {}
    for number, row in enumerate(rows, 1):
        check_limit(number, MAX_QUESTIONS, "questions")
        with at(f"question {number}" + (f" ({str(row['id'])[:60]})" if "id" in row else "")):
            if not (text := text_in(row, *PASSAGE_KEYS)).strip():
                raise InputError(f"it has no passage. Give it 'context'. It has: {', '.join(row)[:200]}.")
            name = text_in(row, "passage_id", "example_id").strip()
            # A passage_id keeps equal texts apart: gaze is joined by it, and OneStop repeats some paragraphs.
            if (key := (text_in(row, "passage_id").strip(), text)) not in passages:
                check_limit(len(text), MAX_CHARACTERS, "characters")
                passages[key] = Passage(name or hashlib.sha256(text.encode()).hexdigest()[:12], text)
            name = name or passages[key].id
            id = text_in(row, "id").strip() or f"{name}-{asked[name]}"
            asked[name] += 1
        with at(f"question {number} ({id[:60]})"):
            if id in questions:
                raise InputError("its id is used twice. Give each question its own.")
            questions[id] = _question(row, id, passages[key], repairs, answers_required)
    if not questions:
        raise InputError("it holds no questions.")
    for name, count in Counter(passage.id for passage in passages.values()).most_common(1):
        if count > 1:
            raise InputError(f"the passage id {name} names {count} different texts. Give each its own.")
    return QuestionSet(list(questions.values()), repairs)


def _question(row: Row, id: str, passage: Passage, repairs: Counter[str], answers_required: bool) -> Question:
    options = tuple(as_text(option, "options") for option in _listed(row.get("options")))
    if not (text := text_in(row, "question")).strip() and not options:
        raise InputError("it has no text. Give it 'question'.")
    label = _label(row, options)
    answers = tuple(place_answer(*gold, passage.text, repairs) for gold in _gold_spans(row, bool(options)))
    _check_answered(row, answers, label, answers_required)
    return Question(
        id,
        passage,
        text,
        answers,
        options,
        label,
        type=_keyword(row, "question_type").capitalize(),
        level=_level(row),
        evidence=tuple(span for quote in _listed(row.get("evidence")) for span in _evidence(quote, passage)),
    )


def _listed(cell: object) -> list:
    return [] if cell is None else cell if isinstance(cell, list) else [cell]


def _keyword(row: Row, key: str) -> str:
    """A word or letter from a fixed set, however it was typed: "B", "(B)" or "B."."""
    return unicodedata.normalize("NFKC", text_in(row, key)).strip().strip("().")


def _label(row: Row, options: tuple[str, ...]) -> int | None:
    letter = _keyword(row, "answer")
    if not options and (letter.upper() not in _LETTERS or "answer_start" in row):
        return None
    if not 2 <= len(options) <= len(_LETTERS):
        raise InputError(
            f"it has {len(options) or 'no'} options. Give 2 to 26, in 'options' or in columns from option_a."
        )
    if not letter:
        return None
    if (label := _LETTERS.get(letter.upper(), len(options))) >= len(options):
        last = ascii_uppercase[len(options) - 1]
        raise InputError(f"its answer is {letter[:40]!r}. Give the right option's letter, from A to {last}.")
    return label


def _gold_spans(row: Row, has_options: bool) -> Iterator[tuple[str, int | None]]:
    """The text and offset of each answer, from SQuAD's list, the hub's two lists, or plain text."""
    cell = row.get("answers", None if has_options else row.get("answer"))
    for entry in _listed(cell):
        fields = as_row(entry) if isinstance(entry, dict) else row | {"text": entry}
        texts = _listed(fields.get("text"))
        starts = _listed(fields.get("answer_start")) or [None] * len(texts)
        if len(starts) != len(texts):
            raise InputError(f"it has {len(texts)} answer texts but {len(starts)} values of answer_start.")
        for text, start in zip(texts, starts, strict=True):
            if (text := as_text(text, "answers")).strip():
                yield text, _offset(start)


def _offset(cell: object) -> int | None:
    if cell is None:
        return None
    text = as_text(cell, "answer_start")
    with suppress(ValueError):
        if float(text).is_integer():  # pandas writes 31.0 in a column that has empty cells.
            return int(float(text))
    raise InputError(f"answer_start is {text[:40]!r}. Give the answer's first character, counting from 0.")


def _check_answered(row: Row, answers: tuple[Answer, ...], label: int | None, required: bool) -> None:
    unanswerable = "Unanswerable questions, as in SQuAD 2.0, are not supported"
    if _keyword(row, "is_impossible").lower() in ("true", "1"):
        raise InputError(f"it is marked is_impossible. {unanswerable}: remove them, or use SQuAD v1.1.")
    if required and not answers and label is None:
        if row.get("options"):
            raise InputError("it has no answer. Give 'answer' the right option's letter.")
        raise InputError(f"it has no answer. {unanswerable}: give it 'answers', or remove it.")


def _level(row: Row) -> str:
    if level := _keyword(row, "level"):
        return _LEVELS.get(level.lower(), level)
    match = _RACE_ID.fullmatch(text_in(row, "example_id"))
    return match[1] if match else ""


def _evidence(cell: object, passage: Passage) -> list[Span]:
    if not (quote := as_text(cell, "evidence")).strip():
        return []
    if not (spans := occurrences(quote, passage.text)):
        raise InputError(f"the evidence {quote[:60]!r} is not in the passage. Copy it from there exactly.")
    return spans
