"""Reading finished run folders, without torch."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from configs.errors import InputError
from datamodules.files.records import REMEDY, read_json, read_parquet
from datamodules.files.storage import check_format, digest
from datamodules.stored.settings import Settings, later_defaults

FORMAT = 2
RECORD, METRICS, SCORES, PREDICTIONS = "run.json", "metrics.json", "scores.parquet", "predictions.json"
TRAINING_PASSAGES = "training_passages.parquet"
SCORED, SPLIT_RECORD = "scored", "split.json"
"""The folder with a subfolder for each further file that a run was scored on, and what describes each."""
DETAILS = ("seen", "type", "gold", "prediction", "probability")
RESCORE = "Repeat the run's command, which scores its model again."


@dataclass(frozen=True, eq=False)
class Run:
    """A finished run's scores on one split."""

    folder: Path
    settings: Settings
    """All that decides the result, with the precision that was really used."""
    metrics: dict[str, float]
    scores: pd.DataFrame
    """A row per question, sorted by its id: `passage`, each metric in percent, and from format 2 on the gold
    answer's `log_likelihood` in nats."""
    details: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The same rows, with those of `DETAILS` that the run stored."""
    split: str = "validation"
    """Or `test`, or the name of a file that `evaluate` scored."""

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
    """Every run at any depth under the roots, once for each split that it was scored on."""
    found = FoundRuns()
    for folder in run_folders(roots):
        settings = _full_settings(read_record(folder / RECORD))
        if not (folder / METRICS).exists():
            found.unfinished.append(folder)
        elif settings.get("data.task") == "gaze":
            found.gaze_predictors.append(folder)
        else:
            found.finished.append(Run(folder, settings, read_metrics(folder), *_read_scores(folder / SCORES)))
            for record in sorted(folder.glob(f"{SCORED}/[!.]*/{SPLIT_RECORD}")):
                found.finished.append(_further_split(folder, settings, record))
    return found


def split_folder(run: Path, name: str, content: str, changes: Settings | None = None) -> Path:
    """Where a run keeps its scores on a further file, which has that checksum, with some changed settings."""
    stem = re.sub(r"[^\w-]+", "_", name)
    return run / SCORED / f"{stem}-{digest(content, changes or {})[:8]}"


def _further_split(folder: Path, settings: Settings, path: Path) -> Run:
    record = read_json(path)
    check_format(record.get("format"), FORMAT, path)
    if not isinstance(record.get("settings"), dict) or "name" not in record:
        raise InputError(f"{path} lacks the split's name or settings. Delete its folder, and score again.")
    scores, details = _read_scores(path.with_name(SCORES))
    metrics = read_metrics(path.parent)
    return Run(folder, settings | record["settings"], metrics, scores, details, str(record["name"]))


def _full_settings(record: dict[str, Any]) -> Settings:
    defaults = {key: value for key, value in later_defaults().items() if key.startswith(("data.", "gaze."))}
    used = {"trainer.precision": record["precision"]} if "precision" in record else {}
    return defaults | record["settings"] | used


def run_folders(roots: Sequence[Path]) -> Iterator[Path]:
    """Links are followed, and a folder reached in two ways is visited once."""
    visited = set()
    for root in roots:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Give the folder that holds the runs.")
        for folder, children, files in os.walk(root, onerror=_refuse_unreadable, followlinks=True):
            real = Path(folder).resolve()
            if real in visited:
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


def read_metrics(folder: Path) -> dict[str, float]:
    metrics = read_json(folder / METRICS)
    if not metrics or not all(isinstance(value, int | float) for value in metrics.values()):
        raise InputError(f"{folder / METRICS} holds no scores. {RESCORE}")
    return metrics


def _read_scores(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    scores = read_parquet(path)
    if not {"question", "passage"} < set(scores) or scores.empty:
        raise InputError(f"{path} needs rows with a question, a passage and a score. {REMEDY}")
    scores = scores.set_index("question").sort_index()
    details = scores.filter(DETAILS)
    values = scores.drop(columns=["passage", *details]).apply(pd.to_numeric, errors="coerce").astype(float)
    faults = {
        "occurs twice": scores.index.duplicated(),
        "has no id": scores.index.isna(),
        "has no passage": scores["passage"].isna(),
        "lacks a score": ~np.isfinite(values).all(axis=1),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"{path}: question {scores.index[rows][0]} {fault}. {REMEDY}")
    return scores[["passage"]].join(values), details
