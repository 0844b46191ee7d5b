"""From the arguments of `train.py -m` to its jobs."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from configs.errors import InputError
from configs.schema.train import TrainConfig
from experiments.compose import compose
from experiments.runs.folder import RunFolder
from experiments.runs.plan import Plan
from experiments.terminal.options import split

MOST_JOBS = 10_000


@dataclass(frozen=True)
class Job:
    arguments: list[str]
    label: str
    """The swept keys and their values."""
    folder: RunFolder

    @property
    def config(self) -> TrainConfig:
        return self.folder.plan.config

    @property
    def log_file(self) -> Path:
        return self.folder.path.with_name(f"{self.folder.path.name}.log")

    @property
    def command(self) -> list[str]:
        return [sys.executable, str(Path(sys.argv[0]).resolve()), *self.arguments]


def expand(arguments: Sequence[str]) -> list[Job]:
    """Every job is checked here, before any starts. Jobs that would be the same run count once."""
    given = dict(map(split, arguments))
    if "${" not in given.get("run_dir", "${"):  # One folder cannot hold them all, so it becomes their parent.
        given["runs_dir"] = given.pop("run_dir")
    axes = {key: _values(text) for key, text in given.items()}
    known: dict = {}
    preset = compose([f"{key}={values[0]}" for key, values in axes.items()], known).sweep.grid
    axes = {key: _values(text) for key, text in preset.items()} | axes
    count = prod(map(len, axes.values()))
    if count > MOST_JOBS:
        raise InputError(
            f"This sweep has {count:,} jobs, and the limit is {MOST_JOBS:,}. Sweep fewer values."
        )

    jobs: dict[str, Job] = {}
    for values in product(*axes.values()):
        own = [f"{key}={value}" for key, value in zip(axes, values, strict=True)]
        label = " ".join(argument for argument, key in zip(own, axes, strict=True) if len(axes[key]) > 1)
        try:
            folder = RunFolder(Plan.of(compose(own, known)))
        except InputError as error:
            raise InputError(f"{label}: {error}" if label else str(error)) from error
        if jobs.setdefault(str(folder.path), Job(own, label, folder)).folder.plan.hash != folder.plan.hash:
            raise InputError(
                f"Two jobs would share {folder.path}. Leave run_dir out, or put every swept key in it."
            )
    return list(jobs.values())


def _values(text: str) -> list[str]:
    """Hydra's `a,b`, `range(5)` and `[0,1],[2]`. Anything else, such as an odd path, is one value."""
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
    except HydraException:
        return [text]
    if override.is_discrete_sweep():
        return [value.strip("'\"") for value in override.sweep_string_iterator()]
    return [text.strip("'\"")]
