"""The options of `analyze.py fit_lexical`."""

from dataclasses import dataclass, field

from configs.errors import InputError


@dataclass(kw_only=True)
class FitLexicalConfig:
    corpus: list[str]
    """Gaze to fit: CMCL 2021's files, or word tables with its five measures and unit=cmcl."""
    out: str
    """The new .safetensors file for the network."""
    validation: list[str] = field(default_factory=list)
    """Gaze of the same kind to score the network on. It has no part in the fit."""
    credit: str | None = None
    """Whose data this is, to be stored with the network. By default, the names of the files."""
    seed: int = 0
    """For the initial weights, the batches and the folds."""

    def __post_init__(self) -> None:
        if not self.out.endswith(".safetensors"):
            raise InputError(f"out={self.out}: end its name in .safetensors.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"seed={self.seed}: choose from 0 to {2**32 - 1}.")
