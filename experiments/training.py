"""One run, from its config to its folder."""

import gc
import logging
import shlex

from configs.schema.train import TrainConfig
from datamodules.stored.runs import read_metrics, split_folder
from experiments.runs.folder import RunFolder
from experiments.runs.plan import Plan
from experiments.terminal.console import console, is_first_process, print_scores

log = logging.getLogger(__name__)

FIRST_QUESTION = 'passage="The ferry to Oslo leaves at noon." question="When does the ferry leave?"'


def train(config: TrainConfig) -> dict[str, float]:
    """Carry out a run, resume it if it was interrupted, or skip it if it is finished.

    Args:
        config: The run's settings, as `experiments.compose.compose` builds them.

    Returns:
        The validation scores in percent, as in `metrics.json`.
    """
    data = config.data
    if data.is_bundled_sample:
        other = "data=race for RACE" if data.name == "sample_choice" else "data=squad for SQuAD v1.1"
        log.info(
            "This is the bundled sample: small, model-written, and no basis for a finding. Use %s.", other
        )
    folder = RunFolder(Plan.of(config))
    splits = finish(folder)
    if is_first_process():
        print_scores(splits["validation"])
        if "test" in splits:
            print_scores(splits["test"], "test")
        console.print(f"Run folder: {folder.path}", soft_wrap=True)
        if data.is_bundled_sample and data.task == "span" and config.fit:
            ask = shlex.join(["analyze.py", "answer", f"run={folder.path}"])
            console.print(f"Next, ask it a question:\n  {ask} {FIRST_QUESTION}", soft_wrap=True)
    return splits["validation"]


def finish(folder: RunFolder) -> dict[str, dict[str, float]]:
    """Do what is left of a run. Returns the metrics for `validation` and, if there is one, for `test`."""
    metrics, test = folder.metrics, folder.plan.config.data.test
    if metrics is None:
        metrics = _fit(folder)
    else:
        log.info("This run is already finished.")
    if test and is_first_process():
        return {"validation": metrics, "test": _test(folder, test)}
    return {"validation": metrics}


def _fit(folder: RunFolder) -> dict[str, float]:
    gc.disable()  # Loading libraries and data takes seconds, a good part of it in collecting nothing.
    try:
        from experiments.runs.fitting import Fitting

        fitting = Fitting(folder)
    finally:
        gc.enable()
    return fitting.run()


def _test(folder: RunFolder, file: str) -> dict[str, float]:
    """The test file is no part of a run's identity, so one that is named later needs no new training."""
    stored = split_folder(folder.path, "test", folder.plan.checksums["test"])
    if stored.exists():
        return read_metrics(stored)
    from experiments.reader import load_reader
    from experiments.runs.further_splits import precision_of, score_file
    from experiments.runs.tracking import track

    config = folder.plan.config
    model = load_reader(
        folder.path,
        hook=config.mask._target_,
        precision=precision_of(folder.path),
        accelerator=config.trainer.accelerator,
    )
    metrics = score_file(folder.path, model, file, "test")
    with track(folder.plan) as tracker:
        tracker.summarise({f"test/{name}": value for name, value in metrics.items()})
    return metrics
