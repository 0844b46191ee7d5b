"""Options of `analyze.py compare`."""

from dataclasses import dataclass
from enum import StrEnum, auto

from configs.errors import InputError


class Logger(StrEnum):
    wandb = auto()
    none = auto()


class Passages(StrEnum):
    unseen = auto()
    all = auto()


@dataclass(kw_only=True)
class CompareConfig:
    runs: list[str]
    """A folder that holds runs, at any depth; or several, as in runs=[first,second]."""
    out: str | None = None
    """The folder for the tables, plot and page. By default, `comparison` within the first folder of runs."""
    metric: str | None = None
    """The score that is tested: exact_match or accuracy by default, or another, such as f1, macro_f1 or
    log_likelihood. Choose it before you look."""
    passages: Passages = Passages.unseen
    """Whether the verdict leaves out the questions whose passage also occurs in training."""
    logger: Logger = Logger.wandb
    """Also log the tables and the plot to W&B, which stays offline if you are not logged in."""
    project: str = "gazetune"
    """The W&B project."""

    def __post_init__(self) -> None:
        if not self.runs or not all(self.runs):
            raise InputError("Give runs=...: a folder that holds runs.")
