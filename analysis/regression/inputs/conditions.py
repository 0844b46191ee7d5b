"""The human side of one reading condition: a target and a place on the screen for each word."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.regression.inputs.word_marks import types_of
from analysis.regression.least_squares import Floats
from analysis.words.features import LAYOUT, areas, layout_features, simulate_boxes
from analysis.words.targets import measure
from configs.schema.corpus import CorpusOptions
from configs.schema.regress import Target
from datamodules.corpora.eye_tracking import average_readers, corpus_passages, join_questions
from datamodules.corpora.eye_tracking.averaging import counted_rows
from datamodules.corpora.eye_tracking.word_table import BOX
from datamodules.corpora.questions import Question

FEWEST_WORDS = 3


@dataclass(frozen=True)
class Condition:
    words: pd.DataFrame
    """For each word with usable gaze, by its row in the study: `target`, the layout, the features of the
    corpus's own columns, `trt` if known, and the corpus's names: `condition`, `item` and `item_index`."""
    accuracy: pd.Series
    """The percentage of readers who answered correctly, by passage; empty where that is unknown."""
    unanswered: list[str]
    """The type of each question that no reader answered correctly, and which therefore has no gaze."""
    split_half: pd.Series
    """The correlation between two halves of the readers, by passage; empty without readers."""


def word_gaze(words: pd.DataFrame, boxes: Floats, paragraphs: Floats, target: Target) -> pd.DataFrame:
    """The `target`, `area` and layout features of averaged words."""
    layout = np.empty((len(words), len(LAYOUT)))
    passages = [words["condition"], words["passage"]]
    for rows in words.groupby(passages).indices.values():
        layout[rows] = layout_features(boxes[rows], paragraphs[rows])
    values = measure(words, target)
    if target == "density":
        # Constant gaze stays constant, to be left out: divided, it would be a measure of word length alone.
        varies = values.groupby(passages).transform("nunique") > 1
        values = values.mask(varies, values / areas(boxes))
    return pd.DataFrame(layout, words.index, LAYOUT).assign(target=values, area=areas(boxes))


def word_boxes(words: pd.DataFrame, paragraphs: Floats) -> tuple[Floats, int]:
    """[words, BOX] in pixels, and how many passages had none and were laid out as on the paper's display."""
    boxes, texts = words.reindex(columns=BOX).to_numpy(float, copy=True), words["word"].to_numpy()
    lacking = np.isnan(boxes).any(axis=1)
    passages = words.groupby(["condition", "passage"]).indices.values()
    simulated = [rows for rows in passages if lacking[rows].all()]
    for rows in simulated:
        boxes[rows] = simulate_boxes(texts[rows].tolist(), paragraphs[rows])
    return boxes, len(simulated)


def unanswered_types(
    readings: pd.DataFrame, questions: Sequence[Question] | None, options: CorpusOptions
) -> list[str]:
    """The types of one condition's questions that were dropped for want of a reader who got them right."""
    answered = counted_rows(readings, options).groupby(readings["passage"]).transform("any")
    if answered.all():
        return []
    words = average_readers(readings[~answered], replace(options, correct_only=False))
    if questions is None:
        passages = corpus_passages(words)
        asked = words.drop_duplicates("passage").get("question", [""] * len(passages))
        lost = [Question(passage.id, passage, text) for passage, text in zip(passages, asked, strict=True)]
    else:
        joined = join_questions(words, questions)
        words = joined.words
        lost = [question for question in questions if question.id not in joined.unmatched]
    return types_of(lost, words)[0]
