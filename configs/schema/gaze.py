"""Where gaze comes from, and how a predictor of it is trained."""

from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from typing import Self

from configs.schema.checks import require, require_at_least
from configs.schema.corpus import CorpusOptions

WITHHELD = "<withheld>"
"""Stands in a model folder for the path of an eye-tracking file, which could name a participant."""


class Missing(StrEnum):
    error = auto()
    predict = auto()
    drop = auto()


class QuestionWords(StrEnum):
    predicted = auto()
    flat = auto()


class ScoringGaze(StrEnum):
    measured = auto()
    predicted = auto()
    none = auto()


class Loss(StrEnum):
    absolute = auto()
    squared = auto()


@dataclass(kw_only=True)
class GazeConfig(CorpusOptions):
    name: str = "auto"
    """Set by `gaze=`. `auto` is the data set's own measured gaze if it has any, else `lexical`."""
    first_pass_only: bool | None = False
    """Set ffd, gd and gpt to 0 for a word that was skipped on the first pass and read later."""
    path: list[str] = field(default_factory=list)
    """For `gaze=measured`: eye-tracking files. Without any, the data set's own gaze."""
    checkpoint: list[str] = field(default_factory=list)
    """For `gaze=roberta`: run folders of `data=cmcl`, whose predictions are averaged."""
    weights: str | None = None
    """For the lexical predictor: a file from `analyze.py fit_lexical`, in place of the built-in one."""
    missing: Missing = Missing.error
    """What happens to a question whose passage has no measured gaze."""
    questions: QuestionWords = QuestionWords.predicted
    """Beside a measured passage, question words get predicted gaze, or all get the passage's mean."""
    at_test: ScoringGaze | None = None
    """The gaze that the model gets when it is scored. By default, the kind that it was trained with."""

    def __post_init__(self) -> None:
        if self.name == "auto" and (self.path or self.checkpoint):
            self.name = "measured" if self.path else "roberta"
        require(self.name != "roberta" or bool(self.checkpoint), "gaze=roberta needs gaze.checkpoint=RUN.")
        require(self.name == "measured" or not self.path, f"gaze.path needs gaze=measured, not {self.name}.")
        require(self.name != "lexical" or not self.checkpoint, "gaze.checkpoint needs gaze=roberta.")

    def without_files(self) -> Self:
        """For another source: what described these files is dropped, and how gaze is treated is kept."""
        described: dict = dict.fromkeys(["condition", "text", "unit", "encoding", "empty_is_skip"])
        return replace(self, name="auto", path=[], columns={}, **described)


@dataclass(kw_only=True)
class PredictorConfig:
    pretrain: str | None = None
    """For `data=cmcl`: a corpus to train on first. By default, `provo.csv` if `data.path` holds one."""
    pretrain_epochs: int = 3
    """Passes over that corpus; 0 leaves it out."""
    lexical: bool = True
    """Start from the lexical predictor's values, and learn only a correction."""
    loss: Loss = Loss.absolute
    """The error that is minimised."""

    def __post_init__(self) -> None:
        require_at_least(0, "predictor.", self, "pretrain_epochs")
