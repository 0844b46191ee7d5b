"""Reading one file of questions, whatever its format."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from configs.errors import InputError
from datamodules.corpora.qa import race, spreadsheets
from datamodules.corpora.qa.fields import Row, as_row
from datamodules.corpora.qa.gaze_qa import read_gaze_qa
from datamodules.corpora.qa.json_rows import json_rows, json_values
from datamodules.corpora.qa.onestop import is_onestop, read_onestop
from datamodules.corpora.qa.rows import questions_from
from datamodules.corpora.questions import QuestionSet
from datamodules.files.errors import at, reading
from datamodules.files.limits import HELD_BYTES, QUESTIONS

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".txt")
SUFFIXES = (*JSON_SUFFIXES, ".parquet", ".pkl", *spreadsheets.SUFFIXES)


def read_questions(path: Path, *, answers_required: bool = True) -> QuestionSet:
    """Read a file of questions.

    Args:
        path: A file in any format of docs/questions.md, or a folder of RACE's .txt files.
        answers_required: If false, a question needs no gold answer.

    Returns:
        The usable questions, with what was repaired and why any question was dropped.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix in spreadsheets.SUFFIXES or (suffix == ".txt" and _has_tabbed_header(path)):
        rows = spreadsheets.spreadsheet_rows(path)  # Its errors name the file already.
        with at(path):
            return questions_from(rows, Counter(), answers_required)
    with reading(path):
        if path.is_dir():
            return race.read_folder(path, answers_required)
        if suffix in JSON_SUFFIXES:
            return _read_json(path, answers_required)
        if suffix == ".parquet":
            return questions_from(_parquet_rows(path), Counter(), answers_required)
        if suffix == ".pkl":
            return read_gaze_qa(path, answers_required)
        if path.name.lower().endswith(race.ARCHIVE_SUFFIXES):
            raise InputError("an archive holds several splits. Pass it as data=race data.path=ARCHIVE.")
        raise InputError(f"questions are read from files that end in {', '.join(SUFFIXES)}.")


def _has_tabbed_header(path: Path) -> bool:
    """Excel names its tab-separated text .txt, as RACE does its JSON."""
    with reading(path), path.open("rb") as file:
        return re.match(rb"[^{\[]*\w[^{\[]*\t", file.read(1024)) is not None


def _read_json(path: Path, answers_required: bool) -> QuestionSet:
    values = json_values(path.read_bytes())
    first = list(islice(values, 1))
    if first and is_onestop(first[0]):
        return read_onestop(first[0])
    repairs: Counter[str] = Counter()
    return questions_from(json_rows(chain(first, values), repairs), repairs, answers_required)


def _parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from datamodules.files.tables.columnar import row_group_sizes

    try:
        with pq.ParquetFile(path) as file:
            QUESTIONS.check(file.metadata.num_rows)
            sizes = row_group_sizes(file.metadata)
            HELD_BYTES.check(sum(sizes))
            # Those sizes count a repeated passage once, so count again, in batches that cannot be too large.
            size, rows = 0, min(256, 1 + HELD_BYTES.most // 4 // max([1, *sizes]))
            for batch in file.iter_batches(batch_size=rows):
                size += batch.nbytes
                HELD_BYTES.check(size)
                yield from filter(None, map(as_row, batch.to_pylist()))
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"it is damaged or not Parquet ({str(error)[:100]}). Save it again.") from error
