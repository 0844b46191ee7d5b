"""How and where runs are carried out and logged."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

from configs.schema.checks import require, require_at_least

PRECISIONS = ("auto", "32-true", "bf16-mixed", "16-mixed")


class Launcher(StrEnum):
    local = auto()
    slurm = auto()


@dataclass(kw_only=True)
class TrainerConfig:
    max_steps: int | None = None
    """Optimizer steps. Takes the place of `trainer.max_epochs`."""
    max_epochs: int = 2
    """Passes over the training questions."""
    precision: str = "auto"
    """32-true, bf16-mixed or 16-mixed. `auto` is bf16 if the hardware and the model allow, else 32-true."""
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
    cuda_graphs: bool = False
    """Record the step on one GPU once, and replay it. Off by default, as its speed is unmeasured."""
    compile: bool = False
    """Pass the step through `torch.compile`. Off by default, as its speed is unmeasured."""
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
    jobs_per_gpu: int | None = None
    """Local jobs that share one GPU, or without a GPU the cores. By default, as many as fit."""
    slurm: dict[str, Any] = field(default_factory=dict)
    """Submitit's parameters, as in `sweep.slurm.slurm_partition=gpu sweep.slurm.timeout_min=240`."""

    def __post_init__(self) -> None:
        require_at_least(1, "sweep.", self, "jobs_per_gpu")
