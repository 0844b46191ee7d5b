"""Reading finished run folders, without torch."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from configs.errors import InputError
from datamodules.files.records import REMEDY, read_json, read_parquet
from datamodules.files.storage import check_format

FORMAT = 1
RECORD, METRICS, SCORES = "run.json", "metrics.json", "scores.parquet"


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    settings: dict[str, Any]
    """All that decides the result, by dotted key."""
    metrics: dict[str, float]
    scores: pd.DataFrame
    """A row per question, sorted by its id: `passage`, and each metric in percent."""

    @property
    def seed(self) -> int:
        return self.settings["seed"]


@dataclass
class FoundRuns:
    finished: list[Run] = field(default_factory=list)
    unfinished: list[Path] = field(default_factory=list)
    gaze_predictors: list[Path] = field(default_factory=list)
    """These answer no questions."""


def find_runs(roots: Sequence[Path]) -> FoundRuns:
    """Every run at any depth under the roots."""
    found = FoundRuns()
    for folder in _run_folders(roots):
        record = read_record(folder / RECORD)
        if not (folder / METRICS).exists():
            found.unfinished.append(folder)
        elif record["settings"].get("data.task") == "gaze":
            found.gaze_predictors.append(folder)
        else:
            metrics, scores = read_json(folder / METRICS), _read_scores(folder / SCORES)
            found.finished.append(Run(folder, record["settings"], metrics, scores))
    return found


def _run_folders(roots: Sequence[Path]) -> Iterator[Path]:
    """Links are followed, and a folder reached in two ways is visited once."""
    visited = set()
    for root in roots:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Give the folder that holds the runs.")
        for folder, children, files in os.walk(root, onerror=_refuse_unreadable, followlinks=True):
            if (real := Path(folder).resolve()) in visited:
                children.clear()
                continue
            visited.add(real)
            children.sort()
            if RECORD in files:
                yield Path(folder)


def _refuse_unreadable(error: OSError) -> None:
    raise InputError(f"Could not look for runs in {error.filename}: {error.strerror}.") from error


def read_record(path: Path) -> dict[str, Any]:
    record = read_json(path)
    settings = record.get("settings")
    if "format" in record:
        check_format(record["format"], FORMAT, path)
    if "format" not in record or not isinstance(settings, dict) or not {"seed", "mask.name"} <= set(settings):
        raise InputError(f"{path} lacks the format, seed or mask of a gazetune run. Move its folder away.")
    if not isinstance(settings["seed"], int):
        raise InputError(f"{path} has the seed {settings['seed']!r}, which is no whole number. {REMEDY}")
    return record


def _read_scores(path: Path) -> pd.DataFrame:
    scores = read_parquet(path)
    if not {"question", "passage"} < set(scores) or scores.empty:
        raise InputError(f"{path} needs rows with a question, a passage and a score. {REMEDY}")
    scores = scores.set_index("question").sort_index()
    values = scores.drop(columns="passage").apply(pd.to_numeric, errors="coerce").astype(float)
    faults = {
        "occurs twice": scores.index.duplicated(),
        "has no id": scores.index.isna(),
        "has no passage": scores["passage"].isna(),
        "lacks a score": ~np.isfinite(values).all(axis=1),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"{path}: question {scores.index[rows][0]} {fault}. {REMEDY}")
    return scores[["passage"]].join(values)
