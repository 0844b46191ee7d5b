"""Read any number of eye-tracking files into one word table."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking import consistency
from datamodules.corpora.eye_tracking.averaging import choose_condition, counted_rows
from datamodules.corpora.eye_tracking.dundee import DUNDEE_NAME, read_dundee
from datamodules.corpora.eye_tracking.fixations import measure_words
from datamodules.corpora.eye_tracking.layouts import WORD_TABLE
from datamodules.corpora.eye_tracking.parsing import complete, name_passages, read_rows
from datamodules.corpora.eye_tracking.placing import Texts
from datamodules.corpora.eye_tracking.public import PUBLIC, fetch, public_name
from datamodules.corpora.eye_tracking.word_table import (
    COLUMNS,
    ITEM,
    first_rows,
    group_numbers,
    measures_of,
    present,
)
from datamodules.corpora.eye_tracking.zuco import read_zuco
from datamodules.files.errors import at
from datamodules.files.limits import PASSAGE_WORDS, ROWS
from datamodules.files.storage import checksum, digest

READING_RULES = 1
"""Part of the checksum. Raise it when the same files and options come to give another table."""
UNSKIPPABLE_WORDS = 10
SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xls", ".xlsx", ".parquet", ".zip", ".rda", ".mat")


@dataclass(frozen=True)
class Corpus:
    table: pd.DataFrame
    """The word table, sorted by passage, reader and word. Its text columns are categoricals. It always has
    `condition` ("" where there is none), `source` and `unit`, and `word_index` counts 0, 1, 2, ..."""
    repairs: Counter[str]
    """What was repaired or dropped, as a phrase that reads after its count."""
    layouts: tuple[str, ...]

    @property
    def measures(self) -> tuple[str, ...]:
        return measures_of(self.table)

    @property
    def conditions(self) -> list[str]:
        return sorted(self.table["condition"].unique())


def read_corpus(paths: Sequence[str | Path], options: CorpusOptions) -> Corpus:
    """Read files, folders, or public corpora by name, as one corpus."""
    files = [file for path in paths for file in corpus_files(path)]
    if not files:
        raise InputError("No eye-tracking file was named. Give a file, a folder or a corpus's name.")
    repairs: Counter[str] = Counter()
    texts = Texts(Path(options.text).expanduser()) if options.text else None
    place, layouts, tables, rows = ", ".join(map(str, paths)), {}, {}, 0
    for name, file in zip(_short_names(files), files, strict=True):
        layouts[name], tables[name] = _read_file(file, options, texts, repairs)
        with at(place):
            ROWS.check(rows := rows + len(tables[name]))
    with at(place):
        table = consistency.combine(tables, repairs)
        del tables
        consistency.refuse_case_twins(table)
        table = consistency.separate_questions(table)
        if table.empty:
            raise InputError("no word was ever fixated. Check the interest areas, and export it again.")
        table = choose_condition(table, options.condition)
        table = consistency.drop_duplicates(table, present(table, *ITEM, "reader", "word_index"), repairs)
        table = _mark_critical_words(consistency.agree_on_words(table, repairs))
        table = table.drop(columns=[name for name in measures_of(table) if table[name].isna().all()])
        if not measures_of(table):
            raise InputError("every gaze measure is empty. Export the file again with its measures.")
        _count_wrong_answers(table, options, repairs)
    for name in table.select_dtypes("category"):
        if not np.bincount(table[name].cat.codes, minlength=len(table[name].cat.categories)).all():
            table[name] = table[name].cat.remove_unused_categories()
    return Corpus(table[present(table, *COLUMNS)], +repairs, tuple(dict.fromkeys(layouts.values())))


def corpus_checksum(paths: Sequence[str | Path], options: CorpusOptions) -> str:
    """Changes whenever the files' content or the options do. Nothing is parsed or downloaded."""
    settings = {field.name: getattr(options, field.name) for field in fields(CorpusOptions)}
    if options.text:
        settings["text"] = [checksum(file) for file in corpus_files(options.text)]
    public = [name for path in paths if (name := public_name(path))]
    files = [file for path in paths if not public_name(path) for file in corpus_files(path)]
    # Names matter where they can become passage ids and readers.
    named = [file.name for file in files if file.suffix.lower() in (".mat", ".dat")]
    names = _short_names(files) if len(files) > 1 else named
    return digest(READING_RULES, settings, public, names, list(map(checksum, files)))


