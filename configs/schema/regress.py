"""The options of `analyze.py regress`."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions
from configs.schema.execution import PRECISIONS
from configs.schema.mask import Measure

MOST_PERMUTATIONS = 10_000
MOST_RESAMPLES = 50_000

Target = StrEnum("Target", ["density", *Measure, "rereading"])  # type: ignore[misc]


class Chance(StrEnum):
    circular = auto()
    shuffle = auto()


@dataclass(kw_only=True)
class RegressionOptions(CorpusOptions):
    """What the analysis itself needs, in a notebook as on the command line."""

    target: Target = Target["density"]
    """The gaze measure to predict. density is total time over the word's area, gd is first-pass time and
    rereading is trt less gd."""
    signals: list[str] = field(default_factory=lambda: ["cls"])
    """What to predict gaze from: any of a model's signals, such as cls, received, saliency or surprisal, and
    any of the corpus's own columns, which need no model."""
    controls: list[str] = field(default_factory=list)
    """The corpus's own columns to add to the baseline, such as part of speech."""
    folds: int = 5
    """Cross-validation folds. No text is in two."""
    permutations: int = 500
    """Permutations for the test against chance in regression.csv."""
    chance: Chance = Chance.circular
    """How gaze is permuted within a passage. shuffle is the paper's way, which finds too many effects."""
    resamples: int = 5000
    """Bootstrap resamples for local against global questions, and for one condition against another."""
    seed: int = 0
    """For the folds, the permutations, the bootstrap and the random weights."""
    language: str = "en"
    """The language of the passages, such as de, for wordfreq's word frequencies."""
    frequencies: str | None = None
    """A list to use in place of wordfreq, such as the BNC's: a word and its count on each line."""
    passages: list[str] = field(default_factory=list)
    """Passage ids to show first: in Figure 2, the heat maps and the report's passage view."""

    def __post_init__(self) -> None:
        if self.folds < 2:
            raise InputError(f"folds={self.folds}: cross-validation takes 2 folds or more.")
        if not 1 <= self.permutations <= MOST_PERMUTATIONS:
            raise InputError(f"permutations={self.permutations}: choose from 1 to {MOST_PERMUTATIONS}.")
        if not 100 <= self.resamples <= MOST_RESAMPLES:
            raise InputError(f"resamples={self.resamples}: choose from 100 to {MOST_RESAMPLES}.")
        if self.seed < 0:
            raise InputError(f"seed={self.seed}: choose 0 or more.")
        if not self.signals:
            raise InputError("signals=[] leaves nothing to analyse. Name one or more, such as signals=[cls].")
        named = [*self.signals, *self.controls]
        for name in named:
            if named.count(name) > 1:
                raise InputError(f"signals= and controls= name {name} twice. Name it once.")


@dataclass(kw_only=True)
class RegressConfig(RegressionOptions):
    corpus: list[str] = field(default_factory=list)
    """Eye-tracking files. Without them, attention is set against the text and the answers only."""
    questions: str | None = None
    """The questions that the corpus's passages belong to. By default, a run's probe set."""
    run: list[str] = field(default_factory=list)
    """Run folders, whose snapshots are analysed: run=runs/a or run=[runs/a,runs/b]."""
    model: list[str] = field(default_factory=list)
    """Models to take signals from now: a short name such as bert or gpt2, a hub id, a model folder, or a
    run folder for its final weights. RUN@STEP names the weights saved at a snapshot step."""
    out: str | None = None
    """The folder for the report, figures and tables. By default RUN/regression, or reports/regression."""
    random_weights: bool = True
    """Compare each model with a randomly initialised twin. It costs one pass over the passages."""
    surprisal: str | None = None
    """A causal language model, such as distilbert/distilgpt2, whose surprisal is a feature set and a
    control."""
    max_length: int | None = None
    """Tokens in a window, for model=. A longer passage is read in overlapping windows. By default a run's
    own, or the model's context up to 1,024."""
    precision: str = "32-true"
    """For reading with a model. bf16-mixed is faster where the hardware has it, and less exact."""
    heat_layers: list[int] = field(default_factory=list)
    """Layers for the heat maps of a masked run. They count from 1, so heat_layers=[1] shows mask.layers=[0].
    By default, the middle one and the last."""
    heat_heads: list[int] = field(default_factory=list)
    """Heads for the heat maps, also from 1. By default, the first four."""
    upload: bool = False
    """Send all figures and tables to the W&B run of each run=. They show the corpus's text and its readers'
    average gaze. By default, nothing that comes from an eye-tracking file is sent."""

    def __post_init__(self) -> None:
        super().__post_init__()
        sources = [*self.run, *self.model]
        if not sources and "cls" in self.signals:
            raise InputError(
                "Give run=FOLDER for a run's snapshots, model=NAME for any model, "
                "or signals=[COLUMN] for a column of the corpus."
            )
        if not self.corpus and (self.signals != ["cls"] or self.controls):
            raise InputError("signals= and controls= are predictors of gaze, so they need corpus=FILE.")
        if self.upload and not self.run:
            raise InputError("upload=true adds the report to a run's own W&B run, so it needs run=FOLDER.")
        if not (self.run or self.corpus or self.questions):
            raise InputError("model= needs text to read. Give corpus=FILE, questions=FILE or both.")
        if len(set(sources)) < len(sources):
            raise InputError("run= and model= name the same thing twice. Name each once.")
        if self.precision not in PRECISIONS:
            raise InputError(f"Unknown precision '{self.precision}'. Choose from: {', '.join(PRECISIONS)}.")
        if self.surprisal and not self.corpus:
            raise InputError("surprisal= is a predictor of gaze, so it needs corpus=FILE.")
        if min([*self.heat_layers, *self.heat_heads], default=1) < 1:
            raise InputError("heat_layers= and heat_heads= count from 1, unlike mask.layers and mask.heads.")
