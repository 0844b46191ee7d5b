"""The hand-crafted features of one passage's words."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]

TEXTUAL = ["length", "log_frequency", "position_in_sentence", "position_in_passage", "sentence_number"]
LAYOUT = ["left_edge", "position_in_paragraph", "row_in_paragraph", "row_in_passage"]

# The display of Zou and Ding (2021). They do not give the depth of the indent.
LETTER_WIDTH, LETTER_HEIGHT, LINE_LETTERS, INDENT_LETTERS = 14, 27, 120, 4


def textual_features(words: list[str], log_frequencies: ArrayLike, sentences: ArrayLike) -> Floats:
    """[words, TEXTUAL]. Length leaves punctuation out. `sentences` labels the sentence of each word."""
    lengths = [sum(map(str.isalnum, word)) for word in words]
    sentence, start = _runs(sentences)
    position = np.arange(len(words))
    return np.column_stack([lengths, log_frequencies, position - start, position, sentence]).astype(float)


def layout_features(boxes: Floats, paragraphs: ArrayLike) -> Floats:
    """[words, LAYOUT] from [words, BOX]. A row starts where the text moves by over half a box's height."""
    left, top, _, bottom = boxes.T
    middle = pd.Series((top + bottom) / 2).ffill().to_numpy()
    new_row = np.abs(np.diff(middle, prepend=middle[0])) > np.nanmedian(bottom - top) / 2
    position, row = np.arange(len(boxes)), np.cumsum(new_row)
    # A break within a row is one that the display did not show, as in SQuAD's "O\n2".
    _, start = _runs(np.cumsum(new_row & (_runs(paragraphs)[1] == position)))
    return np.column_stack([left, position - start, row - row[start], row])


def simulate_boxes(words: list[str], paragraphs: ArrayLike, line_letters: int = LINE_LETTERS) -> Floats:
    """[words, BOX] in pixels: a fixed-width font, double spacing, and indented paragraphs."""
    boxes, row, column = [], -1, 0
    for index, (word, start) in enumerate(zip(words, _runs(paragraphs)[1], strict=True)):
        if index == start:
            row, column = row + 1, INDENT_LETTERS
        elif column + len(word) > line_letters:
            row, column = row + 1, 0
        boxes.append((column, 2 * row, column + len(word), 2 * row + 1))
        column += len(word) + 1
    return np.array(boxes, dtype=float) * ([LETTER_WIDTH, LETTER_HEIGHT] * 2)


def areas(boxes: Floats) -> Floats:
    """[words]: NaN for a box that is missing, empty or inside out."""
    width, height = boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1]
    return np.where((width > 0) & (height > 0), width * height, np.nan)


def _runs(labels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """[words] each: which run of equal labels a word is in, from 0, and the word that the run starts at."""
    labels = np.asarray(labels)
    starts = np.append(True, labels[1:] != labels[:-1])[: len(labels)]
    run = np.cumsum(starts) - 1
    return run, np.flatnonzero(starts)[run]
