"""Joining a multiple-choice question with one of its options."""

import re

_BLANK = re.compile(r"_+")


def fill_option(question: str, option: str) -> str:
    """Put the option in the question's blank, or after the question if it has none."""
    before, *after = _BLANK.split(question, maxsplit=1)
    return " ".join(" ".join([before, option, *after]).split())
