"""Word frequencies from a list of counts, such as the British National Corpus's."""

import csv
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from configs.errors import InputError
from datamodules.corpora.eye_tracking.alignment.words import word_key
from datamodules.corpora.plain_text import read_lines

log = logging.getLogger(__name__)

_COUNT = re.compile(r"\d{1,20}(\.\d+)?([eE]\+?\d\d?)?")
_FORM = "Each line needs a word and then its count, with no thousands separator."
_LINE_CHARACTERS = 10_000
"""Only so much of a line is looked at."""


def listed_frequencies(words: Sequence[str], path: str | Path) -> NDArray[np.float64]:
    """[words]: log10(1 + count), whatever a word's case and punctuation."""
    counts = dict.fromkeys(map(word_key, words), 0.0)
    for word, count in _entries(Path(path).expanduser()):
        key = word_key(word)
        if key in counts:
            counts[key] += count
    found = np.array([counts[word_key(word)] for word in words])
    if np.mean(found > 0) < 0.5:
        raise InputError(f"{path} lists only {np.mean(found > 0):.0%} of the passages' words. {_FORM}")
    return np.log10(1 + found)


def _entries(path: Path) -> Iterator[tuple[str, float]]:
    lines = [line[:_LINE_CHARACTERS] for line in read_lines(path)]
    filled = sum(map(bool, lines))
    separator = next((mark for mark in "\t;|," if 2 * sum(mark in line for line in lines) > filled), None)
    in_table, width = False, 0
    for number, line in enumerate(lines, 1):
        cells = next(csv.reader([line]), []) if separator == "," else line.split(separator)
        word, count, *_ = *(cell.strip(' "') for cell in cells[:2]), "", ""
        if _COUNT.fullmatch(count):
            width = width or len(cells)
            if separator == "," and len(cells) != width:  # As in "the,6,057,853".
                raise InputError(f"{path}, line {number}: {line[:40]!r} has other commas than above. {_FORM}")
            yield word, float(count)
        elif (in_table and word) or count[:1].isdigit():
            raise InputError(f"{path}, line {number}: {line[:40]!r} has no count. {_FORM}")
        elif word and count:
            log.info("%s: line %d, %r, is taken for a heading.", path, number, line[:40])
        in_table = in_table or bool(count)
