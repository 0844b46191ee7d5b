"""Every task, by its name in `data.task`."""

from configs.errors import InputError
from lightning_modules.tasks.base import TaskModule
from lightning_modules.tasks.choice import ChoiceModule
from lightning_modules.tasks.classification import ClassificationModule
from lightning_modules.tasks.gaze_prediction import GazeModule
from lightning_modules.tasks.span import SpanModule

TASKS: dict[str, type[TaskModule]] = {
    "span": SpanModule,
    "choice": ChoiceModule,
    "classification": ClassificationModule,
    "gaze": GazeModule,
}


def task_named(name: str) -> type[TaskModule]:
    if name not in TASKS:
        raise InputError(f"Unknown data.task '{name}'. Choose from: {', '.join(TASKS)}.")
    return TASKS[name]
