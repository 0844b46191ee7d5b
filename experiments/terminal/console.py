"""What the commands print. Users' text is never read as markup."""

import logging
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table

from configs.errors import InputError

console = Console(markup=False, highlight=False, emoji=False)

PACKAGES = ("analysis", "callbacks", "datamodules", "experiments", "lightning_modules")


def is_first_process() -> bool:
    """Of those that train one run together."""
    return all(os.environ.get(name, "0") == "0" for name in ("RANK", "LOCAL_RANK", "SLURM_PROCID"))


def show_messages() -> None:
    """Print the project's log messages, from the first process only, and leave other libraries alone."""
    for package in PACKAGES:
        logger = logging.getLogger(package)
        logger.setLevel(logging.INFO if is_first_process() else logging.ERROR)
        logger.handlers = [logging.StreamHandler()]
        logger.propagate = False


@contextmanager
def short_errors() -> Iterator[None]:
    """For a whole command: bad input and Ctrl-C end it without a traceback."""
    show_messages()
    try:
        yield
    except InputError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def quieten_libraries() -> None:
    """Hide tips and progress bars that say nothing about the run."""
    import transformers

    transformers.logging.disable_progress_bar()
    for name in ("lightning", "lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", ".*LeafSpec.*")  # Lightning's use of torch, not ours.
    warnings.filterwarnings("ignore", ".*`srun` command is available.*")  # A lone task needs none.


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    table = Table(
        title=title, title_justify="left", box=SIMPLE_HEAD, collapse_padding=True, show_header=any(header)
    )
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row))
    console.print(table)


def print_scores(metrics: dict[str, float], title: str = "all") -> None:
    """A column for each score, and a row for all questions and for each group of them."""
    rows: dict[str, dict[str, float]] = {}
    for key, value in metrics.items():
        name, _, group = key.partition("/")
        rows.setdefault(group.replace("tagged/", "rule-tagged ").replace("/", " ") or title, {})[name] = value
    names = list(rows[title])
    print_table(
        ["", *names], ([group, *(row.get(name, "") for name in names)] for group, row in rows.items())
    )
