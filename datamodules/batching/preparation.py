"""From a source of questions to a data set, through the cache."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from configs.errors import InputError
from datamodules.batching.dataset import Dataset
from datamodules.batching.input_formats import InputFormat
from datamodules.batching.inputs import Inputs
from datamodules.corpora.qa.sources import SAMPLE
from datamodules.corpora.questions import Question, QuestionSet, QuestionSource
from datamodules.corpora.same_passage import passage_key
from datamodules.files.cache import Arrays, cached, from_array, to_array
from datamodules.gaze.source import GazeSource, WordGaze

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Preparation:
    input_format: InputFormat
    gaze: GazeSource | None = None

    def split(
        self, name: str, source: QuestionSource, content: str, limit: int | None, *, keep_questions: bool
    ) -> Dataset:
        """The questions of `source` that are in the task's format. `content` is its checksum."""

        @cache
        def read() -> QuestionSet:
            log.info("%s: preparing %s", name, source.path)
            found = source.read()
            fitting = [question for question in found.questions if self.input_format.accepts(question)]
            if not fitting:
                other = "data=race" if found.questions[0].options else "data=squad"
                raise InputError(
                    f"{source.path} holds only questions of the other task. Use it with {other}."
                )
            if source.path.parent != SAMPLE:  # Which holds both on purpose.
                found.repairs["questions of the other task left out"] += len(found.questions) - len(fitting)
            return replace(found, questions=fitting[:limit])

        input_format = self.input_format
        key = [content, limit, type(input_format).__name__]
        shape = [
            input_format.tokenizer.checksum,
            input_format.max_length,
            input_format.overlap,
            input_format.classes,
            keep_questions,
        ]
        arrays = cached([key, shape], lambda: self._tokenize(read(), keep_questions))
        questions = [Question.from_dict(fields) for fields in from_array(arrays["questions"])]
        return self._assemble(
            name, arrays, questions, lambda gaze: cached([key, gaze.key], lambda: self._gaze(gaze, read()))
        )

    def questions(self, found: QuestionSet, name: str = "questions") -> Dataset:
        """Questions that are in memory, in any format. Nothing is cached."""
        return self._assemble(
            name, self._tokenize(found, False), found.questions, lambda gaze: self._gaze(gaze, found)
        )

    def _tokenize(self, found: QuestionSet, keep_questions: bool) -> Arrays:
        input_format = replace(self.input_format, repairs=Counter(found.repairs))
        return Inputs.build(found.questions, input_format).to_arrays() | {
            "passage_keys": _passage_keys(found.questions),
            "questions": to_array([asdict(question) for question in found.questions if keep_questions]),
            "repairs": to_array(+input_format.repairs),
            "dropped": to_array(found.dropped),
        }

    def _gaze(self, source: GazeSource, found: QuestionSet) -> Arrays:
        prompts = [self.input_format.prompts(question) for question in found.questions]
        gaze, report = source.attach(found, prompts, self.input_format.clues)
        return gaze._asdict() | {"report": to_array(report)}

    def _assemble(
        self,
        name: str,
        arrays: Arrays,
        questions: Sequence[Question],
        get_gaze: Callable[[GazeSource], Arrays],
    ) -> Dataset:
        notes = [f"{count:,} {repair}" for repair, count in from_array(arrays["repairs"]).items()]
        chosen, gaze, dropped = np.arange(len(arrays["passage_keys"])), None, from_array(arrays["dropped"])
        if self.gaze is not None and self.gaze.matters:
            stored = get_gaze(self.gaze)
            gaze_notes, without_gaze = from_array(stored.pop("report"))
            notes += gaze_notes
            dropped |= without_gaze
            gaze = WordGaze(**stored)
            chosen = np.flatnonzero(gaze.kept)
        for note in notes:
            log.info("%s: %s", name, note)
        if not len(chosen):
            raise InputError(f"No {name} question has measured gaze. Check gaze.path and gaze.condition.")
        gaze = gaze if self.gaze is not None and self.gaze.measure else None
        return Dataset(
            self.input_format,
            Inputs.from_arrays(arrays),
            chosen,
            arrays["passage_keys"],
            questions,
            gaze,
            dropped,
        )


def _passage_keys(questions: Sequence[Question]) -> NDArray[np.uint64]:
    return np.array([passage_key(question.passage) for question in questions], np.uint64)
