"""Options of `analyze.py compare`."""

from dataclasses import dataclass
from enum import StrEnum, auto

from configs.errors import InputError


class Logger(StrEnum):
    wandb = auto()
    none = auto()


@dataclass(kw_only=True)
class CompareConfig:
    runs: list[str]
    """A folder that holds runs, at any depth; or several, as in runs=[first,second]."""
    out: str | None = None
    """The folder for the tables, plot and page. By default, `comparison` within the first folder of runs."""
    metric: str | None = None
    """The score that the verdict rests on; by default exact_match or accuracy. Choose it before you look."""
    logger: Logger = Logger.wandb
    """Also log the tables and the plot to W&B, which stays offline if you are not logged in."""
    project: str = "gazetune"
    """The W&B project."""

    def __post_init__(self) -> None:
        if not self.runs or not all(self.runs):
            raise InputError("Give runs=...: a folder that holds runs.")
