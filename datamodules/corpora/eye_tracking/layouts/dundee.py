"""The Dundee corpus (Kennedy 2003): a file for each reader and text, with a row per fixation."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import pandas as pd

from configs.errors import InputError
from datamodules.corpora.eye_tracking.word_table import from_records
from datamodules.files.errors import reading
from datamodules.files.limits import PLAIN_BYTES

FILE_NAME = r"s[a-z]\d\dma2p\.dat"
"""sa01ma2p.dat is reader sa on text 01."""
_HEADER = ["WORD", "TEXT", "LINE", "OLEN", "WLEN", "XPOS", "WNUM", "FDUR", "OBLP", "WDLP", "FXNO", "TXFR"]
_COLUMNS = ("reader", "passage", "word_index", "word", "trt", "ffd", "gd", "nfix", "first_pass_skip")
_EVENTS = ("*blink", "*off")
_SKIPPED = -99


def read_dundee(path: Path, repairs: Counter[str]) -> pd.DataFrame:
    """A row per word, with the whole text as one passage."""
    words: dict[int, str] = {}
    screens: dict[int, int] = {}
    fixations: dict[int, dict[int, int]] = defaultdict(dict)
    with reading(path, PLAIN_BYTES):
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
            index = row["WNUM"]
            words.setdefault(index, cells[0])
            if row["TEXT"] != _SKIPPED:
                repairs["duplicate fixations dropped"] += row["FXNO"] in fixations[index]
                fixations[index][row["FXNO"]] = row["FDUR"]
                screens[index] = row["TEXT"]
        reader, text = path.name[:2].lower(), path.name[2:4]
        in_first_pass = _first_pass(fixations, screens)
        records = [
            (reader, text, index, word, *_measures(fixations[index]), index not in in_first_pass)
            for index, word in words.items()
        ]
        return from_records(records, _COLUMNS)


def _measures(fixations: dict[int, int]) -> tuple[int, int, int, int]:
    """trt, ffd, gd and nfix, from a word's durations by their number in the reader's sequence."""
    first = min(fixations, default=0)
    first_run = [fixations[number] for n, number in enumerate(sorted(fixations)) if number == first + n]
    return sum(fixations.values()), fixations.get(first, 0), sum(first_run), len(fixations)


def _first_pass(fixations: dict[int, dict[int, int]], screens: dict[int, int]) -> set[int]:
    """The words that were fixated before any later word on their screen."""
    found = set()
    earliest: dict[int, int] = {}
    for index in sorted(screens, reverse=True):
        first = min(fixations[index])
        if first <= earliest.get(screens[index], first):
            earliest[screens[index]] = first
            found.add(index)
    return found
