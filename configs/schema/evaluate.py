"""The options of `analyze.py evaluate`."""

from dataclasses import dataclass, field

from configs.schema.answer import GazeChanges


@dataclass(kw_only=True)
class EvaluateConfig:
    runs: list[str]
    """A run folder, or folders that hold runs at any depth."""
    questions: str
    """A file of questions with their answers; for classifiers, a table of labelled texts."""
    hook: list[str] = field(default_factory=list)
    """For runs that were trained with hooks of one's own: those classes, which are then imported."""
    gaze: GazeChanges = field(default_factory=GazeChanges)
