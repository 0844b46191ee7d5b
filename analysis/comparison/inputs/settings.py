"""Telling runs apart by their settings, and naming a group of them by those that set it apart."""

import json
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

from datamodules.stored.runs import Run
from datamodules.stored.settings import Settings

FOLD, TRAIN_LIMIT = "data.fold", "data.train_limit"
SCORED_FILE = "data.scored"
"""The checksum of a file from `data.test` or `evaluate`. Validation scores have none."""
# Worth a place in a label even between masks of different names. Other keys then only restate the name.
MASK_DIALS = ("scale", "formula", "layers", "heads", "auxiliary")
# These follow from the names in a title, so it shows them only between families of the same name.
IMPLIED = {"data.name", "data.task", "data.content", "data.classes", "data.label", SCORED_FILE}
IMPLIED |= {"model.name", "model.content", "gaze.content", "gaze.scored"}
CHECKSUM = re.compile("[0-9a-f]{16,}")


def family_settings(run: Run) -> Settings:
    """All but the seed, the fold and the mask."""
    return {
        key: value
        for key, value in run.settings.items()
        if key not in ("seed", FOLD) and not key.startswith("mask.")
    }


def mask_settings(run: Run) -> Settings:
    """The `mask.*` settings, without that prefix."""
    keys = (key for key in run.settings if key.startswith("mask."))
    return {"control": "none"} | {key.removeprefix("mask."): run.settings[key] for key in keys}


def fold_of(run: Run) -> int:
    return run.settings.get(FOLD, 0)


def group_by[Item](items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    """Items whose keys, which are JSON values, are equal. The order is kept."""
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(_frozen(key(item)), []).append(item)
    return list(groups.values())


def study_name(settings: Settings) -> str:
    return f"{settings.get('model.name')} on {settings.get('data.name')}"


def family_titles(families: Sequence[Settings], splits: Sequence[str]) -> list[str]:
    """The model and the data, with each setting that tells a family from the others."""
    names = [
        study_name(settings) + (f", scored on {split}" if SCORED_FILE in settings else "")
        for settings, split in zip(families, splits, strict=True)
    ]
    titles = []
    for name, settings in zip(names, families, strict=True):
        namesakes = [other for other, its_name in zip(families, names, strict=True) if its_name == name]
        titles.append(_label(name, settings, {*_varying(namesakes), *_unusual(settings, families)}))
    return titles


def mask_label(mask: Settings, masks: Sequence[Settings]) -> str:
    """A mask's name, with each setting that tells it from the other masks of its family."""
    namesakes = [other for other in masks if other["name"] == mask["name"]]
    dials = [key for key in MASK_DIALS if len({_frozen(each[key]) for each in masks if key in each}) > 1]
    return _label(mask["name"], mask, {*_varying(namesakes), *dials})


def mask_order(mask: Settings) -> tuple:
    """No mask comes first. Numbers sort by value, so that a sweep of scales reads in order."""
    values = [
        (key, value if isinstance(value, int | float) else 0, _text(value))
        for key, value in sorted(mask.items())
    ]
    return mask["name"] != "none", mask["name"], values


def _varying(all_settings: Sequence[Settings]) -> list[str]:
    keys = set().union(*all_settings)
    return [key for key in keys if len({_frozen(each.get(key, ...)) for each in all_settings}) > 1]


def _unusual(settings: Settings, all_settings: Sequence[Settings]) -> list[str]:
    """The keys whose value most of the families that have them do not share."""
    unusual = []
    for key in settings.keys() - IMPLIED:
        values = [each[key] for each in all_settings if key in each]
        if values.count(settings[key]) <= len(values) / 2:
            unusual.append(key)
    return unusual


def _frozen(value: Any) -> Hashable:
    """A JSON value as a dictionary key. Unlike its text, this makes 1 and 1.0 the same."""
    if isinstance(value, Mapping):
        return frozenset((key, _frozen(item)) for key, item in value.items())
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _label(name: str, settings: Settings, keys: Iterable[str]) -> str:
    shown = ", ".join(f"{key}={_text(settings[key])}" for key in sorted(keys) if key in settings)
    return f"{name} ({shown})" if shown else name


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value[:10] if CHECKSUM.fullmatch(value) else value
    return json.dumps(value).removesuffix(".0")
