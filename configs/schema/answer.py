"""The options of `analyze.py answer`."""

from dataclasses import dataclass, field

from configs.schema.checks import require
from configs.schema.gaze import GazeConfig


@dataclass(kw_only=True)
class AnswerConfig:
    run: str
    """A run folder, or a question-answering model on the hub."""
    questions: str | None = None
    """A file of questions in any format that is read. They need no answers."""
    passage: str | None = None
    """In place of a file: the text to answer from."""
    question: str | None = None
    """The question about that text."""
    options: list[str] = field(default_factory=list)
    """Its options, for a multiple-choice run, as in `options=[red,green]`."""
    out: str | None = None
    """A new JSON file for the answers, by question id. By default they are printed."""
    hook: str | None = None
    """For a run that was trained with a hook of one's own: that class, which is then imported."""
    gaze: GazeConfig = field(default_factory=GazeConfig)

    def __post_init__(self) -> None:
        typed = [bool(text and text.strip()) for text in (self.passage, self.question)]
        require(
            not any(typed) if self.questions else all(typed),
            "Give either questions=FILE, or both passage=TEXT and question=TEXT.",
        )
