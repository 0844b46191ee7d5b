"""`key=value` arguments applied to a typed schema, and help text drawn from that schema."""

import ast
import difflib
import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import MISSING as NO_DEFAULT
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from itertools import pairwise
from types import UnionType
from typing import Any, NamedTuple, cast, get_args, get_origin, get_type_hints

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from configs.errors import InputError

INTERPOLATED = "run_dir", "runs_dir"


class Option(NamedTuple):
    key: str
    type: Any
    default: Any
    help: str


def parse[Config](schema: type[Config], arguments: Sequence[str]) -> Config:
    """A schema's defaults with the arguments applied."""
    return apply(schema, OmegaConf.structured(schema), map(split, arguments))


def split(argument: str) -> tuple[str, str]:
    key, equals, value = argument.partition("=")
    if not equals:
        raise InputError(f"'{argument}' is not of the form key=value. See --help.")
    return key.lstrip("+"), value


def apply[Config](schema: type[Config], config: DictConfig, overrides: Iterable[tuple[str, str]]) -> Config:
    """Set each key from its text and build the dataclass, whose own checks then run.

    Values are typed by the schema, not by Hydra's grammar, so a path may hold spaces or brackets.
    """
    known = {option.key: option for option in options(schema)}
    for key, text in overrides:
        if f"{key}.name" in known:  # So that gaze=lexical means the same in every command.
            key += ".name"
        try:
            OmegaConf.update(config, key, _value(key, text, known), merge=False, force_add=key not in known)
        except (OmegaConfBaseException, yaml.YAMLError) as error:
            raise InputError(f"{key}={text}: {str(error).splitlines()[0]}") from error
    try:
        missing = sorted(OmegaConf.missing_keys(config))
        if missing:
            raise InputError(" ".join(f"Give {key}=...: {known[key].help}" for key in missing))
        return cast(Config, OmegaConf.to_object(config))
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from error


def options(schema: type, prefix: str = "") -> Iterator[Option]:
    """Every leaf of a schema, with the docstring under its declaration."""
    types, docstrings = get_type_hints(schema), _docstrings(schema)
    for field in fields(schema):
        kind = types[field.name]
        if isinstance(kind, UnionType):
            kind = get_args(kind)[0]
        if isinstance(kind, type) and is_dataclass(kind):
            yield from options(kind, f"{prefix}{field.name}.")
        else:
            default = field.default if field.default_factory is NO_DEFAULT else field.default_factory()
            yield Option(prefix + field.name, kind, default, docstrings.get(field.name, ""))


def describe(option: Option) -> tuple[str, str]:
    """An option as it is typed, with its default or its choices, and what it does."""
    if _is_choice(option.type):
        value = "|".join(sorted(option.type.__members__, key=lambda name: name != option.default))
    elif option.default in (NO_DEFAULT, None, [], {}):
        value = "..."
    else:
        value = str(option.default).lower() if option.type is bool else option.default
    return f"{option.key}={value}", option.help


def unknown(what: str, given: str, valid: Sequence[str]) -> InputError:
    guess = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(given, valid, n=1))
    return InputError(f"Unknown {what} '{given}'.{guess} Choose from: {', '.join(valid)}.")


def _value(key: str, text: str, known: dict[str, Option]) -> Any:
    parent = key.rpartition(".")[0]
    if parent in known and get_origin(known[parent].type) is dict:
        return _literal(text) if get_args(known[parent].type)[1] is str else yaml.safe_load(text)
    if key not in known:
        siblings = [name for name in known if name.startswith(f"{parent or key}.")]
        raise unknown("key", key, siblings or list(dict.fromkeys(name.split(".")[0] for name in known)))
    kind = known[key].type
    if text == "null":
        return None
    if "," in text and (kind in (int, float, bool) or _is_choice(kind)):
        raise InputError(f"{key}={text} names several values. Give one, or sweep them with train.py -m.")
    if _is_choice(kind) and text not in kind.__members__:
        raise unknown(key, text, list(kind.__members__))
    if get_origin(kind) is list:
        return [_literal(item) for item in _items(key, text)]
    if get_origin(kind) is dict:
        return yaml.load(text.replace(":", ": ") if text.startswith("{") else text, yaml.BaseLoader)
    return text if key in INTERPOLATED else _literal(text)


def _items(key: str, text: str) -> list[str]:
    with suppress(yaml.YAMLError):
        items = yaml.load(text, yaml.BaseLoader) if text.startswith("[") else [text]
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return items
    raise InputError(f"{key}={text} is not a list. Quote items that hold punctuation: {key}=[a,'b, c: d'].")


def _literal(text: str) -> str:
    """Only folder names may refer to other keys. Other text that looks like an interpolation stays text."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _is_choice(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Enum)


@cache
def _docstrings(schema: type) -> dict[str, str]:
    found = {}
    for owner in filter(is_dataclass, reversed(schema.__mro__)):
        body = cast(ast.ClassDef, ast.parse(inspect.getsource(owner)).body[0]).body
        for field, after in pairwise(body):
            if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                found[ast.unparse(field.target)] = " ".join(ast.literal_eval(after.value).split())
    return found
