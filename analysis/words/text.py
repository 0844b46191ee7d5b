"""What a passage's words are, whoever reads them."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from analysis.words.features import TEXTUAL, textual_features
from configs.errors import InputError
from datamodules.corpora.language.detection import why_not_in
from datamodules.corpora.language.frequency import zipf_frequencies
from datamodules.corpora.language.frequency_list import listed_frequencies
from datamodules.corpora.passages import sentence_numbers
from datamodules.corpora.questions import Question
from datamodules.corpora.same_passage import passage_groups

PLACE = ["passage", "word_index"]
"""The columns that say which word a row is about."""


def describe_text(
    questions: Sequence[Question],
    gaze: pd.DataFrame | None = None,
    language: str = "en",
    frequencies: str | None = None,
) -> pd.DataFrame:
    """A row for each word of the questions' passages, end to end, with its textual features.

    Args:
        questions: The passages. One that was read without a question is a `Question` with no text.
        gaze: Recorded words by question id, whose `sentence` column is used where there is one.
        language: The language of wordfreq's frequencies.
        frequencies: A file of word counts to use in place of wordfreq.

    Returns:
        `passage` (the question id), `word_index`, `word`, `text` (a number that the versions of one text
        share, for folds and intervals) and the columns of `TEXTUAL`.
    """
    passages = {question.id: question.passage.words for question in questions}
    rows = [(id, index, word) for id, own in passages.items() for index, word in enumerate(own)]
    words = pd.DataFrame(rows, columns=[*PLACE, "word"])
    words["text"] = words["passage"].map(_text_numbers(questions))

    if frequencies:
        log_frequencies = listed_frequencies(words["word"].tolist(), frequencies)
    else:
        log_frequencies = zipf_frequencies(words["word"].tolist(), language)
    marked = words
    if gaze is not None and "sentence" in gaze:
        marked = words.join(gaze.groupby(PLACE)["sentence"].min(), on=PLACE)
    sentences = labels_of(marked, "sentence", lambda id: sentence_numbers(passages[id]))

    features = np.empty((len(words), len(TEXTUAL)))
    for id, own in words.groupby("passage").indices.items():
        features[own] = textual_features(passages[id], log_frequencies[own], sentences[own])
    words[TEXTUAL] = features
    return words


def check_language(questions: Sequence[Question], language: str) -> None:
    """Another language's frequencies would make a hollow control, and so flatter the model."""
    reason = why_not_in(language, [question.passage.words for question in questions])
    if reason:
        raise InputError(
            f"The word frequencies are for language={language}, but {reason}. "
            "Name the language, as in language=de, or give a list as frequencies=FILE."
        )


def labels_of(words: pd.DataFrame, column: str, otherwise: Callable[[str], np.ndarray]) -> np.ndarray:
    """[words]: the corpus's `sentence` or `paragraph` labels, where a gap continues the last.

    For a passage without any, `otherwise` gives them from its id.
    """
    given, passages = words.reindex(columns=[column])[column], words["passage"]
    labels = given.groupby(passages).ffill().groupby(passages).bfill().to_numpy(float, copy=True)
    for id, rows in words.groupby("passage").indices.items():
        if np.isnan(labels[rows[0]]):
            labels[rows] = otherwise(id)
    return labels


def _text_numbers(questions: Sequence[Question]) -> dict[str, int]:
    """By question id, a number that the versions of one text share, such as its reading levels.

    Texts are numbered by their words. Folds and permutations follow the numbers, and so depend neither on
    the order of a file's rows nor on what its passages are called.
    """
    ordered = sorted(questions, key=lambda question: question.passage.text)
    numbers = passage_groups([question.passage for question in ordered])
    return {question.id: number for question, number in zip(ordered, numbers.tolist(), strict=True)}
