"""Read any number of eye-tracking files into one word table."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking import account as losses
from datamodules.corpora.eye_tracking import merging
from datamodules.corpora.eye_tracking.account import Account, Remainder
from datamodules.corpora.eye_tracking.agreement import agree_on_words
from datamodules.corpora.eye_tracking.averaging import choose_condition, counted_rows
from datamodules.corpora.eye_tracking.files import corpus_files, short_names
from datamodules.corpora.eye_tracking.rows.corpus_file import CorpusFile
from datamodules.corpora.eye_tracking.rows.duplicates import drop_duplicates
from datamodules.corpora.eye_tracking.rows.passage_texts import PassageTexts
from datamodules.corpora.eye_tracking.word_table import (
    COLUMNS,
    DERIVED,
    ITEM,
    OWN,
    first_rows,
    group_numbers,
    measures_of,
    present,
)
from datamodules.files.column_names import plain_name
from datamodules.files.errors import at
from datamodules.files.limits import ROWS
from datamodules.files.tables.cells import has_numbers, to_numbers


@dataclass(frozen=True)
class Corpus:
    table: pd.DataFrame
    """The word table, sorted by condition, passage, reader and word. Its text columns are categoricals. It
    always has `condition` ("" where there is none), `source` and `unit`, and `word_index` counts 0, 1, 2, ...
    The user's own columns come last."""
    repairs: Counter[str]
    """What was repaired or dropped, as a phrase that reads after its count."""
    layouts: tuple[str, ...]
    account: Account
    """From the rows that were read to those that enter the averages."""

    @property
    def measures(self) -> tuple[str, ...]:
        return measures_of(self.table)

    @property
    def conditions(self) -> list[str]:
        return sorted(self.table["condition"].unique())

    @property
    def other_repairs(self) -> Counter[str]:
        """The repairs that the account does not tell."""
        return Counter(
            {phrase: count for phrase, count in self.repairs.items() if phrase not in losses.LOSSES}
        )


def read_corpus(paths: Sequence[str | Path], options: CorpusOptions) -> Corpus:
    """Read eye-tracking data as one corpus.

    Args:
        paths: Files, folders, or the names of public corpora.
        options: How the files are read. The same options serve `average_readers`.

    Returns:
        The corpus. Its table has a row per reader and word, with durations in milliseconds.
    """
    repairs: Counter[str] = Counter()
    place = ", ".join(map(str, paths))
    files = _read_files(paths, options, repairs)
    layouts = tuple(dict.fromkeys(file.layout.name for file in files.values()))
    with at(place):
        tables = merging.separate_texts({name: file.take_rows() for name, file in files.items()}, repairs)
        tables = merging.name_readers_after_files(tables, repairs)
    tables = {name: files[name].settled(rows, options, repairs) for name, rows in tables.items()}
    with at(place):
        table = merging.stack(tables)
        del tables
        table = merging.separate_questions(merging.merge_spellings(table, repairs))
        account = _open_account(table, list(files.values()), repairs)

        table = _without_lost_trials(table, repairs)
        account = account.after("trials with no fixation on a word", table)
        table = choose_condition(table, options.condition)
        account = account.after("other conditions", table)
        rows = len(table)
        table = drop_duplicates(table, present(table, *ITEM, "reader", "word_index"))
        repairs[losses.DUPLICATES] += rows - len(table)
        account = account.after("duplicate rows", table)
        table = _tidied(_mark_critical_words(agree_on_words(table, repairs)))
        account = account.after("words and trials that differ from the other readers'", table)
        account = _leave_out_wrong_answers(account, table, options, repairs)
    counts = Counter({phrase: int(count) for phrase, count in repairs.items() if count})
    return Corpus(table, counts, layouts, account)


