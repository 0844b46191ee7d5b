"""Rows from JSON: SQuAD's nested layout, RACE's passage files, or rows as they are."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from configs.errors import InputError
from datamodules.corpora.qa.fields import Row, as_row, list_in, listed
from datamodules.corpora.qa.rows import PASSAGE_KEYS
from datamodules.files.errors import at

_VALUE_START = re.compile(r"\S")
_DECODER = json.JSONDecoder()


def json_values(data: bytes) -> Iterator[object]:
    """Each value in a file: one in JSON, one to a line in JSON Lines."""
    try:
        text = data.decode(json.detect_encoding(data))
        start = _VALUE_START.search(text)
        while start:
            value, end = _DECODER.raw_decode(text, start.start())
            yield value
            start = _VALUE_START.search(text, end)
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start} is not {error.encoding}. Save the file as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"broken JSON ({error}). Correct it there, or fetch the file again.") from error


def json_rows(values: Iterable[object], repairs: Counter[str]) -> Iterator[Row]:
    """A row for each question, however deep in `data`, `paragraphs` and `qas` it lies."""
    for value in values:
        for row in map(as_row, value if isinstance(value, list) else [value]):
            if "data" in row or "paragraphs" in row:
                yield from json_rows(list_in(row, "data" if "data" in row else "paragraphs"), repairs)
            elif "qas" in row:
                yield from _paragraph_rows(row, "qas", repairs)
            elif any(isinstance(question, dict) for question in listed(row.get("questions"))):
                yield from _paragraph_rows(row, "questions", repairs)
            elif "questions" in row:
                yield from _race_rows(row, repairs)
            elif row:
                yield row


def _paragraph_rows(paragraph: Row, key: str, repairs: Counter[str]) -> Iterator[Row]:
    shared = {name: paragraph[name] for name in (*PASSAGE_KEYS, "passage_id", "level") if name in paragraph}
    questions = list_in(paragraph, key)
    if not questions:
        repairs["passages without questions dropped"] += 1
    return (shared | as_row(question) for question in questions)


def _race_rows(record: Row, repairs: Counter[str]) -> Iterator[Row]:
    name = record.get("id", "")
    with at(f"passage {str(name)[:60]}".strip()):
        questions, options = list_in(record, "questions"), list_in(record, "options")
        answers = list_in(record, "answers") if "answers" in record else [""] * len(questions)
        if not len(questions) == len(options) == len(answers):
            raise InputError(
                f"it has {len(questions)} questions, {len(options)} lists of options and {len(answers)} "
                "answers. Give each question its options and answer."
            )
    if not questions:
        repairs["passages without questions dropped"] += 1
    shared = {"example_id": name, "article": record.get("article", "")}
    for question, choices, answer in zip(questions, options, answers, strict=True):
        yield shared | {"question": question, "options": choices, "answer": answer}
