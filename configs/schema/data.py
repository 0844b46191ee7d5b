"""What a run trains and is scored on."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from configs.schema.checks import require, require_at_least


class Split(StrEnum):
    validation = auto()
    test = auto()


@dataclass(kw_only=True)
class DataConfig:
    name: str = "sample"
    """The data set. Set by `data=`."""
    task: str = "span"
    """What is trained. Set by `data=`."""
    path: str | None = None
    """A local copy of the data set, in place of a download."""
    train: str | None = None
    """One file to train on, in any format that is read."""
    val: str | None = None
    """One file to score on."""
    test: str | None = None
    """One more file, which is scored once, after training."""
    label: str | None = None
    """For `data=classification`: the column that holds each text's label."""
    classes: list[str] = field(default_factory=list)
    """The labels that the model chooses from. By default, all that the data holds."""
    folds: int | None = None
    """Pool the training and validation questions, and split them by passage into this many folds."""
    fold: int = 0
    """The fold that is scored, from 0. The run trains on the others."""
    train_limit: int | None = None
    """Train on only N questions, drawn by `seed`."""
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

    @property
    def predicts_gaze(self) -> bool:
        """Whether the run learns from eye-tracking files, not from questions."""
        return self.task == "gaze"

    @property
    def is_bundled_sample(self) -> bool:
        return self.name.startswith("sample") and not (self.path or self.train or self.val)

    def __post_init__(self) -> None:
        require_at_least(1, "data.", self, "limit", "train_limit", "max_answer_length")
        require_at_least(0, "data.", self, "overlap", "fold")
        require_at_least(2, "data.", self, "folds")
        require(
            self.fold < (self.folds or 1),
            f"data.fold={self.fold} needs data.folds={self.fold + 1} or more. Folds count from 0.",
        )
        require(
            not self.predicts_gaze or not (self.folds or self.test or self.train_limit),
            "A gaze predictor takes no data.folds, data.test or data.train_limit.",
        )
