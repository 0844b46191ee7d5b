"""Making one table of several files, in which an id means the same in every row."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pandas as pd
from rapidfuzz.distance import Indel

from configs.errors import InputError
from datamodules.corpora.eye_tracking.alignment.words import MIN_CORPUS_SHARE, word_key
from datamodules.corpora.eye_tracking.word_table import (
    ITEM,
    UNKNOWN_WORD,
    constant,
    fingerprint,
    first_rows,
    group_numbers,
    measures_of,
    present,
)
from datamodules.files.tables.cells import map_text

Tables = Mapping[str, pd.DataFrame]
"""The rows of each file, by the file's short name."""


def separate_texts(tables: Tables, repairs: Counter[str]) -> Tables:
    """An id that stands for different texts in different files gets a file's name put before it."""
    if len(tables) == 1:
        return tables
    if any(UNKNOWN_WORD in table["word"].cat.categories for table in tables.values()):
        raise InputError("A fixation report needs its words to be combined with other files. Give text=FILE.")
    # Each passage's different texts, under the name of the first file that has them.
    versions: dict[str, dict[str, list[str]]] = defaultdict(dict)
    owners: dict[tuple[str, str], str] = {}
    for file, table in tables.items():
        for passage, keys in _texts(table):
            known = versions[passage]
            owner = next((other for other in known if _is_same_text(known[other], keys)), file)
            known.setdefault(owner, keys)
            owners[file, passage] = owner
    clashing = {passage for passage, known in versions.items() if len(known) > 1}
    repairs["passages renamed, as files use one id for different texts"] += sum(
        len(versions[passage]) for passage in clashing
    )
    separated = {}
    for file, table in tables.items():
        ids = clashing.intersection(table["passage"].unique())
        separated[file] = _renamed(table, {id: f"{owners[file, id]}:{id}" for id in ids})
    return separated


def name_readers_after_files(tables: Tables, repairs: Counter[str]) -> Tables:
    """Files with no reader hold averages, unless they differ on the same words or other files have one."""
    unnamed = {file: table for file, table in tables.items() if "reader" not in table}
    if len(unnamed) == len(tables) and not _overlap(tables):
        return tables
    repairs["files taken as one reader each, named after the file"] += len(unnamed)
    return {**tables, **{file: with_reader(table, file) for file, table in unnamed.items()}}


def with_reader(table: pd.DataFrame, file: str) -> pd.DataFrame:
    """The reader is the file's name, less the passage where there is a file for each, as in ann_story1."""
    reader = file
    if "passage" in table and table["passage"].nunique() == 1:
        passage = re.escape(table["passage"].iloc[0])
        if not re.fullmatch(r"\d+", passage):  # A number in the name may as well be the reader's.
            reader = re.sub(rf"[_/ -]{passage}(?![^\W_])|^{passage}[_/ -]", "", file, count=1)
    return table.assign(reader=constant(reader, len(table)))


def stack(tables: Tables) -> pd.DataFrame:
    """One table, whose index says each row's file and number. Categoricals never turn into strings."""
    if len(tables) == 1:
        return next(iter(tables.values()))
    parts = [table.copy(deep=False) for table in tables.values()]
    for name in {name for part in parts for name in part.select_dtypes("category")}:
        for part in parts:
            if name not in part:
                part[name] = constant("", len(part))
        texts = pd.Index(np.concatenate([part[name].cat.categories for part in parts]), dtype=str).unique()
        dtype = pd.CategoricalDtype(texts)
        for part in parts:
            codes = texts.get_indexer(part[name].cat.categories)[part[name].cat.codes]
            part[name] = pd.Categorical.from_codes(codes, dtype=dtype, validate=False)
    return pd.concat(parts, keys=list(tables))


def merge_spellings(table: pd.DataFrame, repairs: Counter[str]) -> pd.DataFrame:
    """Ids such as 001 and 1 are one passage if their words agree. Other names that may be one are refused."""
    for name in present(table, "reader", "condition", "passage"):
        for first, second, *_ in _twins(table[name], str.casefold):
            raise _unclear(name, first, second, "letter case")
    for name in present(table, "reader", "condition"):
        for first, second, *_ in _twins(table[name], _without_zeros):
            passages = [set(table["passage"][table[name] == twin].unique()) for twin in (first, second)]
            if name == "condition" or passages[0].isdisjoint(passages[1]):
                raise _unclear(name, first, second, "their zeros")
    twins = _twins(table["passage"], _without_zeros)
    if not twins:
        return table
    texts = dict(_texts(table))
    names: dict[str, str] = {}
    for first, *others in twins:
        names |= {other: first for other in others if _is_same_text(texts[first], texts[other])}
    repairs["passage ids joined with one that differs only in its zeros"] += len(names)
    return _renamed(table, names)


def separate_questions(table: pd.DataFrame) -> pd.DataFrame:
    """A passage read under several questions becomes one passage for each, as `passage#fingerprint`."""
    if "question" not in table:
        return table
    numbers = group_numbers(table, ["passage", "question"])
    pairs = table.iloc[first_rows(numbers)]
    shared = pairs["passage"].duplicated(keep=False)
    names = [
        f"{passage}#{fingerprint(word_key(question))}" if several else passage
        for passage, question, several in zip(pairs["passage"], pairs["question"], shared, strict=True)
    ]
    return table.assign(passage=pd.Categorical(names).take(numbers))


def _texts(table: pd.DataFrame) -> Iterator[tuple[str, list[str]]]:
    """Each passage's id and the keys of its words."""
    words = table[["passage", "word_index", "word"]].drop_duplicates(["passage", "word_index"])
    words = words.sort_values("word_index")
    keys = map_text(words["word"], word_key).to_numpy()
    for passage, rows in words.groupby("passage").indices.items():
        yield str(passage), keys[rows].tolist()


def _is_same_text(first: list[str], second: list[str]) -> bool:
    return Indel.normalized_similarity(first, second) >= MIN_CORPUS_SHARE


def _renamed(table: pd.DataFrame, passages: Mapping[str, str]) -> pd.DataFrame:
    return table.assign(passage=map_text(table["passage"], lambda id: passages.get(id, id)))


def _overlap(tables: Tables) -> bool:
    """Whether two files differ on a word. A copy of a file would not, and most likely is no second reader."""
    if len(tables) == 1:
        return False
    words = stack({file: table.drop_duplicates([*ITEM, "word_index"]) for file, table in tables.items()})
    distinct = words.drop_duplicates([*ITEM, "word_index", *measures_of(words)])
    return bool(distinct.duplicated([*ITEM, "word_index"]).any())


def _twins(column: pd.Series, simplify: Callable[[str], str]) -> list[list[str]]:
    """The groups of names that are the same once simplified, each with its shortest first."""
    groups: dict[str, list[str]] = defaultdict(list)
    for name in sorted(column.unique().tolist(), key=len):
        groups[simplify(name)].append(name)
    return [names for names in groups.values() if len(names) > 1]


def _without_zeros(name: str) -> str:
    return re.sub(r"(?<![0-9.])0+(?=[0-9])|(?<=[0-9])\.0$", "", name)


def _unclear(column: str, first: str, second: str, difference: str) -> InputError:
    return InputError(
        f"the {column}s '{first}' and '{second}' differ only in {difference}. "
        "Spell them alike if they are one, or else rename one."
    )
