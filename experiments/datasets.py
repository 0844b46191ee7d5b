"""The data sets of a run."""

import logging
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from configs.errors import InputError
from configs.schema.train import Missing, Task
from datamodules.corpora.eye_tracking import CMCL_MEASURES, average_readers, corpus_passages
from datamodules.corpora.qa import read_questions
from datamodules.dataset import Dataset
from datamodules.layouts import Layout
from datamodules.loaders import Stage
from datamodules.measured import read_one_condition
from datamodules.preparation import Preparation
from datamodules.sentences import Sentences
from experiments.gaze_sources import GazePredictor
from experiments.plan import Plan
from lightning_modules.lexical.language import why_not_english

log = logging.getLogger(__name__)

HELD_OUT_EVERY = 5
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


def prepare(plan: Plan, layout: Layout) -> Datasets:
    return (_word_gaze if plan.config.data.task == Task.gaze else _questions)(plan, layout)


def _stage(plan: Plan, dataset: Dataset, epochs: int | None = None) -> Stage:
    config = plan.config
    steps = ceil((epochs or config.trainer.max_epochs) * len(dataset) / min(config.batch_size, len(dataset)))
    return Stage(dataset, steps if epochs else config.trainer.max_steps or steps)


def _questions(plan: Plan, layout: Layout) -> Datasets:
    config, gaze = plan.config, plan.gaze
    # A model that gaze only taught through its loss needs none to answer.
    answering = (
        gaze if config.mask.biases else replace(gaze, mask=replace(gaze.mask, auxiliary=0, measure=None))
    )

    def split(role: str) -> Dataset:
        preparation = Preparation(layout, gaze if role == "train" else answering)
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
        probe = Preparation(layout, lenient).questions(found, "probe")
    validation = split("validation")
    if probe is None and config.snapshots.count:
        places = np.linspace(0, len(validation) - 1, min(config.snapshots.size, len(validation)))
        probe = replace(validation, chosen=validation.chosen[places.round().astype(int)])
    return Datasets([_stage(plan, split("train"))] if config.fit else [], validation, probe)


def _word_gaze(plan: Plan, layout: Layout) -> Datasets:
    config = plan.config
    lexical = GazePredictor(weights=config.gaze.weights).lexical.predict if config.predictor.lexical else None
    units = set()

    def read(role: str, held_out: bool | None = None) -> Sentences:
        """With `held_out`, only that side of a split by passage text."""
        path = plan.sources[role].path
        corpus = read_one_condition([path], config.gaze)
        for repair, count in corpus.repairs.items() if not held_out else ():
            log.info("%s: %s %s", role, f"{count:,}", repair)
        table = average_readers(corpus.table, config.gaze)
        passages = corpus_passages(table)
        gaze = table.reindex(columns=CMCL_MEASURES).to_numpy(np.float32)
        if np.isnan(gaze).all():
            raise InputError(
                f"{path} has none of the measures that are predicted: {', '.join(CMCL_MEASURES)}."
            )
        texts = np.unique([passage.text for passage in passages], return_inverse=True)[1]
        wanted = np.full(len(texts), True) if held_out is None else (texts % HELD_OUT_EVERY == 0) == held_out
        wanted &= wanted.cumsum() <= (config.data.limit or len(wanted))
        if not wanted.any():
            raise InputError(f"{path} has too few passages to hold some out. Give data.val=FILE.")
        gaze = gaze[np.repeat(wanted, [len(passage.words) for passage in passages])]
        passages = [passages[index] for index in np.flatnonzero(wanted)]
        if (lexical or config.data.language == "en") and (
            why := why_not_english([p.words for p in passages])
        ):
            raise InputError(f"{path}: {why}. Set data.language to its code, and predictor.lexical=false.")
        units.add(unit := table["unit"].iloc[0])
        if len(units) > 1:
            raise InputError(f"{path} is in {unit}, unlike the run's other corpora. Use corpora of one unit.")
        return replace(Sentences.build(passages, gaze, layout, lexical), unit=unit)

    hold_out = "validation" not in plan.sources
    if hold_out:
        log.info("With no data.val, one passage in %d is held out for scoring.", HELD_OUT_EVERY)
    stages = (
        [_stage(plan, read("pretrain"), config.predictor.pretrain_epochs)]
        if "pretrain" in plan.sources
        else []
    )
    if config.fit:
        stages.append(_stage(plan, read("train", held_out=False if hold_out else None)))
    return Datasets(stages, read("train", held_out=True) if hold_out else read("validation"))
