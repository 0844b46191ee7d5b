"""`analyze.py evaluate`: score finished runs on a new file."""

import logging
from pathlib import Path

import pandas as pd

from configs.errors import InputError
from configs.schema.evaluate import EvaluateConfig
from datamodules.files.errors import at, reading
from datamodules.stored.runs import METRICS, RECORD, read_record, run_folders
from experiments.terminal.console import console, print_table
from lightning_modules.model_files import is_whole_model

log = logging.getLogger(__name__)


def evaluate(config: EvaluateConfig) -> pd.DataFrame:
    """A row for each run: its folder and its scores in percent."""
    file = Path(config.questions).expanduser()
    with reading(file):
        name = file.name
    hooks = _runs_and_hooks(config)
    from experiments.reader import load_reader
    from experiments.runs.further_splits import precision_of, score_file

    rows = []
    for number, (folder, hook) in enumerate(hooks.items(), 1):
        log.info("Run %d of %d: %s", number, len(hooks), folder)
        with at(folder):
            model = load_reader(folder, hook=hook, precision=precision_of(folder))
            metrics = score_file(folder, model, config.questions, name, config.gaze)
        rows.append({"run": str(folder)} | {key: value for key, value in metrics.items() if "/" not in key})
    return pd.DataFrame(rows)


def run(config: EvaluateConfig) -> None:
    table = evaluate(config)
    print_table(list(table), table.itertuples(index=False))
    console.print(f"Compare them with: analyze.py compare runs={config.runs[0]}", soft_wrap=True)


def _runs_and_hooks(config: EvaluateConfig) -> dict[Path, str | None]:
    """The runs that can be scored, each with its own hook, if it has one."""
    hooks = {}
    for folder in run_folders([Path(root).expanduser() for root in config.runs]):
        settings = read_record(folder / RECORD)["settings"]
        if not (folder / METRICS).exists() or not is_whole_model(folder / "model"):
            log.warning("Left out, as it is unfinished or holds no model: %s", folder)
        elif settings.get("data.task") == "gaze":
            log.warning("Left out, as a gaze predictor answers no questions: %s", folder)
        else:
            hooks[folder] = hook = settings.get("mask._target_")
            if hook and hook not in config.hook:
                raise InputError(
                    f"{folder} was trained with a hook of someone's own, and a run folder never runs code by "
                    f"itself. If you trust it, add hook={hook}."
                )
    if not hooks:
        raise InputError(f"No finished run with a model in {', '.join(config.runs)}. Train some first.")
    return hooks
