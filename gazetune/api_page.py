"""The API page, drawn from the docstrings: `python -m gazetune.api_page > docs/api.md`."""

import inspect
import re
import textwrap

import gazetune

INTRODUCTION = """# Python API

`import gazetune` gives each command as one function. It takes the command's keys as keywords, and returns
tables. A key with a dot, such as `mask.scale=2`, is written `mask__scale=2` or `mask={"scale": 2}`.
Only the main keys are listed here; the [config reference](configuration.md) has them all.

Python looks in a script's or notebook's own folder first. So a file of yours named `analysis.py` or
`callbacks.py` there would hide the gazetune package of that name.

This page is written by `python -m gazetune.api_page`.
"""


def api_page() -> str:
    return "\n".join([INTRODUCTION, *map(_entry, sorted(gazetune.__all__, key=str.lower))])


def _entry(name: str) -> str:
    paragraphs = (inspect.getdoc(getattr(gazetune, name)) or "").split("\n\n")
    return "\n\n".join([f"## gazetune.{name}", *map(_markdown, paragraphs)]) + "\n"


def _markdown(paragraph: str) -> str:
    heading, _, body = paragraph.partition("\n")
    if heading.startswith(">>>"):
        return f"```pycon\n{paragraph}\n```"
    if heading == "Args:":
        return re.sub(r"^(\w+):", r"- `\1`:", textwrap.dedent(body), flags=re.MULTILINE)
    if heading == "Returns:":
        return f"**Returns.** {textwrap.dedent(body)}"
    return paragraph


if __name__ == "__main__":
    print(api_page(), end="")
