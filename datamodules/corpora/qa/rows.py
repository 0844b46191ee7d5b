"""Turning rows into questions. Every format is first read into rows, so each check is made here, once."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from string import ascii_lowercase, ascii_uppercase

from configs.errors import InputError
from datamodules.corpora.passages import Passage, Span
from datamodules.corpora.qa.fields import Row, as_row, as_text, keyword, listed, text_in
from datamodules.corpora.qa.spans import occurrences, place_answer
from datamodules.corpora.questions import Answer, Question, QuestionSet
from datamodules.files.errors import at
from datamodules.files.limits import QUESTIONS

PASSAGE_KEYS = ("context", "article", "passage")
OPTION_KEYS = [(f"option_{letter}", letter) for letter in ascii_lowercase]
"""The two names of each option, where each has a field of its own."""
RACE_LEVELS = ("middle", "high")
ONESTOP_LEVELS = ("Adv", "Int", "Ele")
_LEVELS = {level.lower(): level for level in RACE_LEVELS + ONESTOP_LEVELS}
_LETTERS = {letter: index for index, letter in enumerate(ascii_uppercase)}
_RACE_ID = re.compile(r"(middle|high)\d+\.txt")


def questions_from(rows: Iterable[Row], repairs: Counter[str], answers_required: bool = True) -> QuestionSet:
    """Check each row, and give the questions on one text one passage."""
    passages: dict[tuple[str, str], Passage] = {}
    asked: Counter[str] = Counter()
    questions: dict[str, Question] = {}
    for number, row in enumerate(rows, 1):
        QUESTIONS.check(number)
        with at(f"question {number}" + (f" ({str(row['id'])[:60]})" if "id" in row else "")):
            if not (text := text_in(row, *PASSAGE_KEYS)).strip():
                raise InputError(f"it has no passage. Give it 'context'. It has: {', '.join(row)[:200]}.")
            name = text_in(row, "passage_id", "example_id").strip()
            # A passage_id keeps equal texts apart: gaze is joined by it, and OneStop repeats some paragraphs.
            if (key := (text_in(row, "passage_id").strip(), text)) not in passages:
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
    options = _options(row)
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
        type=keyword(row, "question_type").capitalize(),
        level=_level(row),
        evidence=tuple(span for quote in listed(row.get("evidence")) for span in _evidence(quote, passage)),
    )


def _options(row: Row) -> tuple[str, ...]:
    if "options" in row or row.keys().isdisjoint((*OPTION_KEYS[0], *OPTION_KEYS[1])):
        return tuple(as_text(option, "options") for option in listed(row.get("options")))
    options = [text_in(row, *keys).strip() for keys in OPTION_KEYS]
    while options and not options[-1]:
        options.pop()
    if "" in options:
        gap, last = OPTION_KEYS[options.index("")][0], ascii_uppercase[len(options) - 1]
        raise InputError(f"it lacks {gap} but has option {last}. Fill the gap, or rename column {last}.")
    return tuple(options)


def _label(row: Row, options: tuple[str, ...]) -> int | None:
    letter = keyword(row, "answer")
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
    for entry in listed(cell):
        fields = as_row(entry) if isinstance(entry, dict) else row | {"text": entry}
        texts = listed(fields.get("text"))
        starts = listed(fields.get("answer_start")) or [None] * len(texts)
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
    if keyword(row, "is_impossible").lower() in ("true", "1"):
        raise InputError(f"it is marked is_impossible. {unanswerable}: remove them, or use SQuAD v1.1.")
    if required and not answers and label is None:
        if _options(row):
            raise InputError("it has no answer. Give 'answer' the right option's letter.")
        raise InputError(f"it has no answer. {unanswerable}: give it 'answers', or remove it.")


def _level(row: Row) -> str:
    if level := keyword(row, "level"):
        return _LEVELS.get(level.lower(), level)
    match = _RACE_ID.fullmatch(text_in(row, "example_id"))
    return match[1] if match else ""


def _evidence(cell: object, passage: Passage) -> list[Span]:
    if not (quote := as_text(cell, "evidence")).strip():
        return []
    if not (spans := occurrences(quote, passage.text)):
        raise InputError(f"the evidence {quote[:60]!r} is not in the passage. Copy it from there exactly.")
    return spans
