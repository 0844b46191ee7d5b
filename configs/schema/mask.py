"""How gaze acts on attention."""

import math
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

from configs.schema.checks import require, require_at_least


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
    oracle = auto()


class Measure(StrEnum):
    trt = auto()
    ffd = auto()
    gd = auto()
    gpt = auto()
    nfix = auto()
    fixprop = auto()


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
    """Keep the values and give them to other words of the passage: at random, by rarity or by length.
    `oracle` gives the largest to the words that give the answer away."""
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
        require(
            self.name != "none" or not self.uses_gaze,
            "mask=none uses no gaze. Choose another mask=, or name your own with mask.name.",
        )
