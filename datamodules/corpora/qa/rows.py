"""Turning rows into questions. Every format is first read into rows, so each check is made here, once."""

import hashlib
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from string import ascii_lowercase, ascii_uppercase

from configs.errors import InputError
from datamodules.corpora.passages import Passage, Span
from datamodules.corpora.qa.fields import Row, as_row, as_text, keyword, listed, text_in
from datamodules.corpora.qa.spans import occurrences, place_answers
from datamodules.corpora.questions import Answer, Question, QuestionSet
from datamodules.files.limits import QUESTIONS, PastLimit

log = logging.getLogger(__name__)

PASSAGE_KEYS = ("context", "article", "passage")
OPTION_KEYS = [(f"option_{letter}", letter) for letter in ascii_lowercase]
"""The two names of each option, where each has a field of its own."""
RACE_LEVELS = ("middle", "high")
ONESTOP_LEVELS = ("Adv", "Int", "Ele")
FEW, MOST_KINDS = 5, 20
_LEVELS = {level.lower(): level for level in RACE_LEVELS + ONESTOP_LEVELS}
_LETTERS = {letter: index for index, letter in enumerate(ascii_uppercase)}
_RACE_ID = re.compile(r"(middle|high)\d+\.txt")


class _Unusable(InputError):
    """A fault that leaving its question out would hide, and that so refuses the file."""


class _Unanswered(InputError):
    """A span question has no gold answer."""


def questions_from(rows: Iterable[Row], repairs: Counter[str], answers_required: bool = True) -> QuestionSet:
    """Check each row, and give the questions on one text one passage."""
    return questions_by_row(rows, repairs, answers_required)[0]


def questions_by_row(
    rows: Iterable[Row], repairs: Counter[str], answers_required: bool = True
) -> tuple[QuestionSet, list[int]]:
    """The questions, and the row of each, from 0. A faulty question is dropped, unless most are faulty."""
    passages: dict[tuple[str, str], Passage] = {}
    asked: Counter[str] = Counter()
    seen: set[str] = set()
    found, kept = QuestionSet([], repairs), []
    faults: dict[str, InputError] = {}
    for index, row in enumerate(rows):
        QUESTIONS.check(index + 1)
        id = str(row.get("id", f"row {index + 1}"))
        try:
            passage = _passage(row, passages)
            name = text_in(row, "passage_id", "example_id").strip() or passage.id
            id = text_in(row, "id").strip() or f"{name}-{asked[name]}"
            asked[name] += 1
            if id in seen:
                raise _Unusable("its id is used twice. Give each question its own.")
            seen.add(id)
            found.questions.append(_question(row, id, passage, repairs, answers_required))
            kept.append(index)
        except PastLimit as error:
            raise InputError(f"question {index + 1} ({id[:60]}): {error}") from error
        except InputError as fault:
            faults[f"question {index + 1} ({id[:60]})"] = fault.with_traceback(None)
            found.dropped[id] = str(fault)
    _judge(faults, len(kept))
    if faults:
        repairs["faulty questions dropped"] += len(faults)
    for name, count in Counter(passage.id for passage in passages.values()).most_common(1):
        if count > 1:
            raise InputError(f"the passage id {name} names {count} different texts. Give each its own.")
    return found, kept


def _judge(faults: dict[str, InputError], sound: int) -> None:
    """Refuse the file, or say what is dropped. Either way all its faults are told at once."""
    if not faults:
        if not sound:
            raise InputError("it holds no questions.")
        return
    total = sound + len(faults)
    unanswered = sum(isinstance(fault, _Unanswered) for fault in faults.values())
    unusable = any(isinstance(fault, _Unusable) for fault in faults.values())
    # With its unanswerable questions dropped, SQuAD 2.0 would give a score that compares with no other.
    if unusable or len(faults) > sound or unanswered > max(FEW, total / 10):
        count = f"{len(faults):,} of its {total:,} questions are faulty.\n" * (len(faults) > 1)
        raise InputError(count + _listing(faults))
    log.warning("Dropped %s of %s questions:\n%s", f"{len(faults):,}", f"{total:,}", _listing(faults))


