"""gazetune from Python: each command is one call, which takes the command's keys.

>>> import gazetune
>>> gazetune.predict(text="story.txt")[["word", "word_index"]].head(2)
    word  word_index
0    The           0
1  ferry           1
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from configs.errors import InputError
    from datamodules.corpora.snapshots import load_snapshots
    from experiments.reader import load_reader
    from gazetune.commands import (
        answer,
        build_qa,
        compare,
        evaluate,
        inspect,
        likelihood,
        predict,
        regress,
        signals,
        train,
    )

__all__ = [
    "InputError",
    "answer",
    "build_qa",
    "compare",
    "evaluate",
    "inspect",
    "likelihood",
    "load_reader",
    "load_snapshots",
    "predict",
    "regress",
    "signals",
    "train",
]
_HOMES = {
    "InputError": "configs.errors",
    "load_reader": "experiments.reader",
    "load_snapshots": "datamodules.corpora.snapshots",
}


def __getattr__(name: str) -> Any:
    """A name is imported on first use, as some take seconds."""
    if name not in __all__:
        raise AttributeError(f"gazetune has no {name}. It has: {', '.join(__all__)}.")
    return getattr(import_module(_HOMES.get(name, "gazetune.commands")), name)


def __dir__() -> list[str]:
    return __all__
