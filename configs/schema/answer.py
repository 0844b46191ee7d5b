"""The options of `analyze.py answer`."""

from dataclasses import dataclass, field, replace

from configs.schema.checks import require
from configs.schema.gaze import GazeConfig, Missing, QuestionWords

SOURCES = "auto", "lexical", "measured", "roberta"


@dataclass(kw_only=True)
class GazeChanges(GazeConfig):
    """The keys of `train.py`, with no defaults: what is not given stays as the run had it."""

    name: str = "auto"
    """Another gaze source than the run's own. Each `gaze.` key that is not given stays as the run had it."""
    correct_only: bool | None = None  # type: ignore[assignment]
    skips_as_zero: bool | None = None  # type: ignore[assignment]
    first_pass_only: bool | None = None
    missing: Missing | None = None  # type: ignore[assignment]
    questions: QuestionWords | None = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        require(self.name in SOURCES, f"Unknown gaze '{self.name}'. Choose from: {', '.join(SOURCES)}.")
        super().__post_init__()

    def applied_to(self, own: GazeConfig) -> GazeConfig:
        """A new source drops what described the run's files, and keeps how their gaze was treated."""
        given = {key: value for key, value in vars(self).items() if value not in (None, [], {})}
        if self.name == "auto":
            given["name"] = own.name
        if self.name == "lexical":
            given["checkpoint"] = []
        has_new_source = self.path or self.name not in ("auto", "measured")
        return replace(own.without_files() if has_new_source else own, **given)


@dataclass(kw_only=True)
class AnswerConfig:
    run: str
    """A run folder, or a question-answering model on the hub."""
    questions: str | None = None
    """A file of questions in any format that is read. They need no answers."""
    passage: str | None = None
    """In place of a file: the text to answer from."""
    question: str | None = None
    """The question about that text. A classifier takes none."""
    options: list[str] = field(default_factory=list)
    """Its options, for a multiple-choice run, as in `options=[red,green]`."""
    out: str | None = None
    """A file for the answers: .json by question id, or a table such as .csv, which also has their
    probabilities. By default they are printed."""
    hook: str | None = None
    """For a run that was trained with a hook of one's own: that class, which is then imported."""
    gaze: GazeChanges = field(default_factory=GazeChanges)

    def __post_init__(self) -> None:
        typed = [bool(text and text.strip()) for text in (self.passage, self.question)]
        require(
            not any(typed) if self.questions else typed[0],
            "Give either questions=FILE, or passage=TEXT with its question=TEXT.",
        )
