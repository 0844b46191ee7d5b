"""The sentences that a gaze predictor learns from and is scored on."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from configs.errors import InputError
from configs.schema.train import TrainConfig
from datamodules.batching.input_formats import InputFormat
from datamodules.batching.sentences import Sentences
from datamodules.corpora.eye_tracking import CMCL_MEASURES, average_readers, corpus_passages
from datamodules.corpora.language.detection import why_not_in
from datamodules.corpora.passages import Passage
from datamodules.gaze.measured import read_one_condition
from experiments.runs.plan import Plan
from lightning_modules.predictors.ensemble import language_of
from lightning_modules.predictors.trained import lexical_baseline

log = logging.getLogger(__name__)

HELD_OUT_EVERY = 5


@dataclass(frozen=True)
class Recordings:
    path: Path
    passages: list[Passage]
    gaze: NDArray[np.float32]
    """[words, measures], the passages end to end; NaN for a measure that the corpus lacks."""
    unit: str

    @classmethod
    def read(cls, role: str, path: Path, config: TrainConfig) -> Self:
        corpus = read_one_condition([path], config.gaze)
        for repair, count in corpus.repairs.items():
            log.info("%s: %s %s", role, f"{count:,}", repair)
        table = average_readers(corpus.table, config.gaze)
        gaze = table.reindex(columns=CMCL_MEASURES).to_numpy(np.float32)
        if np.isnan(gaze).all():
            raise InputError(
                f"{path} has none of the measures that are predicted: {', '.join(CMCL_MEASURES)}."
            )
        passages = corpus_passages(table)
        why = why_not_in(language_of(config), [passage.words for passage in passages])
        if why:
            raise InputError(f"{path}: {why}. Set data.language to its code, and predictor.lexical=false.")
        return cls(path, passages, gaze, table["unit"].iloc[0])

    def split(self) -> tuple[Self, Self]:
        """For training and for scoring. Passages with the same text stay on one side."""
        texts = np.unique([passage.text for passage in self.passages], return_inverse=True)[1]
        held_out = texts % HELD_OUT_EVERY == 0
        if held_out.all():
            raise InputError(f"{self.path} has too few passages to hold some out. Give data.val=FILE.")
        return self._only(~held_out), self._only(held_out)

    def first(self, count: int | None) -> Self:
        return self._only(np.arange(len(self.passages)) < count) if count else self

    def _only(self, wanted: NDArray[np.bool_]) -> Self:
        words = np.repeat(wanted, [len(passage.words) for passage in self.passages])
        passages = [self.passages[index] for index in np.flatnonzero(wanted)]
        return replace(self, passages=passages, gaze=self.gaze[words])


def predictor_splits(plan: Plan, input_format: InputFormat) -> dict[str, Sentences]:
    """By role: validation, and as needed train and pretrain."""
    config = plan.config
    corpora = {role: Recordings.read(role, path, config) for role, path in plan.corpora.items()}
    if len({corpus.unit for corpus in corpora.values()}) > 1:
        units = "; ".join(f"{corpus.path} is in {corpus.unit}" for corpus in corpora.values())
        raise InputError(f"{units}. Use corpora of one unit.")
    if "validation" not in corpora:
        log.info("With no data.val, one passage in %d is held out for scoring.", HELD_OUT_EVERY)
        corpora["train"], corpora["validation"] = corpora["train"].split()
    baseline = lexical_baseline(config)

    def sentences(corpus: Recordings) -> Sentences:
        return replace(
            Sentences.build(corpus.passages, corpus.gaze, input_format, baseline), unit=corpus.unit
        )

    return {role: sentences(corpus.first(config.data.limit)) for role, corpus in corpora.items()}
