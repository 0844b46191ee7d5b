"""ZuCo 1 and 2 (Hollenstein et al. 2018, 2020): a MATLAB file for each reader and task."""

import re
import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from configs.errors import InputError
from datamodules.corpora.eye_tracking.word_table import from_records
from datamodules.files.errors import reading
from datamodules.files.limits import HELD_BYTES, ZUCO_BYTES

FIELDS = {"nFixations": "nfix", "FFD": "ffd", "GD": "gd", "GPT": "gpt", "TRT": "trt"}
SAMPLE_MS = 2
"""The durations count samples of a 500 Hz tracker."""
_COMPRESSED = 15

Sentence = list[dict[str, Any]]
"""For each word, its `content` and those of `FIELDS` that the file has. Empty where the reader has none."""


def read_zuco(path: Path, repairs: Counter[str]) -> pd.DataFrame:
    """A passage per sentence: resultsZAB_SR.mat is reader ZAB on SR-0, SR-1, ..."""
    import h5py

    reader, _, task = re.sub("^results", "", path.stem).partition("_")
    records = []
    with reading(path, ZUCO_BYTES):
        try:
            for number, words in enumerate(_version_2(path) if h5py.is_hdf5(path) else _version_1(path)):
                repairs["sentences with no recording dropped"] += not words
                passage = f"{task}-{number}".lstrip("-")
                for index, word in enumerate(words):
                    records.append((reader, passage, index, word["content"].strip(), *_measures(word)))
        except InputError:
            raise
        except Exception as error:  # Given a damaged file, both libraries can raise nearly anything.
            raise InputError(
                f"it is corrupt, or lacks ZuCo's sentenceData ({error}). Name a file like resultsZAB_SR.mat."
            ) from error
        return from_records(records, ("reader", "passage", "word_index", "word", *FIELDS.values()))


def _measures(word: dict[str, Any]) -> Iterator[float]:
    """An empty array means that the word was not fixated."""
    for field, name in FIELDS.items():
        value = float(np.sum(word.get(field, np.nan)))
        yield value if name == "nfix" else value * SAMPLE_MS


def _version_1(path: Path) -> Iterator[Sentence]:
    from scipy.io import loadmat

    _check_compressed(path)
    sentences = loadmat(path, variable_names=["sentenceData"], simplify_cells=True)["sentenceData"]
    for sentence in [sentences] if isinstance(sentences, dict) else sentences:
        words = sentence["word"]
        if not isinstance(words, list):  # One word, or the NaN of a sentence with no recording.
            words = [words] if isinstance(words, dict) else []
        yield [word | {"content": "".join(word["content"])} for word in words]


def _check_compressed(path: Path) -> None:
    """SciPy parses a variable before its checksum comes, and can crash the process on a damaged one."""
    with path.open("rb") as file:
        order = ">" if file.read(128).endswith(b"MI") else "<"
        size = 0
        for tag in iter(lambda: file.read(8), b""):
            kind, length = struct.unpack(f"{order}II", tag)
            end, stream = file.tell() + length, zlib.decompressobj()
            for start in range(file.tell(), end, 1 << 16) if kind == _COMPRESSED else ():
                size += len(stream.decompress(file.read(min(end - start, 1 << 16))))
                ZUCO_BYTES.check(size)
            if kind == _COMPRESSED and not stream.eof:
                raise EOFError("a variable is cut short")
            file.seek(end)


def _version_2(path: Path) -> Iterator[Sentence]:
    import h5py

    with h5py.File(path, "r") as file:

        def value(reference: Any) -> np.ndarray:
            stored = file[reference]
            HELD_BYTES.check(stored.nbytes)
            # MATLAB stores an empty array as its shape.
            return np.zeros(0, int) if stored.attrs.get("MATLAB_empty") else stored[()].ravel()

        for reference in value("sentenceData/word"):
            words = file[reference]
            if not isinstance(words, h5py.Group) or "TRT" not in words:
                yield []
                continue
            columns: dict[str, list[Any]] = {}
            for name in filter(words.__contains__, ("content", *FIELDS)):
                # A structure with one element holds its values themselves, not references to them.
                references = value(words[name].ref) if words[name].dtype == object else [words[name].ref]
                columns[name] = list(map(value, references))
            columns["content"] = [
                codes.astype("<u2").tobytes().decode("utf-16-le") for codes in columns["content"]
            ]
            yield [dict(zip(columns, word, strict=True)) for word in zip(*columns.values(), strict=True)]