def _read_files(
    paths: Sequence[str | Path], options: CorpusOptions, repairs: Counter[str]
) -> dict[str, CorpusFile]:
    found = [file for path in paths for file in corpus_files(path)]
    if not found:
        raise InputError("No eye-tracking file was named. Give a file, a folder or a corpus's name.")
    texts = PassageTexts(Path(options.text).expanduser(), options) if options.text else None
    files, rows = {}, 0
    for name, path in zip(short_names(found), found, strict=True):
        files[name] = CorpusFile.read(path, name, options, texts, repairs)
        rows += len(files[name].rows)
        with at(", ".join(map(str, paths))):
            ROWS.check(rows)
    return files


def _open_account(table: pd.DataFrame, files: list[CorpusFile], repairs: Counter[str]) -> Account:
    words = Remainder.of("fixations turned into a row per word, less trials with none on a word", table)
    if not any(file.layout.of_fixations for file in files):
        return Account((words._replace(step="read"),))
    readers = set(table["reader"].unique()).union(*(file.readers for file in files))
    trials = words.trials + repairs[losses.EMPTY_FIXATION_TRIALS]
    return Account((Remainder("read", sum(file.rows_read for file in files), trials, len(readers)), words))


def _without_lost_trials(table: pd.DataFrame, repairs: Counter[str]) -> pd.DataFrame:
    lost = table.pop("lost")
    if lost.all():
        raise InputError("no word was ever fixated. Check the interest areas, and export it again.")
    if not lost.any():
        return table
    repairs[losses.LOST_TRIALS] += Remainder.of("", table[lost]).trials
    return table[~lost]


def _mark_critical_words(table: pd.DataFrame) -> pd.DataFrame:
    """OneStop's "[(4,44)]" means the words from 4 up to, but not including, 44."""
    if "critical_spans" not in table:
        return table
    numbers = group_numbers(table, ["critical_spans", "word_index"])
    distinct = table.iloc[first_rows(numbers)]
    critical = []
    for spans, index in zip(distinct["critical_spans"], distinct["word_index"], strict=True):
        bounds = re.findall(r"(\d{1,9})\D+?(\d{1,9})", spans)
        critical.append(any(int(start) <= index < int(end) for start, end in bounds))
    return table.assign(critical=np.array(critical, dtype=float)[numbers])


def _tidied(table: pd.DataFrame) -> pd.DataFrame:
    """Our columns that hold anything, in their order, and then the user's own under their names."""
    table = table.drop(columns=[name for name in measures_of(table) if table[name].isna().all()])
    if not measures_of(table):
        raise InputError("every gaze measure is empty. Export the file again with its measures.")
    for name in table.select_dtypes("category"):
        used = np.bincount(table[name].cat.codes, minlength=len(table[name].cat.categories)) > 0
        table[name] = table[name].cat.set_categories(table[name].cat.categories[used].sort_values())
    tidy = table[present(table, *COLUMNS)]
    for column in [name for name in table if name.startswith(OWN)]:
        name = column.removeprefix(OWN)
        while plain_name(name) in (*COLUMNS, *DERIVED) or name in tidy:
            name = f"own_{name}"
        tidy[name] = _numbers_or_text(table[column])
    return tidy


def _numbers_or_text(column: pd.Series) -> pd.Series:
    is_code = column.cat.categories.str.fullmatch("0[0-9]+").any()
    if has_numbers(column) and not is_code:
        with suppress(InputError):
            return to_numbers(column)
    return column


def _leave_out_wrong_answers(
    account: Account, table: pd.DataFrame, options: CorpusOptions, repairs: Counter[str]
) -> Account:
    """They stay in the table, for each passage's accuracy, but enter no mean."""
    counted = counted_rows(table, options)
    if counted.all():
        return account
    trials = table[present(table, *ITEM, "reader")]
    repairs[losses.WRONG_ANSWERS] += Remainder.of("", trials[~counted]).trials
    unanswered = np.bincount(group_numbers(table, ITEM), counted) == 0
    repairs["passages with no correct reader left out of averages"] += unanswered.sum()
    return account.after("trials with a wrong answer", trials[counted])
