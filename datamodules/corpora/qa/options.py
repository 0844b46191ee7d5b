"""Joining a multiple-choice question with one of its options."""

import re

_BLANK = re.compile(r"_+")
_HUGS_LEFT = tuple(".,;:!?)")


def fill_option(question: str, option: str) -> str:
    """Put the option in the question's blank, or after the question if it has none.

    Several blanks take the option's parts between semicolons if there are as many; otherwise the first takes
    the whole option and the others stay.

    >>> fill_option("The letter is from  _  to  _  .", "Ann; Bo")
    'The letter is from Ann to Bo.'
    """
    text, *after = _BLANK.split(question)
    fillers = _parts(option, len(after)) if len(after) > 1 else [option]
    for filler, rest in zip(fillers, after or [""], strict=True):
        rest = rest.lstrip()
        text += f" {filler.strip()}{'' if rest.startswith(_HUGS_LEFT) else ' '}{rest}"
    return " ".join(text.split())


def _parts(option: str, count: int) -> list[str]:
    for separator in ("; ", ";"):  # RACE also writes 1,400 as "1;400".
        parts = option.split(separator)
        if len(parts) == count:
            return parts
    return [option] + ["_"] * (count - 1)
