"""A run's folder: who may write it, and what it holds."""

import json
import logging
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from configs.errors import InputError
from datamodules.files.records import read_json, read_parquet
from datamodules.files.storage import write_json, write_text
from datamodules.stored.runs import (
    FORMAT,
    METRICS,
    PREDICTIONS,
    RECORD,
    SCORES,
    read_metrics,
    read_record,
    split_folder,
)
from experiments.runs.plan import Plan
from lightning_modules.model_files import is_whole_model

log = logging.getLogger(__name__)

LIBRARIES = {
    "gazetune",
    "torch",
    "lightning",
    "transformers",
    "tokenizers",
    "torchmetrics",
    "numpy",
    "wordfreq",
}


@dataclass(frozen=True)
class RunFolder:
    plan: Plan

    def __post_init__(self) -> None:
        """Refuse a folder that holds anything but this same run."""
        if (self.path / RECORD).exists():
            record = read_record(self.path / RECORD)
            if record["hash"] != self.plan.hash:
                old, new = record["settings"], self.plan.settings
                changed = [
                    f"{k}: {old.get(k)} there, {new.get(k)} now"
                    for k in old | new
                    if old.get(k) != new.get(k)
                ]
                which = "; ".join(changed[:4]) or "the snapshots"
                raise InputError(
                    f"{self.path} holds a run with other settings ({which}). "
                    "Choose another run_dir, or leave run_dir out."
                )
        elif self.path.is_file() or any(self.path.glob("[!.]*")):
            raise InputError(f"{self.path} is neither empty nor a run folder. Choose another run_dir.")

    @property
    def path(self) -> Path:
        return self.plan.folder

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.ckpt"

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def metrics(self) -> dict[str, float] | None:
        """The validation scores, or None while training or scoring is still to be done."""
        if not (self.path / METRICS).exists():  # It is written last.
            return None
        if self.plan.config.fit and not is_whole_model(self.model):
            raise InputError(
                f"The run in {self.path} was finished, but has lost its model or a part of it. "
                "Restore model/ from a copy, or delete the run's folder to train it again."
            )
        try:
            metrics = read_metrics(self.path)
            if "questions" in metrics:
                read_parquet(self.path / SCORES)
            read_json(self.path / PREDICTIONS)
        except InputError:
            log.warning("The run in %s has lost some of its scores, so it needs scoring again.", self.path)
            return None
        return metrics

    @property
    def is_finished(self) -> bool:
        """Whether repeating the command would leave nothing to do."""
        test = self.plan.checksums.get("test")
        return self.metrics is not None and (not test or split_folder(self.path, "test", test).exists())

    @property
    def precision(self) -> str:
        """That of the run's earlier part, so that `auto` stays the same when it resumes on other hardware."""
        begun = self.checkpoint.exists() or self.model.exists()
        earlier = read_record(self.path / RECORD).get("precision") if begun else None
        return earlier or self.plan.config.trainer.precision

    @contextmanager
    def claim(self, **facts: Any) -> Iterator[None]:
        """Hold the folder for this process alone. The system frees the lock however the process ends."""
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another process is running {self.path}. Wait for it, or stop it.") from None
        except OSError as error:
            raise InputError(
                f"Could not write {self.path}: {error.strerror}. Choose another runs_dir."
            ) from error
        try:
            self.__post_init__()  # Another process may have come and gone since.
            for partial in list(self.path.rglob(".partial-*")):
                shutil.rmtree(partial) if partial.is_dir() else partial.unlink(missing_ok=True)
            self._describe(facts)
            yield
        finally:
            lock.release()

    def _describe(self, facts: dict[str, Any]) -> None:
        plan, gaze = self.plan, self.plan.config.gaze
        installed = {
            name: found.version for name in sorted(LIBRARIES) for found in metadata.distributions(name=name)
        }
        record = {
            "format": FORMAT,
            "hash": plan.hash,
            "settings": plan.settings,
            "model_revision": plan.model.revision,
            "checksums": plan.checksums | {"gaze": plan.gaze.content},
            "gaze_files": {
                "path": list(map(_absolute, gaze.path)),
                "text": gaze.text and _absolute(gaze.text),
            },
            "versions": {"python": platform.python_version()} | installed,
        }
        write_json(self.path / RECORD, record | facts)
        config = json.loads(json.dumps(asdict(plan.config)))  # Choices become plain strings.
        write_text(self.path / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))


def _absolute(path: str) -> str:
    """A corpus may also be given by name."""
    file = Path(path).expanduser()
    return str(file.resolve()) if file.exists() else path