def _listing(faults: dict[str, InputError]) -> str:
    """A line for each of the first few faults of every kind."""
    kinds: dict[str, list[str]] = defaultdict(list)
    for place, fault in faults.items():
        remedy = str(fault).rpartition(". ")[2]
        kinds[re.sub(r"[0-9]+", "", remedy)].append(f"{place}: {fault}")
    lines = []
    for alike in list(kinds.values())[:MOST_KINDS]:
        lines += alike[:FEW]
        if len(alike) > FEW:
            lines.append(f"... and {len(alike) - FEW:,} more like these.")
    return "\n".join(lines)


def _passage(row: Row, passages: dict[tuple[str, str], Passage]) -> Passage:
    text = text_in(row, *PASSAGE_KEYS)
    if not text or text.isspace():
        raise InputError(f"it has no passage among {', '.join(row)[:200]}. Give it 'context'.")
    # A passage_id keeps equal texts apart: gaze is joined by it, and OneStop repeats some paragraphs.
    key = text_in(row, "passage_id").strip(), text
    if key not in passages:
        name = text_in(row, "passage_id", "example_id").strip()
        passages[key] = Passage(name or hashlib.sha256(text.encode()).hexdigest()[:12], text)
    return passages[key]


def _question(row: Row, id: str, passage: Passage, repairs: Counter[str], answers_required: bool) -> Question:
    options, text = _options(row), text_in(row, "question")
    if not text.strip() and not options:
        raise InputError("it has no text. Give it 'question'.")
    label = _label(row, options)
    answers = place_answers(_gold_spans(row, bool(options)), passage.text, repairs)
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
        evidence=_evidence(row, id, passage, repairs),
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
    label = _LETTERS.get(letter.upper(), len(options))
    if label >= len(options):
        last = ascii_uppercase[len(options) - 1]
        raise InputError(f"its answer is {letter[:40]!r}. Give the right option's letter, from A to {last}.")
    return label


def _gold_spans(row: Row, has_options: bool) -> Iterator[tuple[str, int | None]]:
    """The text and offset of each answer, from SQuAD's list, the hub's two lists, or plain text."""
    for entry in listed(row.get("answers", None if has_options else row.get("answer"))):
        fields = as_row(entry) if isinstance(entry, dict) else row | {"text": entry}
        texts = listed(fields.get("text"))
        starts = listed(fields.get("answer_start")) or [None] * len(texts)
        if len(starts) != len(texts):
            raise InputError(f"it has {len(texts)} answer texts but {len(starts)} values of answer_start.")
        for cell, start in zip(texts, starts, strict=True):
            text = as_text(cell, "answers")
            if text.strip():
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
        raise _Unusable(f"it is marked is_impossible. {unanswerable}: remove them, or use SQuAD v1.1.")
    if required and not answers and label is None:
        if _options(row):
            raise InputError("it has no answer. Give 'answer' the right option's letter.")
        raise _Unanswered(f"it has no answer. {unanswerable}: give it 'answers', or remove it.")


def _level(row: Row) -> str:
    level = keyword(row, "level")
    if level:
        return _LEVELS.get(level.lower(), level)
    match = _RACE_ID.fullmatch(text_in(row, "example_id"))
    return match[1] if match else ""


def _evidence(row: Row, id: str, passage: Passage, repairs: Counter[str]) -> tuple[Span, ...]:
    spans: list[Span] = []
    for cell in listed(row.get("evidence")):
        quote = as_text(cell, "evidence")
        found = occurrences(quote, passage.text) if quote.strip() else []
        if quote.strip() and not found:
            repairs["quotes of evidence that are not in their passage left out"] += 1
            log.warning(
                "Question %s: the evidence %r is not in the passage, and is left out.", id, quote[:60]
            )
        spans += found
    return tuple(spans)
