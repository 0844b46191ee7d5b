"""The options of `analyze.py predict`."""

from dataclasses import dataclass, field


@dataclass(kw_only=True)
class PredictConfig:
    text: str
    """A text file, with an empty line between passages."""
    out: str | None = None
    """Where to write the word table: .csv, .tsv, .xlsx or .parquet."""
    checkpoint: list[str] = field(default_factory=list)
    """Runs of `train.py data=cmcl`, whose predictions are averaged. Without any, the lexical predictor."""
    weights: str | None = None
    """A file from `analyze.py fit_lexical`, in place of the built-in lexical predictor."""
    encoding: str | None = None
    """The text file's encoding, such as cp1251. By default it is found from the bytes."""
