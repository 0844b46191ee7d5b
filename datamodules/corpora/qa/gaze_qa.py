"""Zhang & Hollenstein's (2024) questions on eye-tracked text, with total reading time for each word."""

import io
import pickle
import pickletools
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from configs.errors import InputError
from datamodules.corpora.qa.fields import Row, as_row, list_in, text_in
from datamodules.corpora.qa.rows import questions_by_row
from datamodules.corpora.questions import QuestionGaze, QuestionSet
from datamodules.files.downloads import Download
from datamodules.files.errors import at
from datamodules.files.limits import HELD_BYTES, QUESTIONS

_FOLDER = "https://raw.githubusercontent.com/SodaFont/EyetrackingAugmentedTransformers/ec86eb5/data"
RELEASE = {
    "train": Download(
        f"{_FOLDER}/train_eye.pkl", "cd6a676b6c325d248bc95041b23d6ba2be4fc136992b01d1fcaa4c3e9013e7e1"
    ),
    "validation": Download(
        f"{_FOLDER}/val_eye.pkl", "50269aead2b2632304729bcfb898d28f7767a25e034255044e538b536130defb"
    ),
}

_ARROW_BUILDERS = {"_reconstruct_table", "_restore_array", "chunked_array", "py_buffer"}
_ARROW_TYPES = {"field", "list_", "schema", "struct", "type_for_alias"}


def read_gaze_qa(path: Path, answers_required: bool = True) -> QuestionSet:
    """Rows whose gaze has another length than their text are dropped: which word has which is unknown."""
    repairs: Counter[str] = Counter()
    kept: list[tuple[Row, QuestionGaze]] = []
    for number, row in enumerate(map(as_row, _unpickle_rows(path)), 1):
        with at(f"question {row.get('id', number)}"):
            gaze = QuestionGaze(_reading_times(row, "contexttrt"), _reading_times(row, "questiontrt"))
            words = [len(text_in(row, key).split()) for key in ("context", "question")]
        if words == [len(values) for values in gaze]:
            kept.append((row, gaze))
        else:
            repairs["questions dropped because their gaze does not fit their text"] += 1
    if repairs and not kept:
        raise InputError("no row's gaze fits its text. Give one value for each whitespace-separated word.")
    found, indices = questions_by_row((row for row, _ in kept), repairs, answers_required)
    found.trt = {
        question.id: kept[index][1] for question, index in zip(found.questions, indices, strict=True)
    }
    return found


def _reading_times(row: Row, key: str) -> NDArray[np.float32]:
    values, largest = list_in(row, key), float(np.finfo(np.float32).max)
    for index, value in enumerate(values):
        if not (isinstance(value, int | float) and 0 <= value <= largest):
            raise InputError(f"'{key}' is {value} at word {index}. Gaze must be finite and not negative.")
    return np.array(values, dtype=np.float32)


class _Inert:
    """Stands in for each class of `datasets`, keeping its fields and running none of its code."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        if isinstance(state, dict):
            vars(self).update(state)


def _buffer(data: bytes = b"") -> bytes:
    """Stands in for `bytearray`, which would allocate whatever size a pickle names."""
    return bytes(memoryview(data))


class _TableUnpickler(pickle.Unpickler):
    """Builds Arrow tables and nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        # Before 5.1, datasets also pickled an index of the table, which is not needed.
        if module.partition(".")[0] in ("datasets", "numpy") or name == "_reconstruct_record_batch":
            return type("Inert", (_Inert,), {})  # A class of its own, as a pickle can set attributes on it.
        if (module, name) == ("builtins", "bytearray"):
            return _buffer
        if module == "pyarrow.lib" and name in _ARROW_BUILDERS | _ARROW_TYPES:
            return super().find_class(module, name)
        raise InputError(f"the pickle asks for {module}.{name}, which is not allowed. Save the data as JSON.")


def _check_sizes(data: bytes) -> None:
    """One wrong byte in a length or a memo index can cost `pickle` gigabytes. `genops` checks the lengths."""
    for opcode, index, _ in pickletools.genops(data):
        if opcode.name.endswith("PUT") and isinstance(index, int) and index > len(data):
            raise pickle.UnpicklingError("a memo index is out of range")


def _rows_of(table: Any) -> list[Row]:
    QUESTIONS.check(table.num_rows)
    table.validate(full=True)
    HELD_BYTES.check(table.nbytes)
    return table.to_pylist()


def _unpickle_rows(path: Path) -> list[Row]:
    data = path.read_bytes()
    try:
        _check_sizes(data)
        dataset = _TableUnpickler(io.BytesIO(data)).load()
        rows = _rows_of(dataset._data.table)
        if dataset._indices is None:
            return rows
        return [rows[selected["indices"]] for selected in _rows_of(dataset._indices.table)]
    except InputError:
        raise
    except Exception as error:  # A damaged pickle can raise nearly anything.
        reason = str(error)[:100] or type(error).__name__
        raise InputError(f"it is damaged or no gaze_qa file ({reason}). Download it again.") from error