def corpus_files(path: str | Path) -> list[Path]:
    """The file itself, the data files in a folder, or the download of a public corpus."""
    if name := public_name(path):
        return [fetch(name)]
    path = Path(path).expanduser()
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(
            f"There is no file or folder {path}. Check the path, or name one of: {', '.join(PUBLIC)}."
        )
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and (file.suffix.lower() in SUFFIXES or DUNDEE_NAME.fullmatch(file.name))
        and not any(
            re.match(r"\.|~\$|readme|licen[cs]e", part, re.I) for part in file.relative_to(path).parts
        )
    ]
    if not files:
        raise InputError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}. Name the file itself.")
    return files


def _read_file(
    path: Path, options: CorpusOptions, texts: Texts | None, repairs: Counter[str]
) -> tuple[str, pd.DataFrame]:
    if path.suffix.lower() == ".mat":
        name, rows = "ZuCo", read_zuco(path, repairs)
    elif DUNDEE_NAME.fullmatch(path.name):
        name, rows = "Dundee", read_dundee(path, repairs)
    else:
        layout, rows = read_rows(path, options.columns)
        name = layout.name
    with at(path):
        rows = complete(rows, options)
        rows = measure_words(rows, texts, repairs) if "duration" in rows else name_passages(rows, repairs)
        _check_lengths(rows)
        if name != WORD_TABLE.name and "reader" in rows:
            rows = _drop_lost_trials(rows, repairs)
        return name, _first_pass_only(rows) if options.first_pass_only else rows


def _check_lengths(rows: pd.DataFrame) -> None:
    """Aligning two versions of a passage takes time by the product of their lengths."""
    if rows["word_index"].nunique() > PASSAGE_WORDS.most:  # Which is quicker to rule out.
        PASSAGE_WORDS.check(rows.groupby("passage")["word_index"].nunique().max())


def _drop_lost_trials(rows: pd.DataFrame, repairs: Counter[str]) -> pd.DataFrame:
    """An export lists a trial's words even where the tracker recorded nothing. That reader is absent."""
    trials = group_numbers(rows, present(rows, *ITEM, "reader", "trial"))
    fixated = np.bincount(trials, (rows[list(measures_of(rows))] > 0).any(axis=1))
    lost = (fixated == 0) & (np.bincount(trials) >= UNSKIPPABLE_WORDS)
    repairs["trials with no fixation on a word dropped"] += int(lost.sum())
    return rows[~lost[trials]] if lost.any() else rows


def _first_pass_only(rows: pd.DataFrame) -> pd.DataFrame:
    if "first_pass_skip" not in rows:
        raise InputError("first_pass_only needs to know the first-pass skips. Set columns.first_pass_skip.")
    skipped = rows["first_pass_skip"] == 1
    return rows.assign(**{name: rows[name].mask(skipped, 0.0) for name in present(rows, "ffd", "gd", "gpt")})


def _mark_critical_words(table: pd.DataFrame) -> pd.DataFrame:
    """OneStop's "[(4,44)]" means the words from 4 up to, but not including, 44."""
    if "critical_spans" not in table:
        return table
    numbers = group_numbers(table, ["critical_spans", "word_index"])
    distinct = table.iloc[first_rows(numbers)]
    critical = [
        any(int(start) <= index < int(end) for start, end in re.findall(r"(\d{1,9})\D+?(\d{1,9})", spans))
        for spans, index in zip(distinct["critical_spans"], distinct["word_index"], strict=True)
    ]
    return table.assign(critical=np.array(critical, dtype=float)[numbers])


def _count_wrong_answers(table: pd.DataFrame, options: CorpusOptions, repairs: Counter[str]) -> None:
    counted = counted_rows(table, options)
    if not counted.all():
        trials = table[~counted].drop_duplicates(present(table, *ITEM, "reader"))
        repairs["trials with a wrong answer left out of averages"] += len(trials)
        unanswered = np.bincount(group_numbers(table, ITEM), counted) == 0
        repairs["passages with no correct reader left out of averages"] += int(unanswered.sum())


def _short_names(files: list[Path]) -> list[str]:
    """Each file's stem if those all differ, or else its path from the folder that they share."""
    whole = [file.resolve() for file in files]
    if repeated := [file for file, count in Counter(whole).items() if count > 1]:
        raise InputError(f"{repeated[0]} is named twice. Name it once.")
    stems = [file.name.partition(".")[0] for file in files]
    if len(set(stems)) == len(stems):
        return stems
    return [file.relative_to(os.path.commonpath(whole)).as_posix() for file in whole]
