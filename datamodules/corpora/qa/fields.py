"""The fields of a row, however they were named and typed."""

import re
import unicodedata
from typing import Any

from configs.errors import InputError
from datamodules.files.column_names import plain_name
from datamodules.files.limits import TEXT_CHARACTERS

Row = dict[str, Any]
"""One question under the names of the hub's SQuAD or RACE columns."""


def as_row(value: object) -> Row:
    """An object's fields that are neither null, empty nor NaN, under plain names."""
    if not isinstance(value, dict):
        raise InputError(f"expected an object with named fields, but found {str(value)[:40]!r}.")
    return {plain_name(key): cell for key, cell in value.items() if cell not in (None, "") and cell == cell}


def list_in(row: Row, key: str) -> list:
    cell = row.get(key)
    if not isinstance(cell, list):
        raise InputError(f"'{key}' must be a list, but is {'missing' if cell is None else repr(cell)[:40]}.")
    return cell


def as_text(value: object, key: str) -> str:
    """Text, or a number as people type it: spreadsheets and JSON both turn 1969 into one."""
    if isinstance(value, int | float):
        return str(value).removesuffix(".0")
    if not isinstance(value, str):
        raise InputError(f"'{key}' must be text, but is {repr(value)[:40]}.")
    TEXT_CHARACTERS.check(len(value))
    if not value.isascii() and re.search("[\ud800-\udfff]", value):
        raise InputError(f"'{key}' holds half of a Unicode surrogate pair. Remove it.")
    return value


def text_in(row: Row, *keys: str) -> str:
    """The first of the fields that the row has; empty if it has none."""
    for key in keys:
        if key in row:
            return as_text(row[key], key)
    return ""


def listed(cell: object) -> list:
    if cell is None:
        return []
    return cell if isinstance(cell, list) else [cell]


def keyword(row: Row, key: str) -> str:
    """A word or letter from a fixed set, however it was typed: "B", "(B)" or "B."."""
    return unicodedata.normalize("NFKC", text_in(row, key)).strip().strip("().")
