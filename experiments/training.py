"""One run, from its config to its folder."""

import logging

from configs.schema.train import TrainConfig
from experiments import results
from experiments.plan import Plan
from experiments.run_folder import RunFolder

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
        results.show(metrics, folder.path)
        return metrics

    from experiments.fitting import Fitting  # Torch takes seconds to import.

    return Fitting(folder).run()
