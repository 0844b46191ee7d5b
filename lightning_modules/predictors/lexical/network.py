"""The lexical predictor's network, and its stored form."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from configs.errors import InputError
from datamodules.files.storage import atomic, check_format

FORMAT = 1
"""Stands for the features as well: a change to either needs a new number."""


@dataclass(frozen=True)
class Network:
    """One hidden layer of rectified units, on features held within the range that it was fitted on."""

    lowest: NDArray[np.float32]
    highest: NDArray[np.float32]
    hidden_weight: NDArray[np.float32]
    hidden_bias: NDArray[np.float32]
    output_weight: NDArray[np.float32]
    output_bias: NDArray[np.float32]
    ceiling: NDArray[np.float32]
    """The largest value of each measure that it was fitted on, so that no share passes 100%."""

    def __call__(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        """[words, measures], none negative, from [words, features]."""
        hidden = features.clip(self.lowest, self.highest) @ self.hidden_weight
        hidden += self.hidden_bias
        np.maximum(hidden, 0, out=hidden)
        return (hidden @ self.output_weight + self.output_bias).clip(0, self.ceiling)

    def save(self, path: Path, credit: str) -> None:
        with atomic(path) as scratch:
            scratch.write_bytes(
                safetensors.numpy.save(asdict(self), {"format": str(FORMAT), "credit": credit})
            )

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with safetensors.safe_open(path, "numpy") as file:
                check_format(file.metadata()["format"], FORMAT, path)
                return cls(**{name: file.get_tensor(name) for name in cls.__dataclass_fields__})
        except (OSError, KeyError, TypeError, safetensors.SafetensorError) as error:
            raise InputError(
                f"Could not read a lexical predictor from {path} ({error}). "
                "Name a file written by analyze.py fit_lexical."
            ) from error
