"""Giving each word of a passage and of its question a gaze value, measured or predicted."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from configs.errors import InputError
from configs.schema.gaze import WITHHELD
from configs.schema.train import (
    Control,
    Formula,
    GazeConfig,
    MaskConfig,
    Measure,
    Missing,
    QuestionWords,
    ScoringGaze,
)
from datamodules.corpora.eye_tracking import CMCL_MEASURES, corpus_checksum
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question, QuestionSet
from datamodules.gaze.controls import Values, by_claim, rearrange
from datamodules.gaze.measured import MeasuredGaze

SHOWN_DROPS = 10

Clues = Callable[[Question, dict[str, Any]], NDArray]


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
    scoring: bool = False
    """Whether the gaze is for scoring the model, where `gaze.at_test` applies, and not for training it."""
    clues: dict[str, Any] = field(default_factory=dict)
    """What the oracle control has learnt from the training questions."""

    @property
    def measure(self) -> Measure | None:
        """None where no values are needed. A model that gaze only taught through its loss answers without."""
        if self.scoring and (not self.mask.biases or self.config.at_test == ScoringGaze.none):
            return None
        return self.mask.measure

    @property
    def matters(self) -> bool:
        """A run without a mask must still drop the same questions as the runs that it is compared with."""
        return self.measure is not None or self._drops

    @cached_property
    def content(self) -> list[str]:
        """The checksums of what the gaze comes from."""
        self._require_files()
        corpus = [corpus_checksum(self.config.path, self.config)] if self.config.path else []
        return [self.predictor.checksum, *corpus]

    @property
    def key(self) -> list[object]:
        """Everything that `attach` depends on, but for the questions."""
        seed = self.seed if self.mask.control == "shuffled" else None
        values = [self.measure, self._gives_measured, self._rescales, self.mask.control, self.clues, seed]
        return [self.content, asdict(self.config), self.language, *values]

    @property
    def _drops(self) -> bool:
        return self.config.name == "measured" and self.config.missing == Missing.drop

    @property
    def _gives_measured(self) -> bool:
        withheld = self.scoring and self.config.at_test == ScoringGaze.predicted
        return self.config.name == "measured" and not withheld

    @property
    def _rescales(self) -> bool:
        return self.config.name == "measured" and self.mask.formula != Formula.released

    @cached_property
    def _measured(self) -> MeasuredGaze:
        self._require_files()
        return MeasuredGaze(self.config, self.measure)

    def _require_files(self) -> None:
        if WITHHELD in self.config.path:
            raise InputError(
                "This model was trained with eye-tracking files that its folder does not name. "
                "Give gaze.path=FILE, or predict gaze with gaze=lexical."
            )

    def attach(
        self, found: QuestionSet, prompts: Sequence[Sequence[str]], clues: Clues
    ) -> tuple[WordGaze, Report]:
        """The gaze for each question's passage and `prompts`. `clues` serves the oracle control."""
        questions = found.questions
        measured, report = self._measured_gaze(found)
        kept = np.array([question.id not in report.dropped for question in questions])
        if self.measure is None:
            nothing = np.zeros(0, np.int64)
            return WordGaze(np.zeros(0, np.float32), nothing, nothing, kept), report

        used = list(compress(questions, kept))
        passage_gaze, places = self._passage_gaze(used, measured, clues)
        texts = []
        for question, own in zip(used, compress(prompts, kept), strict=True):
            texts += [(question.id, question.text, text) for text in own]
        blocks = [np.zeros(0, np.float32), *passage_gaze, *self._prompt_gaze(found, measured, texts)]
        starts = np.cumsum([len(block) for block in blocks])[:-1]
        passage_starts = np.zeros(len(questions), np.int64)
        passage_starts[kept] = starts[places]
        prompt_starts = np.zeros(sum(map(len, prompts)), np.int64)
        prompt_starts[np.repeat(kept, [len(own) for own in prompts])] = starts[len(passage_gaze) :]
        return WordGaze(np.concatenate(blocks, dtype=np.float32), passage_starts, prompt_starts, kept), report

    def _measured_gaze(self, found: QuestionSet) -> tuple[dict[str, Values], Report]:
        """By question id, for those questions that get measured gaze."""
        if not self._gives_measured and not self._drops:
            return {}, Report([], {})
        measured, lacking, notes = self._measured.of(found)
        notes = notes + self._account_for(lacking, len(found.questions))
        return measured if self._gives_measured else {}, Report(notes, lacking if self._drops else {})

    def _passage_gaze(
        self, questions: Sequence[Question], measured: dict[str, Values], clues: Clues
    ) -> tuple[list[Values], list[int]]:
        """The distinct blocks of gaze, and the index of each question's.

        Measured gaze belongs to a question; predicted gaze is shared by all questions on a passage.
        """
        own = [question for question in questions if question.id in measured]
        shared = list(dict.fromkeys(q.passage for q in questions if q.id not in measured))
        gaze = [measured[question.id] for question in own] + self._predict(shared)
        owners: list[str | Passage] = [*(question.id for question in own), *shared]
        index = {owner: place for place, owner in enumerate(owners)}
        places = [index[q.id if q.id in measured else q.passage] for q in questions]
        if self.mask.control == Control.oracle:
            gaze = [
                by_claim(gaze[place], question.passage, clues(question, self.clues))
                for place, question in zip(places, questions, strict=True)
            ]
            return gaze, list(range(len(questions)))
        passages = [question.passage for question in own] + shared
        return rearrange(gaze, passages, self.mask.control, self.seed, self.language), places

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
        if not any(text.text for text in texts):  # A classified text has an empty prompt.
            return [np.zeros(0, np.float32)] * len(texts)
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
