"""Measured gaze on the words of each question's passage."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions
from configs.schema.train import GazeConfig, Measure
from datamodules.corpora.eye_tracking import MEASURES, Corpus, average_readers, join_questions, read_corpus
from datamodules.corpora.questions import QuestionSet
from datamodules.gaze.controls import Values


def read_one_condition(
    paths: Sequence[str | Path], config: CorpusOptions, key: str = "gaze.condition"
) -> Corpus:
    """Reading conditions are never pooled. `key` is the option that chooses one."""
    corpus = read_corpus(paths, config)
    if len(corpus.conditions) > 1:
        files, choices = ", ".join(map(str, paths)), ", ".join(corpus.conditions)
        raise InputError(f"{files}: choose a reading condition with {key}: {choices}.")
    return corpus


@dataclass(frozen=True)
class MeasuredGaze:
    config: GazeConfig
    measure: Measure | None
    """Without one, only the coverage is worked out."""

    @cached_property
    def _corpus(self) -> Corpus:
        return read_one_condition(self.config.path, self.config)

    @cached_property
    def _averaged(self) -> pd.DataFrame:
        averaged = average_readers(self._corpus.table, self.config)
        if self.measure is not None and self.measure not in averaged:
            held = ", ".join(name for name in MEASURES if name in averaged)
            raise InputError(
                f"{', '.join(self.config.path)} holds no {self.measure}, only {held}. "
                "Choose a mask of one of those, or predict it with gaze=lexical."
            )
        return averaged

    def of(self, found: QuestionSet) -> tuple[dict[str, Values], dict[str, str], list[str]]:
        """By question id, the gaze or else why there is none; and notes on the join."""
        if not self.config.path:
            lacking = {
                q.id: "the file has no gaze of its own" for q in found.questions if q.id not in found.trt
            }
            return {q.id: found.trt[q.id].passage for q in found.questions if q.id in found.trt}, lacking, []

        unspaced = next((question for question in found.questions if question.passage.lacks_spaces), None)
        if unspaced:
            raise InputError(
                f"The passage of question {unspaced.id} has no spaces between its words, "
                "so gaze cannot be placed on them. Put a space between each two interest areas."
            )
        joined = join_questions(self._averaged, found.questions)
        lacking, gaze, filled = dict(joined.unmatched), {}, 0
        for id, values in joined.by_question(self.measure or self._corpus.measures[0]).items():
            unknown = np.isnan(values)
            if unknown.all():
                lacking[id] = f"its recording has no {self.measure}"
                continue
            # Rescaled corpora such as CMCL's Provo dip just below zero.
            gaze[id] = np.where(unknown, values[~unknown].mean(), values).clip(min=0).astype(np.float32)
            filled += int(unknown.sum())
        repairs = self._corpus.repairs + joined.repairs
        repairs["words with no recording given their passage's mean"] += filled
        kind = " and ".join(self._averaged["source"].unique())
        coverage = (
            f"{kind} gaze for {len(gaze):,} of {len(found.questions):,} questions; "
            f"{joined.coverage:.1%} of the recorded words joined the same word"
        )
        return gaze, lacking, [coverage, *(f"{count:,} {repair}" for repair, count in (+repairs).items())]
