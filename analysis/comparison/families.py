"""Sorting runs into arms, which differ only in seed, and families, which also differ in mask."""

import json
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from configs.errors import InputError
from datamodules.corpora.qa.onestop import PARAGRAPH_IN_ID
from datamodules.stored.runs import Run

Settings = dict[str, Any]

# Worth a place in a label even between masks of different names; other keys then only restate the name.
DIALS = ("scale", "formula", "layers", "heads", "auxiliary")
# A title names the data and the model, and others have other checksums anyway.
IMPLIED = {"data.name", "data.task", "data.content", "model.name", "model.content"}
CHECKSUM = re.compile("[0-9a-f]{16,}")


@dataclass(frozen=True, eq=False)
class Arm:
    label: str
    mask: Settings
    """The `mask.*` settings without that prefix, and without `control`."""
    control: str
    runs: list[Run]
    """One for each seed, in order."""

    @property
    def seeds(self) -> list[int]:
        return [run.seed for run in self.runs]

    def scores(self, metric: str) -> np.ndarray:
        """[seeds, questions]"""
        return np.stack([run.scores[metric].to_numpy() for run in self.runs])


@dataclass(frozen=True, eq=False)
class Family:
    title: str
    """The data and model, and each setting that tells this family from another."""
    arms: list[Arm]
    """No mask first; each mask is followed by its controls."""

    @property
    def baseline(self) -> Arm | None:
        return next((arm for arm in self.arms if arm.mask["name"] == "none"), None)

    @property
    def metrics(self) -> list[str]:
        return list(self.arms[0].runs[0].scores.columns.drop("passage"))

    @property
    def passages(self) -> np.ndarray:
        """[questions]: each question's passage, numbered from 0.

        OneStop asks the same questions of three versions of a paragraph, which therefore count as one.
        """
        passages = self.arms[0].runs[0].scores["passage"]
        paragraphs = passages.index.astype(str).str.extract(PARAGRAPH_IN_ID, expand=False)
        return pd.factorize(np.where(paragraphs.isna(), passages.astype(str), paragraphs))[0]

    def controls(self, arm: Arm) -> list[Arm]:
        if arm.control != "none":
            return []
        return [other for other in self.arms if other.mask == arm.mask and other is not arm]


def drop_copies(runs: Iterable[Run]) -> tuple[list[Run], list[tuple[Run, Run]]]:
    """The first run of each arm and seed; and every later one, with the run that stands for it."""
    groups = _group(runs, lambda run: (_shared(run), _mask(run), run.seed))
    return [first for first, *_ in groups], [(copy, first) for first, *rest in groups for copy in rest]


def families(runs: Sequence[Run]) -> list[Family]:
    """Runs without copies, as families."""
    groups = _group(runs, _shared)
    shared = [_shared(group[0]) for group in groups]
    found = []
    for group, settings in zip(groups, shared, strict=True):
        _check_same_questions(group)
        name = _name(settings)
        among_namesakes = _varying([other for other in shared if _name(other) == name])
        keys = sorted({*among_namesakes, *_unusual(settings, shared)})
        found.append(Family(_label(name, settings, keys), _arms(group)))
    return sorted(found, key=lambda family: family.title)


def _arms(runs: Sequence[Run]) -> list[Arm]:
    groups = _group(runs, _mask)
    masks = [_mask(group[0]) for group in groups]
    controls = [mask.pop("control") for mask in masks]
    dials = [key for key in DIALS if len({_frozen(mask[key]) for mask in masks if key in mask}) > 1]
    arms = []
    for group, mask, control in zip(groups, masks, controls, strict=True):
        among_namesakes = _varying([other for other in masks if other["name"] == mask["name"]])
        keys = sorted({*among_namesakes, *(key for key in dials if key in mask)})
        label = _label(mask["name"], mask, keys) + ("" if control == "none" else f", {control} control")
        arms.append(Arm(label, mask, control, sorted(group, key=lambda run: run.seed)))
    return sorted(arms, key=_place)


def _place(arm: Arm) -> tuple:
    """Numbers sort by value, so that a sweep of scales reads in order."""
    values = [
        (key, value if isinstance(value, int | float) else 0, _text(value))
        for key, value in sorted(arm.mask.items())
    ]
    return arm.mask["name"] != "none", arm.mask["name"], values, arm.control != "none", arm.control


def _check_same_questions(runs: Sequence[Run]) -> None:
    first = runs[0]
    for run in runs[1:]:
        same_metrics = set(run.scores) == set(first.scores)
        if not (same_metrics and run.scores["passage"].equals(first.scores["passage"])):
            raise InputError(
                f"{first.folder} and {run.folder} have the same settings but were scored on different "
                f"{'questions' if same_metrics else 'metrics'}. Repeat one of them, or move it away."
            )


def _shared(run: Run) -> Settings:
    return {key: value for key, value in run.settings.items() if key.split(".")[0] not in ("seed", "mask")}


def _mask(run: Run) -> Settings:
    keys = (key for key in run.settings if key.startswith("mask."))
    return {"control": "none"} | {key.removeprefix("mask."): run.settings[key] for key in keys}


def _group(runs: Iterable[Run], key: Callable[[Run], object]) -> list[list[Run]]:
    groups: dict[Hashable, list[Run]] = {}
    for run in runs:
        groups.setdefault(_frozen(key(run)), []).append(run)
    return list(groups.values())


def _varying(all_settings: Sequence[Settings]) -> list[str]:
    keys = sorted({key for settings in all_settings for key in settings})
    return [key for key in keys if len({_frozen(each.get(key, ...)) for each in all_settings}) > 1]


def _unusual(settings: Settings, all_settings: Sequence[Settings]) -> list[str]:
    """The keys whose value most of the families that have them do not share."""
    return [
        key
        for key in settings.keys() - IMPLIED
        if np.mean([each[key] == settings[key] for each in all_settings if key in each]) <= 0.5
    ]


def _frozen(value: Any) -> Hashable:
    """A JSON value as a dictionary key. Unlike its text, this makes 1 and 1.0 the same."""
    if isinstance(value, Mapping):
        return frozenset((key, _frozen(item)) for key, item in value.items())
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _name(settings: Settings) -> str:
    return f"{settings.get('model.name')} on {settings.get('data.name')}"


def _label(name: str, settings: Settings, keys: Sequence[str]) -> str:
    shown = ", ".join(f"{key}={_text(settings[key])}" for key in keys if key in settings)
    return f"{name} ({shown})" if shown else name


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value[:10] if CHECKSUM.fullmatch(value) else value
    return json.dumps(value).removesuffix(".0")
