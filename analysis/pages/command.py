"""The command line that gives a config, for a page to show how it was made."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import MISSING, fields, is_dataclass
from typing import Any


def command_line(command: str, config: Any) -> str:
    """`python analyze.py COMMAND`, with each key that is not at its default, quoted for a shell."""
    return shlex.join(["python", "analyze.py", command, *_arguments(config, "")])


def _arguments(config: Any, prefix: str) -> Iterator[str]:
    for field in fields(config):
        key, value = prefix + field.name, getattr(config, field.name)
        default = field.default if field.default_factory is MISSING else field.default_factory()
        if value == default or not field.init:
            continue
        if is_dataclass(value):
            yield from _arguments(value, f"{key}.")
        elif isinstance(value, dict):
            yield from (f"{key}.{name}={_text(item)}" for name, item in value.items())
        else:
            yield f"{key}={_text(value)}"


def _text(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if not isinstance(value, list | tuple):
        return str(value)
    items = [str(item) for item in value]
    if len(items) == 1 and not items[0].startswith("[") and items[0] != "null":
        return items[0]
    quoted = (
        item if re.fullmatch(r"[\w./+-]+", item) else json.dumps(item, ensure_ascii=False) for item in items
    )
    return f"[{','.join(quoted)}]"
