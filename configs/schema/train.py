"""The options of `train.py`."""

import math
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions


class Task(StrEnum):
    span = auto()
    choice = auto()
    gaze = auto()


class Shape(StrEnum):
    standard = auto()
    weakened = auto()
    augmented = auto()
    learned = auto()


class Formula(StrEnum):
    default = auto()
    literal = auto()
    released = auto()


class Control(StrEnum):
    none = auto()
    shuffled = auto()
    frequency = auto()
    length = auto()


class Measure(StrEnum):
    trt = auto()
    ffd = auto()
    gd = auto()
    gpt = auto()
    nfix = auto()
    fixprop = auto()


class Missing(StrEnum):
    error = auto()
    predict = auto()
    drop = auto()


class QuestionWords(StrEnum):
    predicted = auto()
    flat = auto()


class Split(StrEnum):
    validation = auto()
    test = auto()


class Loss(StrEnum):
    absolute = auto()
    squared = auto()


class Launcher(StrEnum):
    local = auto()
    slurm = auto()


PRECISIONS = ("auto", "32-true", "bf16-mixed", "16-mixed")


def require(holds: bool, message: str) -> None:
    if not holds:
        raise InputError(message)


def require_at_least(lowest: float, prefix: str, config: object, *names: str) -> None:
    for name in names:
        value = getattr(config, name)
        require(
            value is None or lowest <= value < math.inf,
            f"{prefix}{name}={value}: it must be {lowest} or more.",
        )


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


@dataclass(kw_only=True)
class MaskConfig:
    name: str = "none"
    """The label in folder names and tables. Set by `mask=`."""
    measure: Measure | None = None
    """The gaze measure that the mask is made of. Set by `mask=`."""
    shape: Shape | None = None
    """Which built-in hook turns gaze into a bias. Set by `mask=`."""
    formula: Formula = Formula.default
    """Ours, the paper's text, or the paper's released code."""
    scale: float = 1.0
    """The bias is multiplied by this, in logits. The paper's 1e-4 is 1 here."""
    layers: list[int] | None = None
    """The layers that take part, from 0, as in `[0,1,-1]`. All by default."""
    heads: list[int] | None = None
    """The heads of those layers that take part. All by default."""
    control: Control = Control.none
    """Keep the values and give them to other words of the passage: at random, by rarity or by length."""
    auxiliary: float = 0.0
    """The weight of a loss that pulls the chosen heads' CLS attention toward gaze."""
    lr: float = 1e-2
    """The learning rate of the hook's own parameters."""
    _target_: str | None = None
    """A `BiasHook` class of your own, as `module.Class`."""
    options: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments for that class, as in `mask.options.width=3`."""

    @property
    def biases(self) -> bool:
        return self.shape is not None or self._target_ is not None

    @property
    def uses_gaze(self) -> bool:
        return self.biases or self.auxiliary > 0

    def __post_init__(self) -> None:
        require(math.isfinite(self.scale), f"mask.scale={self.scale}: it must be a finite number of logits.")
        require_at_least(0, "mask.", self, "auxiliary", "lr")
        require(
            [] not in (self.layers, self.heads), "mask.layers and mask.heads cannot be empty. Use mask=none."
        )
        require(
            self.measure is not None or not self.uses_gaze, "Give mask.measure=trt, ffd or another measure."
        )
        require(self._target_ is not None or not self.options, "mask.options needs a class in mask._target_.")
        if self._target_ is not None:
            self.shape = None
            if self.name == "none" or self.name.partition("_")[0] in list(Shape):
                self.name = f"{self._target_.rpartition('.')[2]}_{self.measure}"
        require(self.name != "none" or not self.uses_gaze, "mask=none uses no gaze. Choose another mask=.")


@dataclass(kw_only=True)
class GazeConfig(CorpusOptions):
    name: str = "auto"
    """Set by `gaze=`. `auto` is the data set's own measured gaze if it has any, else `lexical`."""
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

    def __post_init__(self) -> None:
        if self.name == "auto" and (self.path or self.checkpoint):
            self.name = "measured" if self.path else "roberta"
        require(self.name != "roberta" or bool(self.checkpoint), "gaze=roberta needs gaze.checkpoint=RUN.")
        require(self.name == "measured" or not self.path, f"gaze.path needs gaze=measured, not {self.name}.")
        require(self.name != "lexical" or not self.checkpoint, "gaze.checkpoint needs gaze=roberta.")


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
class TrainerConfig:
    max_steps: int | None = None
    """Optimizer steps. Takes the place of `trainer.max_epochs`."""
    max_epochs: int = 2
    """Passes over the training questions."""
    precision: str = "auto"
    """32-true, bf16-mixed or 16-mixed. `auto` is bf16 where the hardware has it, else 32-true."""
    gradient_clip_val: float = 1.0
    """The largest gradient norm; 0 for no limit."""
    accelerator: str = "auto"
    """cpu or cuda. `auto` takes a GPU if there is one."""
    strategy: str = "auto"
    """Set by `trainer=`."""
    devices: str = "1"
    """Processes on each node: a number, a list of GPUs, or `auto` for all."""
    num_nodes: int = 1
    """Machines."""
    accumulate_grad_batches: int | None = None
    """Into how many parts each process splits its share of a batch. By default, as few as fit in memory."""
    val_check_interval: int | None = None
    """Also validate every N optimizer steps."""
    log_every_n_steps: int = 10
    """Steps between points on the curves."""
    deterministic: bool = False
    """Use only kernels that repeat exactly. A CPU always does."""
    enable_progress_bar: bool = True
    """Show the step, the loss and the time left."""

    def __post_init__(self) -> None:
        self.precision = {"32": "32-true", "bf16": "bf16-mixed", "16": "16-mixed"}.get(
            self.precision, self.precision
        )
        require(
            self.precision in PRECISIONS,
            f"Unknown trainer.precision '{self.precision}'. Choose from: {', '.join(PRECISIONS)}.",
        )
        counts = "max_steps", "max_epochs", "num_nodes", "accumulate_grad_batches", "val_check_interval"
        require_at_least(1, "trainer.", self, *counts, "log_every_n_steps")
        require_at_least(0, "trainer.", self, "gradient_clip_val")


