"""One run, from its config to its folder."""

import gc
import logging

from configs.schema.train import TrainConfig
from experiments.runs.folder import RunFolder
from experiments.runs.plan import Plan
from experiments.terminal.console import print_scores

log = logging.getLogger(__name__)


def train(config: TrainConfig) -> dict[str, float]:
    """Carry out, resume or skip the run, and return its validation scores."""
    if config.data.name.startswith("sample") and not (config.data.path or config.data.val):
        other = "data=race for RACE" if config.data.task == "choice" else "data=squad for SQuAD v1.1"
        log.info(
            "This is the bundled sample: small, model-written, and no basis for a finding. Use %s.", other
        )
    folder = RunFolder(Plan.of(config))
    if (metrics := folder.metrics) is not None:
        log.info("This run is already finished.")
        print_scores(metrics, folder.path)
        return metrics

    gc.disable()  # Loading libraries and data takes seconds, a good part of it in collecting nothing.
    try:
        from experiments.runs.fitting import Fitting

        fitting = Fitting(folder)
    finally:
        gc.enable()
    return fitting.run()
