"""The data sets of a run."""

from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from configs.errors import InputError
from configs.schema.train import Control, Missing
from datamodules.batching.dataset import Dataset
from datamodules.batching.input_formats import InputFormat
from datamodules.batching.loaders import Stage
from datamodules.batching.preparation import Preparation
from datamodules.batching.subsets import draw, fold_numbers, split_by_passage
from datamodules.gaze.source import GazeSource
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
    training_passages: NDArray[np.uint64] | None = None
    """The keys of all passages that training could draw from."""
    clues: dict[str, Any] = field(default_factory=dict)
    """What the oracle control learnt from the training questions."""

    @property
    def steps(self) -> int:
        return sum(stage.steps for stage in self.stages)

    @property
    def train(self) -> Dataset | None:
        return self.stages[-1].dataset if self.stages else None


def prepare(plan: Plan, input_format: InputFormat) -> Datasets:
    return (_word_gaze if plan.config.data.predicts_gaze else _questions)(plan, input_format)


def _stage(plan: Plan, dataset: Dataset, epochs: int | None = None) -> Stage:
    config = plan.config
    steps = ceil((epochs or config.trainer.max_epochs) * len(dataset) / min(config.batch_size, len(dataset)))
    return Stage(dataset, steps if epochs else config.trainer.max_steps or steps)


def _questions(plan: Plan, input_format: InputFormat) -> Datasets:
    config, data = plan.config, plan.config.data

    def prepared(role: str, gaze: GazeSource | None, keep_questions: bool = True) -> Dataset:
        source, content = plan.sources[role], plan.checksums[role]
        preparation = Preparation(input_format, gaze)
        return preparation.split(role, source, content, data.limit, keep_questions=keep_questions)

    folds = fold_numbers(prepared("pool", None), data.folds) if data.folds else None

    def training_split(gaze: GazeSource | None, keep_questions: bool = False) -> Dataset:
        if folds is None:
            return prepared("train", gaze, keep_questions)
        return split_by_passage(prepared("pool", gaze), folds, data.fold)[0]

    gaze = plan.gaze
    if config.mask.control == Control.oracle and config.fit:
        gaze = replace(
            gaze, clues=input_format.learn_clues(lambda: training_split(None, True).chosen_questions)
        )
    elif config.mask.control == Control.oracle:
        gaze = replace(gaze, clues=plan.model.clues())
    scoring = replace(gaze, scoring=True)

    probe = _probe_file(plan, input_format, scoring) if "probe" in plan.sources else None
    if "test" in plan.sources:  # It is scored after the run, but a fault in it must show before.
        Preparation(input_format, scoring).split(
            "test", plan.sources["test"], plan.checksums["test"], None, keep_questions=True
        )
    if folds is None:
        validation = prepared("validation", scoring)
    else:
        validation = split_by_passage(prepared("pool", scoring), folds, data.fold)[1]
    if probe is None and config.snapshots.count:
        places = np.linspace(0, len(validation) - 1, min(config.snapshots.size, len(validation)))
        probe = replace(validation, chosen=validation.chosen[places.round().astype(int)])
    if not config.fit:
        return Datasets([], validation, probe)
    train = training_split(gaze)
    stage = _stage(plan, draw(train, data.train_limit, config.seed))
    return Datasets([stage], validation, probe, np.unique(train.passage_keys[train.chosen]), gaze.clues)


def _probe_file(plan: Plan, input_format: InputFormat, gaze: GazeSource) -> Dataset:
    source = plan.sources["probe"]
    found = source.read()
    words = sum(len(question.passage.words) for question in found.questions)
    if words > MOST_PROBE_WORDS:
        raise InputError(
            f"{source.path}: a probe set may have {MOST_PROBE_WORDS:,} words, not {words:,}. Use fewer."
        )
    # A probe is there for its attention, so it is never dropped or refused for lack of measured gaze.
    lenient = replace(gaze, config=replace(gaze.config, missing=Missing.predict))
    return Preparation(input_format, lenient).questions(found, "probe")


def _word_gaze(plan: Plan, input_format: InputFormat) -> Datasets:
    splits = predictor_splits(plan, input_format)
    epochs = {"pretrain": plan.config.predictor.pretrain_epochs, "train": None}
    stages = [_stage(plan, splits[role], count) for role, count in epochs.items() if role in splits]
    return Datasets(stages, splits["validation"])