@dataclass(kw_only=True)
class LoggerConfig:
    name: str = "wandb"
    """Set by `logger=`."""
    project: str = "gazetune"
    """The W&B project."""
    entity: str | None = None
    """The W&B team or user; your default one if unset."""
    group: str | None = None
    """By default, runs that differ only in seed share a group."""
    tags: list[str] = field(default_factory=list)
    """Added to the tags for data, model and mask."""


@dataclass(kw_only=True)
class SweepConfig:
    grid: dict[str, str] = field(default_factory=dict)
    """For `-m`: the values of each swept key. Presets fill it; the command line overrides it."""
    launcher: Launcher = Launcher.local
    """Where jobs run."""
    jobs_per_gpu: int = 1
    """Local jobs that share one GPU. Without a GPU: jobs at a time."""
    slurm: dict[str, Any] = field(default_factory=dict)
    """Submitit's parameters, as in `sweep.slurm.slurm_partition=gpu sweep.slurm.timeout_min=240`."""

    def __post_init__(self) -> None:
        require_at_least(1, "sweep.", self, "jobs_per_gpu")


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
        require_at_least(1, "", self, "batch_size")
        require_at_least(16, "", self, "max_length")
        require(
            self.data.task != Task.gaze or not self.mask.uses_gaze, "A gaze predictor takes only mask=none."
        )
        if not self.mask.uses_gaze:  # So that a grid over mask options holds one baseline, not many.
            self.mask = MaskConfig()
        if self.gaze.name == "auto":
            self.gaze.name = "measured" if self.data.name == "gaze_qa" else "lexical"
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
