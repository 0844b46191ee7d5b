"""From a call's keywords to the command line's arguments."""

import json
from typing import Any


def arguments(keys: dict[str, Any]) -> list[str]:
    """Two underscores in a keyword stand for the dot in a key, as in scikit-learn."""
    found = []
    for keyword, value in keys.items():
        key = keyword.replace("__", ".")
        if isinstance(value, dict):
            found += [f"{key}.{name}={_text(item)}" for name, item in value.items()]
        else:
            found.append(f"{key}={_text(value)}")
    return found


def _text(value: Any) -> str:
    if isinstance(value, list | tuple | range):
        return json.dumps(list(map(str, value)), ensure_ascii=False)
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    return str(value)
