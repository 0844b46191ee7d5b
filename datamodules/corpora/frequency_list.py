"""Word frequencies from a list of counts, such as the British National Corpus's."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from configs.errors import InputError
from datamodules.corpora.eye_tracking.joining import word_key

_COUNT = re.compile(r"\d+(\.\d+)?([eE]\+?\d\d?)?")
_FORM = "Each line needs a word and then its count, with no thousands separator, in UTF-8."


def listed_frequencies(words: Sequence[str], path: str | Path) -> NDArray[np.float64]:
    """[words]: log10(1 + count), whatever a word's case and punctuation."""
    counts = _read_counts(Path(path).expanduser())
    found = np.array([counts.get(word_key(word), 0) for word in words], dtype=np.float64)
    if np.mean(found > 0) < 0.5:
        raise InputError(f"{path} lists only {np.mean(found > 0):.0%} of the passages' words. {_FORM}")
    return np.log10(1 + found)


def _read_counts(path: Path) -> dict[str, float]:
    try:
        lines = path.read_text("utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise InputError(f"Could not read the frequency list {path}: {error.strerror}.") from error
    counts: dict[str, float] = defaultdict(float)
    separator = next(
        (mark for mark in "\t;," if 2 * sum(mark in line for line in lines) > sum(map(bool, lines))), None
    )
    in_table = False
    for number, line in enumerate(lines, 1):
        word, count, *_ = *(cell.strip(' "') for cell in line.split(separator)), "", ""
        if _COUNT.fullmatch(count):
            counts[word_key(word)] += float(count)
        elif (in_table and word) or count[:1].isdigit():  # Anything else is a heading or an empty row.
            raise InputError(f"{path}, line {number}: {line[:40]!r} has no count. {_FORM}")
        in_table = in_table or bool(count)
    return counts
