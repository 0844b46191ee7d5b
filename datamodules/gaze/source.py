"""Giving each word of a passage and of its question a gaze value, measured or predicted."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from configs.errors import InputError
from configs.schema.train import Formula, GazeConfig, MaskConfig, Measure, Missing, QuestionWords
from datamodules.corpora.eye_tracking import CMCL_MEASURES, corpus_checksum
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import QuestionSet
from datamodules.gaze.controls import Values, rearrange
from datamodules.gaze.measured import MeasuredGaze

SHOWN_DROPS = 10


class Predictor(Protocol):
    checksum: str

    def predict(self, texts: Sequence[Sequence[str]]) -> NDArray[np.float32]:
        """[all words, 5]: the CMCL measures of the texts' words, end to end."""


class WordGaze(NamedTuple):
    values: Values
    passage_starts: NDArray[np.int64]
    """[questions]: where the words of each one's passage begin in `values`."""
    prompt_starts: NDArray[np.int64]
    """[prompts]"""
    kept: NDArray[np.bool_]
    """[questions]: false for those dropped for lack of gaze."""


class Report(NamedTuple):
    notes: list[str]
    dropped: dict[str, str]
    """The reason, by question id."""


@dataclass(frozen=True)
class GazeSource:
    config: GazeConfig
    predictor: Predictor
    mask: MaskConfig
    seed: int = 0
    language: str = "en"

    @property
    def measure(self) -> Measure | None:
        return self.mask.measure

    @property
    def matters(self) -> bool:
        """A run without a mask must still drop the same questions as the runs that it is compared with."""
        return self.measure is not None or (
            self.config.name == "measured" and self.config.missing == Missing.drop
        )

    @cached_property
    def content(self) -> list[str]:
        """The checksums of what the gaze comes from."""
        corpus = [corpus_checksum(self.config.path, self.config)] if self.config.path else []
        return [self.predictor.checksum, *corpus]

    @property
    def key(self) -> list[object]:
        """Everything that `attach` depends on, but for the questions."""
        seed = self.seed if self.mask.control == "shuffled" else None
        options = asdict(self.config)
        return [self.content, options, self.measure, self.mask.control, seed, self.language, self._rescales]

    @property
    def _rescales(self) -> bool:
        return self.config.name == "measured" and self.mask.formula != Formula.released

    @cached_property
    def _measured(self) -> MeasuredGaze:
        return MeasuredGaze(self.config, self.measure)

    def attach(self, found: QuestionSet, prompts: Sequence[Sequence[str]]) -> tuple[WordGaze, Report]:
        """The gaze for each question's passage and `prompts`."""
        questions = found.questions
        measured, lacking, notes = (
            self._measured.of(found) if self.config.name == "measured" else ({}, {}, [])
        )
        dropped = lacking if self.config.missing == Missing.drop else {}
        report = Report(notes + self._account_for(lacking, len(questions)), dropped)
        kept = np.array([question.id not in dropped for question in questions])
        if self.measure is None:
            return WordGaze(
                np.zeros(0, np.float32), np.zeros(0, np.int64), np.zeros(0, np.int64), kept
            ), report

        # Measured gaze belongs to a question; predicted gaze is shared by all questions on a passage.
        used = [(q, texts) for q, texts, keep in zip(questions, prompts, kept, strict=True) if keep]
        owners = {q.id if q.id in measured else q.passage: q.passage for q, _ in used}
        predicted = iter(
            self._predict([passage for owner, passage in owners.items() if owner not in measured])
        )
        passage_gaze = [measured[owner] if isinstance(owner, str) else next(predicted) for owner in owners]
        passage_gaze = rearrange(
            passage_gaze, list(owners.values()), self.mask.control, self.seed, self.language
        )
        prompt_gaze = self._prompt_gaze(
            found, measured, [(q.id, q.text, text) for q, texts in used for text in texts]
        )

        blocks = [np.zeros(0, np.float32), *passage_gaze, *prompt_gaze]
        starts = np.cumsum([len(block) for block in blocks])[:-1]
        start_of = dict(zip(owners, starts, strict=False))
        passage_starts = np.array(
            [start_of.get(q.id if q.id in measured else q.passage, 0) for q in questions]
        )
        prompt_starts = np.zeros(sum(map(len, prompts)), np.int64)
        prompt_starts[np.repeat(kept, [len(texts) for texts in prompts])] = starts[len(owners) :]
        return WordGaze(np.concatenate(blocks, dtype=np.float32), passage_starts, prompt_starts, kept), report

    def _prompt_gaze(
        self, found: QuestionSet, measured: dict[str, Values], prompts: Sequence[tuple[str, str, str]]
    ) -> list[Values]:
        """`prompts` holds each one's question id, question text and own text."""
        known = {}
        for index, (id, question, text) in enumerate(prompts):
            if id in measured and self.config.questions == QuestionWords.flat:
                known[index] = np.full(len(text.split()), measured[id].mean())
            elif id in measured and not self.config.path and text == question:
                known[index] = found.trt[id].question
        texts = [Passage("", text) for index, (_, _, text) in enumerate(prompts) if index not in known]
        try:
            predicted = iter(self._predict(texts))
        except InputError as error:
            if not measured:
                raise
            raise InputError(f"{error} For the questions' words, add gaze.questions=flat.") from error
        gaze = [known[index] if index in known else next(predicted) for index in range(len(prompts))]
        if self._rescales:
            for index, (id, _, _) in enumerate(prompts):
                if id in measured and gaze[index].any():
                    gaze[index] = gaze[index] * (measured[id].mean() / gaze[index].mean())
        return gaze

    def _predict(self, texts: Sequence[Passage]) -> list[Values]:
        if not texts:
            return []
        if self.measure not in CMCL_MEASURES:
            raise InputError(f"{self.measure} cannot be predicted; only {', '.join(CMCL_MEASURES)} can.")
        words = [text.words for text in texts]
        values = self.predictor.predict(words)[:, CMCL_MEASURES.index(self.measure)].copy()
        if np.isnan(values).any():
            raise InputError(f"The gaze predictor was not trained on {self.measure}. Choose another mask.")
        return np.split(values, np.cumsum([len(own) for own in words])[:-1])

    def _account_for(self, lacking: dict[str, str], total: int) -> list[str]:
        if not lacking:
            return []
        summary = f"{len(lacking):,} of {total:,} questions have no measured gaze"
        if self.config.missing == Missing.error:
            id, reason = next(iter(lacking.items()))
            raise InputError(
                f"{summary}; the first is {id}: {reason}. Set gaze.missing=predict or gaze.missing=drop."
            )
        if self.config.missing == Missing.predict:
            return [f"{summary}, and get predicted gaze"]
        shown = [f"  dropped {id}: {reason}" for id, reason in list(lacking.items())[:SHOWN_DROPS]]
        return [f"{summary}, and are dropped (the run's dropped.json lists all)", *shown]
