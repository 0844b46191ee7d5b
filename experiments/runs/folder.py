"""A run's folder: who may write it, and what it holds."""

import json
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
from datamodules.files.records import read_json
from datamodules.files.storage import write_text
from datamodules.stored.runs import FORMAT, METRICS, RECORD, read_record
from experiments.runs.plan import Plan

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
        """Written last, so only a finished run has them."""
        return read_json(self.path / METRICS) if (self.path / METRICS).exists() else None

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

    def write_json(self, name: str, value: object) -> None:
        write_text(self.path / name, json.dumps(value, indent=1, ensure_ascii=False) + "\n")

    def _describe(self, facts: dict[str, Any]) -> None:
        plan = self.plan
        installed = {
            name: found.version for name in sorted(LIBRARIES) for found in metadata.distributions(name=name)
        }
        record = {
            "format": FORMAT,
            "hash": plan.hash,
            "settings": plan.settings,
            "model_revision": plan.model.revision,
            "checksums": plan.checksums | {"gaze": plan.gaze.content},
            "versions": {"python": platform.python_version()} | installed,
        }
        self.write_json(RECORD, record | facts)
        config = json.loads(json.dumps(asdict(plan.config)))  # Choices become plain strings.
        write_text(self.path / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
