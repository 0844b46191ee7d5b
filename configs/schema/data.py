"""What a run trains and is scored on."""

from dataclasses import dataclass
from enum import StrEnum, auto

from configs.schema.checks import require_at_least


class Task(StrEnum):
    span = auto()
    choice = auto()
    gaze = auto()


class Split(StrEnum):
    validation = auto()
    test = auto()


@dataclass(kw_only=True)
class DataConfig:
    name: str = "sample"
    """Which reader finds the splits. Set by `data=`."""
    task: Task = Task.span
    """What is trained. Set by `data=`."""
    path: str | None = None
    """A local copy of the data set, in place of a download."""
    train: str | None = None
    """One file to train on, in any format that is read."""
    val: str | None = None
    """One file to score on."""
    split: Split = Split.validation
    """Which split of the data set is scored."""
    level: str = "all"
    """RACE: middle or high. OneStopQA: Adv, Int or Ele."""
    limit: int | None = None
    """Use only the first N questions of each split."""
    language: str = "en"
    """The code of the text's language, for `mask.control=frequency` and for training a gaze predictor."""
    overlap: int = 128
    """Tokens that neighbouring windows of a long passage share; at most half a window."""
    max_answer_length: int = 30
    """The longest span that is predicted, in tokens."""

    def __post_init__(self) -> None:
        require_at_least(1, "data.", self, "limit", "max_answer_length")
        require_at_least(0, "data.", self, "overlap")
