"""The options of `train.py`."""

from dataclasses import dataclass, field

from configs.schema.checks import require, require_at_least
from configs.schema.data import DataConfig
from configs.schema.execution import LoggerConfig, SweepConfig, TrainerConfig
from configs.schema.gaze import GazeConfig, Missing, PredictorConfig, QuestionWords, ScoringGaze
from configs.schema.mask import Control, Formula, MaskConfig, Measure, Shape

__all__ = [
    "Control",
    "Formula",
    "GazeConfig",
    "MaskConfig",
    "Measure",
    "Missing",
    "QuestionWords",
    "ScoringGaze",
    "Shape",
    "TrainConfig",
]


@dataclass(kw_only=True)
class ModelConfig:
    name: str = "google-bert/bert-base-cased"
    """A hub id, a model folder or a run folder."""
    revision: str | None = None
    """A commit, tag or branch on the hub."""
    random_weights: bool = False
    """Keep the architecture and the tokenizer, and draw the weights anew from `seed`."""
    dropout: float | None = None
    """Replace every dropout rate of the model."""

    def __post_init__(self) -> None:
        require(0 <= (self.dropout or 0) < 1, f"model.dropout={self.dropout}: it must be from 0 to below 1.")


@dataclass(kw_only=True)
class SnapshotsConfig:
    count: int = 16
    """How many steps are stored: 0, and others spaced exponentially from 1 to the last."""
    size: int = 200
    """How many validation questions make the probe set."""
    questions: str | None = None
    """A file of questions to probe with, all of them, in place of validation questions."""
    bias: bool = False
    """Leave the gaze bias on. A comparison with the same gaze is then circular."""
    weights: bool = False
    """Save the model at those steps too."""

    def __post_init__(self) -> None:
        require(
            self.count == 0 or self.count >= 2, f"snapshots.count={self.count}: it must be 0, or 2 or more."
        )
        require_at_least(1, "snapshots.", self, "size")
        require(self.count > 0 or self.questions is None, "snapshots.questions needs snapshots=exponential.")


@dataclass(kw_only=True)
class TrainConfig:
    seed: int = 0
    """Decides new weights, batch order, dropout and the shuffled control."""
    run_dir: str | None = None
    """The run's folder. By default it is named after the settings, under `runs_dir`."""
    runs_dir: str = "runs"
    """Where run folders are made."""
    fit: bool = True
    """With false, only score and take one snapshot."""
    batch_size: int = 8
    """Questions in an optimizer step, over all devices."""
    lr: float = 2e-5
    """AdamW's peak learning rate, which decays linearly to 0."""
    warmup: int = 0
    """Steps over which the rate rises from 0."""
    weight_decay: float = 0.01
    """AdamW's, on matrices only."""
    max_length: int = 384
    """Tokens in one input."""
    checkpoint_minutes: float = 10.0
    """Time between checkpoints to resume from; 0 saves at every step."""
    model: ModelConfig = field(default_factory=ModelConfig)
    data: DataConfig = field(default_factory=DataConfig)
    mask: MaskConfig = field(default_factory=MaskConfig)
    gaze: GazeConfig = field(default_factory=GazeConfig)
    predictor: PredictorConfig = field(default_factory=PredictorConfig)
    snapshots: SnapshotsConfig = field(default_factory=SnapshotsConfig)
    trainer: TrainerConfig = field(default_factory=TrainerConfig)
    logger: LoggerConfig = field(default_factory=LoggerConfig)
    sweep: SweepConfig = field(default_factory=SweepConfig)

    def __post_init__(self) -> None:
        require_at_least(0, "", self, "seed", "lr", "warmup", "weight_decay", "checkpoint_minutes")
        require(self.seed < 2**64, f"seed={self.seed}: it must be below 2**64.")
        require_at_least(1, "", self, "batch_size")
        require_at_least(16, "", self, "max_length")
        require(
            not self.data.predicts_gaze or not self.mask.uses_gaze, "A gaze predictor takes only mask=none."
        )
        if not self.mask.uses_gaze:  # So that a grid over mask options holds one baseline, not many.
            self.mask = MaskConfig()
        if self.gaze.name == "auto":
            self.gaze.name = "measured" if self.data.name == "gaze_qa" else "lexical"
        if self.data.label and self.fit and not (self.data.val or self.data.folds):
            self.data.folds = 5  # A lone table has no split of its own, so its first fold is scored.
        require(self.fit or not self.data.test, "With fit=false, give the file to score as data.val.")
        self._check_gaze_at_test()
        if self.gaze.name == "measured" and not self.gaze.path:
            require(
                self.data.name == "gaze_qa",
                f"data={self.data.name} has no gaze of its own. Give gaze.path=FILE.",
            )
            require(
                self.mask.measure in (None, Measure.trt),
                f"gaze_qa holds total reading time only, and no {str(self.mask.measure).upper()}. "
                "Predict it with gaze=lexical, or use a TRT mask: "
                "standard_trt, weakened_trt or augmented_trt.",
            )

    def _check_gaze_at_test(self) -> None:
        gaze = self.gaze
        if gaze.at_test == (ScoringGaze.measured if gaze.name == "measured" else ScoringGaze.predicted):
            gaze.at_test = None  # Naming the default makes no new run.
        require(gaze.at_test != ScoringGaze.measured, "gaze.at_test=measured needs gaze=measured.")
        require(
            gaze.at_test != ScoringGaze.predicted or self.mask.formula != Formula.released,
            "mask.formula=released depends on the unit, and predicted gaze is not in the unit of measured "
            "gaze. Use another formula, or gaze.at_test=none.",
        )
