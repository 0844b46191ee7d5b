"""What the commands print. Users' text is never read as markup."""

import logging
import warnings
from collections.abc import Iterable, Sequence

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table

console = Console(markup=False, highlight=False, emoji=False)

PACKAGES = ("analysis", "callbacks", "datamodules", "experiments", "lightning_modules")


def show_messages(level: int = logging.INFO) -> None:
    """Print the project's log messages, and leave other libraries at their own levels."""
    for package in PACKAGES:
        logger = logging.getLogger(package)
        logger.setLevel(level)
        logger.handlers = [logging.StreamHandler()]
        logger.propagate = False


def quieten_libraries() -> None:
    """Hide tips and progress bars that say nothing about the run."""
    import transformers

    transformers.logging.disable_progress_bar()
    for name in ("lightning", "lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", ".*LeafSpec.*")  # Lightning's use of torch, not ours.


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    table = Table(title=title, title_justify="left", box=SIMPLE_HEAD, show_header=any(header))
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row))
    console.print(table)
