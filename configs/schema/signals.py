"""The options of `analyze.py signals`, and those that it shares with `likelihood`."""

import re
from dataclasses import dataclass, field

from configs.schema.checks import require, require_at_least
from configs.schema.corpus import CorpusOptions
from configs.schema.execution import PRECISIONS

SHORTEST_WINDOW = 16


@dataclass(kw_only=True)
class SignalOptions(CorpusOptions):
    corpus: list[str] = field(default_factory=list)
    """Eye-tracking files, folders of them, or a public corpus's name."""
    signals: list[str] = field(default_factory=list)
    """Any of cls, received, rollout, attention_entropy, attention_shift, saliency, surprisal and entropy, or
    FILE.Class for a signal of your own."""
    questions: str | None = None
    """A file with the questions that the passages were read with, where the corpus does not hold them."""
    with_question: bool | None = None
    """Whether the model gets a passage's question too. By default it does, except under the condition
    question_after."""
    layers: list[str] = field(default_factory=list)
    """Layers, from 1, or all. An attention signal is the last layer's mean over heads; this adds columns
    such as received_L3."""
    heads: list[str] = field(default_factory=list)
    """Heads, from 1, or all. It adds columns such as received_L3_H7, for `layers` or else the last layer."""
    max_length: int | None = None
    """Tokens in a window. By default a run's own, or the model's context up to 1,024."""
    overlap: int | None = None
    """Tokens that each later window of a long passage repeats as context. By default, and at most, half."""
    precision: str = "32-true"
    """32-true gives the published values. bf16-mixed is faster where the hardware has it, and less exact."""
    language: str = "en"
    """The language of the passages, such as de, for wordfreq's word frequencies."""
    frequencies: str | None = None
    """A list to use in place of wordfreq, such as the BNC's: a word and its count on each line."""

    def __post_init__(self) -> None:
        require(len(set(self.signals)) == len(self.signals), "signals= names a signal twice. Name each once.")
        for key, chosen in (("layers", self.layers), ("heads", self.heads)):
            numbers = all(re.fullmatch("0*[1-9][0-9]{0,5}", str(item)) for item in chosen)
            require(
                numbers or chosen == ["all"], f"{key}= counts from 1, as in {key}=[1,3], or is {key}=all."
            )
        require_at_least(SHORTEST_WINDOW, "", self, "max_length")
        require_at_least(0, "", self, "overlap")
        require(
            self.precision in PRECISIONS,
            f"Unknown precision '{self.precision}'. Choose from: {', '.join(PRECISIONS)}.",
        )


@dataclass(kw_only=True)
class SignalsConfig(SignalOptions):
    text: str | None = None
    """Without a corpus: a text file to read, with an empty line between passages. With a fixation report: its
    words, as for `inspect`."""
    model: str | None = None
    """gpt2, smollm, bert or another short name, a hub id, a model folder, or a run folder for its final
    weights. RUN@STEP names the weights saved at a snapshot step."""
    run: str | None = None
    """A run folder, for its snapshots: the table gains a `step` column."""
    readers: bool = False
    """A row for each reader and word, for a mixed model, in place of the means over readers."""
    out: str | None = "signals.csv"
    """Where to write the table: .csv, .tsv, .csv.gz, .xlsx or .parquet. With null it is only returned."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(not (self.model and self.run), "Give model= or run=, not both.")
        require(
            bool(self.corpus or self.text or self.questions or self.run),
            "There is nothing to read. Give corpus=FILE, text=FILE or questions=FILE.",
        )
        require(
            bool(self.corpus or not self.text or not (self.questions or self.run)),
            "Without a corpus, text= is what is read, so it goes with neither questions= nor run=.",
        )
        require(
            not (self.run and self.questions), "run= has questions of its own. For others, give model=RUN."
        )
        require(bool(self.corpus or not self.readers), "readers=true needs corpus=FILE.")
        require(bool(self.signals or not self.model), "model= needs signals=, as in signals=[surprisal].")
