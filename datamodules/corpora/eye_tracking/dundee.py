"""The Dundee corpus (Kennedy 2003): a file for each reader and text, with a row per fixation."""

import re
from collections import Counter
from pathlib import Path

import pandas as pd

from configs.errors import InputError
from datamodules.corpora.eye_tracking.parsing import from_records
from datamodules.files.errors import reading
from datamodules.files.limits import PLAIN_BYTES

DUNDEE_NAME = re.compile(r"(?P<reader>s[a-z])(?P<text>\d\d)ma2p\.dat", re.IGNORECASE)
_HEADER = ["WORD", "TEXT", "LINE", "OLEN", "WLEN", "XPOS", "WNUM", "FDUR", "OBLP", "WDLP", "FXNO", "TXFR"]
_EVENTS = ("*blink", "*off")
_SKIPPED = -99


def read_dundee(path: Path, repairs: Counter[str]) -> pd.DataFrame:
    """A row per word, with the whole text as one passage."""
    name = DUNDEE_NAME.fullmatch(path.name.lower())
    assert name, "only files with Dundee's names come here"
    with reading(path, PLAIN_BYTES):
        words: dict[int, tuple[str, dict[int, int]]] = {}
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            cells = [cell.decode("latin-1") for cell in line.split()]
            if not cells or cells == _HEADER:
                continue
            if cells[0].lower().startswith(_EVENTS):
                repairs["blinks and fixations off the screen dropped"] += 1
                continue
            if len(cells) != len(_HEADER) or not all(re.fullmatch(r"-?[0-9]{1,8}", c) for c in cells[1:]):
                raise InputError(
                    f"row {number} is not a word and its {' '.join(_HEADER[1:])}. Copy it again."
                )
            row = dict(zip(_HEADER[1:], map(int, cells[1:]), strict=True))
            _, fixations = words.setdefault(row["WNUM"], (cells[0], {}))
            if row["TEXT"] != _SKIPPED:
                repairs["duplicate rows dropped"] += row["FXNO"] in fixations
                fixations[row["FXNO"]] = row["FDUR"]
        records = [(*name.groups(), index, word, *_measures(seen)) for index, (word, seen) in words.items()]
        return from_records(records, ("reader", "passage", "word_index", "word", "trt", "ffd", "gd", "nfix"))


def _measures(fixations: dict[int, int]) -> tuple[int, int, int, int]:
    """trt, ffd, gd and nfix, from a word's durations by their number in the reader's sequence."""
    first = min(fixations, default=0)
    first_run = [fixations[number] for n, number in enumerate(sorted(fixations)) if number == first + n]
    return sum(fixations.values()), fixations.get(first, 0), sum(first_run), len(fixations)
