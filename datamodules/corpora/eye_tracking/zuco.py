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
from datamodules.corpora.eye_tracking.parsing import from_records
from datamodules.files.errors import reading
from datamodules.files.limits import HELD_BYTES, ZUCO_BYTES

FIELDS = {"nFixations": "nfix", "FFD": "ffd", "GD": "gd", "GPT": "gpt", "TRT": "trt"}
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
                records += [
                    (reader, passage, i, w["content"].strip(), *_measures(w)) for i, w in enumerate(words)
                ]
        except InputError:
            raise
        except Exception as error:  # Given a damaged file, both libraries can raise nearly anything.
            raise InputError(
                f"it is corrupt, or lacks ZuCo's sentenceData ({error}). Name a file like resultsZAB_SR.mat."
            ) from error
        return from_records(records, ("reader", "passage", "word_index", "word", *FIELDS.values()))


def _measures(word: dict[str, Any]) -> Iterator[float]:
    """An empty array means that the word was not fixated."""
    return (float(np.sum(word[field])) if field in word else np.nan for field in FIELDS)


def _version_1(path: Path) -> Iterator[Sentence]:
    from scipy.io import loadmat

    _check_compressed(path)
    sentences = loadmat(path, variable_names=["sentenceData"], simplify_cells=True)["sentenceData"]
    for sentence in [sentences] if isinstance(sentences, dict) else sentences:
        words = sentence["word"]
        words = [words] if isinstance(words, dict) else words if isinstance(words, list) else []
        yield [word | {"content": "".join(word["content"])} for word in words]


def _check_compressed(path: Path) -> None:
    """SciPy parses a variable before its checksum comes, and can crash the process on a damaged one."""
    with path.open("rb") as file:
        order, size = ">" if file.read(128).endswith(b"MI") else "<", 0
        while tag := file.read(8):
            kind, length = struct.unpack(f"{order}II", tag)
            end, stream = file.tell() + length, zlib.decompressobj()
            while kind == _COMPRESSED and (block := file.read(min(end - file.tell(), 1 << 16))):
                ZUCO_BYTES.check(size := size + len(stream.decompress(block)))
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
            columns: dict[str, list[Any]] = {
                # A structure with one element holds its values themselves, not references to them.
                name: list(
                    map(value, value(words[name].ref) if words[name].dtype == object else [words[name].ref])
                )
                for name in ("content", *FIELDS)
                if name in words
            }
            columns["content"] = [
                codes.astype("<u2").tobytes().decode("utf-16-le") for codes in columns["content"]
            ]
            yield [dict(zip(columns, word, strict=True)) for word in zip(*columns.values(), strict=True)]
