"""Weights & Biases: online when the user is logged in, else offline. It never prompts."""

import json
import logging
import os
import secrets
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from datamodules.files.storage import write_text

if TYPE_CHECKING:
    from experiments.runs.plan import Plan

log = logging.getLogger(__name__)

STEP = "trainer/global_step"
ADDRESS = "wandb.json"
CONNECT_SECONDS = 20
TABLE_ROWS = 10_000
PRIVATE_SETTINGS = {"x_disable_meta": True, "x_save_requirements": False}
"""W&B has no public way to keep the command line and the list of packages to oneself."""


class Tracker:
    """Sends to a W&B run, or without one to nowhere."""

    def __init__(self, run: Any = None) -> None:
        self.run = run

    def log(self, values: dict[str, float], step: int) -> None:
        # W&B's own step may never go back, which a resumed run's does.
        if self.run:
            self.run.log({**values, STEP: step})

    def summarise(self, values: dict[str, float]) -> None:
        """For results that belong to no step."""
        if self.run:
            self.run.summary.update(values)

    def attach(self, tables: dict[str, pd.DataFrame], figures: dict[str, Path]) -> None:
        if self.run:
            import wandb

            media = {name: wandb.Table(**_plain(table)) for name, table in tables.items()}
            self.run.log(media | {name: wandb.Image(str(path)) for name, path in figures.items()})


def _plain(table: pd.DataFrame) -> dict[str, list]:
    """W&B takes None for a gap, but not pandas' own marker."""
    return json.loads(table.head(TABLE_ROWS).to_json(orient="split", index=False))


@contextmanager
def track(plan: Plan) -> Iterator[Tracker]:
    """The W&B run of a training run: the same one each time that the command is repeated."""
    logger, path = plan.config.logger, plan.folder / ADDRESS
    if logger.name == "none":
        yield Tracker()
        return
    if not path.exists():
        # A sweep agent has already chosen the id and the project.
        address = {
            "id": os.environ.get("WANDB_RUN_ID") if "WANDB_SWEEP_ID" in os.environ else secrets.token_hex(6),
            "project": os.environ.get("WANDB_PROJECT", logger.project)
            if logger.project == "gazetune"
            else logger.project,
            "entity": logger.entity,
        }
        write_text(path, json.dumps(address))
    labels = plan.labels
    with _open(
        plan.folder,
        **json.loads(path.read_bytes()),
        name=plan.folder.name,
        group=logger.group or "-".join([*labels, plan.group_hash]),
        tags=[tag[:64] for tag in (*labels, *logger.tags)],
        job_type="train" if plan.config.fit else "evaluate",
        config=plan.settings,
    ) as tracker:
        tracker.run.define_metric("*", step_metric=STEP)
        yield tracker


def log_report(run_folder: Path, figures: dict[str, Path], tables: dict[str, pd.DataFrame]) -> None:
    """Add an analysis to the W&B run of a run folder, if it has one."""
    path = run_folder / ADDRESS
    if path.exists():
        address = json.loads(path.read_bytes())
        with _open(run_folder, **{key: address[key] for key in ("id", "project", "entity")}) as tracker:
            tracker.attach(tables, figures)


def log_comparison(
    tables: dict[str, pd.DataFrame], figures: dict[str, Path], folder: Path, project: str
) -> None:
    with _open(
        folder, id=secrets.token_hex(6), project=project, name="comparison", job_type="compare"
    ) as tracker:
        tracker.attach(tables, figures)


@contextmanager
def _open(folder: Path, **options: Any) -> Iterator[Tracker]:
    import wandb

    logging.getLogger("opentelemetry").setLevel(logging.ERROR)  # W&B shuts it down twice, and it complains.
    # The console, the command line and the files nearby could all name participants, so none is sent.
    withheld = {"console": "off", "save_code": False, "disable_git": True, **PRIVATE_SETTINGS}
    settings = wandb.Settings(init_timeout=CONNECT_SECONDS, silent=True, **withheld)
    options |= {"dir": folder, "settings": settings, "reinit": "create_new", "resume": "allow"}
    run, why = None, f"its mode is {wandb.setup().settings.mode}"
    try:
        if wandb.setup().settings.mode in ("online", "shared"):
            why = "you are not logged in"
            run = wandb.init(**options) if wandb.login(prompt=False, verify=False) else None
    except wandb.Error as error:
        why = f"it could not connect ({str(error).splitlines()[0]})"
        wandb.teardown(exit_code=1)  # Its background service would hold on to the run's id.
    if run is not None:
        log.info("W&B: %s", run.url)
    elif wandb.setup().settings.mode != "disabled":
        run = wandb.init(**options, mode="offline")
        log.info(
            "W&B logs offline, as %s. To upload: wandb login && wandb sync %s/offline-run-*",
            why,
            shlex.quote(str(folder / "wandb")),
        )
    run = run or wandb.init(mode="disabled")
    exit_code = 1
    try:  # Not `with run`, which prints a traceback for any exception.
        yield Tracker(run)
        exit_code = 0
    finally:
        run.finish(exit_code)
