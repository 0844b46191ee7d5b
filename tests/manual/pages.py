"""The code blocks and commands of a page of the manual."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", Path(ROOT, page).read_text(), re.DOTALL)


def commands(page):
    text = "".join(blocks(page, "bash")).replace("\\\n", "")
    lines = (shlex.split(line, comments=True) for line in text.splitlines())
    return [words[1:] for words in lines if words[1:2] in (["train.py"], ["analyze.py"])]
