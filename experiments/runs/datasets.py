"""The data sets of a run."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from configs.errors import InputError
from configs.schema.train import Missing, Task
from datamodules.batching.dataset import Dataset
from datamodules.batching.input_formats import InputFormat
from datamodules.batching.loaders import Stage
from datamodules.batching.preparation import Preparation
from datamodules.corpora.qa import read_questions
from experiments.runs.plan import Plan
from experiments.runs.predictor_data import predictor_splits

MOST_PROBE_WORDS = 5_000_000
"""Each snapshot of a base model would then take about 3 GB."""


@dataclass(frozen=True)
class Datasets:
    stages: list[Stage]
    """Empty without training. The last is the main one."""
    validation: Dataset
    probe: Dataset | None = None

    @property
    def steps(self) -> int:
        return sum(stage.steps for stage in self.stages)

    @property
    def train(self) -> Dataset | None:
        return self.stages[-1].dataset if self.stages else None


def prepare(plan: Plan, input_format: InputFormat) -> Datasets:
    return (_word_gaze if plan.config.data.task == Task.gaze else _questions)(plan, input_format)


def _stage(plan: Plan, dataset: Dataset, epochs: int | None = None) -> Stage:
    config = plan.config
    steps = ceil((epochs or config.trainer.max_epochs) * len(dataset) / min(config.batch_size, len(dataset)))
    return Stage(dataset, steps if epochs else config.trainer.max_steps or steps)


def _questions(plan: Plan, input_format: InputFormat) -> Datasets:
    config, gaze = plan.config, plan.gaze
    # A model that gaze only taught through its loss needs none to answer.
    answering = (
        gaze if config.mask.biases else replace(gaze, mask=replace(gaze.mask, auxiliary=0, measure=None))
    )

    def split(role: str) -> Dataset:
        preparation = Preparation(input_format, gaze if role == "train" else answering)
        source, content = plan.sources[role], plan.checksums[role]
        return preparation.split(role, source, content, config.data.limit, keep_questions=role != "train")

    probe = None
    if "probe" in plan.sources:
        # A probe is there for its attention, so it is never dropped or refused for lack of measured gaze.
        lenient = replace(answering, config=replace(gaze.config, missing=Missing.predict))
        found = read_questions(path := plan.sources["probe"].path)
        if (words := sum(len(question.passage.words) for question in found.questions)) > MOST_PROBE_WORDS:
            raise InputError(
                f"{path}: a probe set may have {MOST_PROBE_WORDS:,} words, not {words:,}. Use fewer."
            )
        probe = Preparation(input_format, lenient).questions(found, "probe")
    validation = split("validation")
    if probe is None and config.snapshots.count:
        places = np.linspace(0, len(validation) - 1, min(config.snapshots.size, len(validation)))
        probe = replace(validation, chosen=validation.chosen[places.round().astype(int)])
    return Datasets([_stage(plan, split("train"))] if config.fit else [], validation, probe)


def _word_gaze(plan: Plan, input_format: InputFormat) -> Datasets:
    splits = predictor_splits(plan, input_format)
    epochs = {"pretrain": plan.config.predictor.pretrain_epochs, "train": None}
    stages = [_stage(plan, splits[role], count) for role, count in epochs.items() if role in splits]
    return Datasets(stages, splits["validation"])
