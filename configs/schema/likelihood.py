"""The options of `analyze.py likelihood`."""

from dataclasses import dataclass, field
from enum import StrEnum

from configs.schema.checks import require, require_at_least
from configs.schema.mask import Measure
from configs.schema.signals import SignalOptions

MOST_SPILLOVER = 10

ReadingMeasure = StrEnum("ReadingMeasure", [*Measure, "rereading"])  # type: ignore[misc]


class Baseline(StrEnum):
    auto = "auto"
    standard = "standard"
    strict = "strict"


@dataclass(kw_only=True)
class LikelihoodConfig(SignalOptions):
    model: list[str] = field(default_factory=list)
    """gpt2, smollm, bert or other short names, hub ids, model folders, or run folders for their final
    weights. RUN@STEP names the weights saved at a snapshot step."""
    signals: list[str] = field(default_factory=lambda: ["surprisal"])
    """What to rank: signals of each model, as for `analyze.py signals`, and columns of the corpus."""
    baseline: Baseline = Baseline.auto
    """standard is length, log frequency and their product. strict adds their curves, position and the other
    controls of `regress`. auto is strict if a model gives any signal but surprisal and entropy."""
    controls: list[str] = field(default_factory=list)
    """Columns of the corpus to add to the baseline, such as a part of speech. Text counts as categories."""
    length_column: str | None = None
    """A column of the corpus to use as the baseline's word length."""
    frequency_column: str | None = None
    """A column of the corpus to use as the baseline's log frequency."""
    target: ReadingMeasure = ReadingMeasure["gd"]
    """The gaze measure to predict. gd is first-pass time, and rereading is trt less gd."""
    spillover: int = 3
    """How many words before a word also help to predict its time."""
    folds: int = 10
    """Cross-validation folds. No text is in two."""
    random_weights: bool = True
    """Test each signal but surprisal and entropy against a twin of its model with random weights."""
    where_possible: bool = False
    """Rank each model on those of the signals that it can give, in place of refusing the others."""
    seed: int = 0
    """For the folds and the random weights."""
    out: str = "reports/likelihood"
    """The folder for the report, its figure and its tables."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(bool(self.corpus), "Give corpus=FILE, with the reading times to predict.")
        require(bool(self.signals), "Give signals=, as in signals=[surprisal].")
        require(len(set(self.model)) == len(self.model), "model= names a model twice. Name each once.")
        require(0 <= self.spillover <= MOST_SPILLOVER, f"spillover= is from 0 to {MOST_SPILLOVER} words.")
        require_at_least(2, "", self, "folds")
        require_at_least(0, "", self, "seed")
