"""Make the rows of all readers and files agree on what each passage is and how its words are numbered."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd
from rapidfuzz.distance import Indel

from configs.errors import InputError
from datamodules.corpora.eye_tracking.joining import MIN_CORPUS_SHARE, carry, join_words, word_key
from datamodules.corpora.eye_tracking.parsing import fingerprint
from datamodules.corpora.eye_tracking.word_table import (
    ITEM,
    UNKNOWN_WORD,
    constant,
    first_rows,
    group_numbers,
    present,
)
from datamodules.files.tables.cells import map_text

Words = tuple[str, ...]


def combine(tables: Mapping[str, pd.DataFrame], repairs: Counter[str]) -> pd.DataFrame:
    """Stack files, given by name. An id that stands for different texts gets a file's name put before it."""
    if len(tables) == 1:
        return next(iter(tables.values()))
    if any(UNKNOWN_WORD in table["word"].cat.categories for table in tables.values()):
        raise InputError("A fixation report needs its words to be combined with other files. Give text=FILE.")
    texts: dict[str, dict[str, list[str]]] = defaultdict(dict)
    owners: dict[str, dict[str, str]] = defaultdict(dict)
    for file, table in tables.items():
        words = table.drop_duplicates(["passage", "word_index"]).sort_values("word_index")
        for passage, column in words.groupby("passage")["word"]:
            keys, seen = list(map(word_key, column)), texts[passage]
            alike = (f for f in seen if Indel.normalized_similarity(seen[f], keys) >= MIN_CORPUS_SHARE)
            owners[file][passage] = owner = next(alike, file)
            seen.setdefault(owner, keys)
    repairs["passages renamed, as files use one id for different texts"] += sum(
        len(seen) for seen in texts.values() if len(seen) > 1
    )

    def renamed(file: str) -> pd.DataFrame:
        names = {p: f"{owner}:{p}" for p, owner in owners[file].items() if len(texts[p]) > 1}
        table = tables[file].assign(passage=map_text(tables[file]["passage"], lambda p: names.get(p, p)))
        return table.set_axis(pd.MultiIndex.from_product([[file], table.index]))

    return _stack(list(map(renamed, tables)))


def refuse_case_twins(table: pd.DataFrame) -> None:
    """Names that differ only in letter case may be one that was typed in two ways, or may be two."""
    for name in present(table, "reader", "condition", "passage"):
        spellings: dict[str, str] = {}
        for text in table[name].cat.categories.tolist():
            if (first := spellings.setdefault(text.casefold(), text)) != text:
                raise InputError(
                    f"the {name}s '{first}' and '{text}' differ only in letter case. "
                    "Spell them alike if they are one, or else rename one."
                )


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


def drop_duplicates(table: pd.DataFrame, key: list[str], repairs: Counter[str]) -> pd.DataFrame:
    """Drop rows that repeat another exactly, and refuse two different rows under one key."""
    if not _has_repeats(table, key):
        return table
    unique = table[~table.duplicated()]
    repairs["duplicate rows dropped"] += len(table) - len(unique)
    numbers = group_numbers(unique, key)
    if len(repeats := np.flatnonzero(pd.Index(numbers).duplicated())):
        pair = unique.iloc[np.flatnonzero(numbers == numbers[repeats[0]])[:2]]
        places = [f"{row[1]} of {row[0]}" if isinstance(row, tuple) else str(row) for row in pair.index]
        raise InputError(
            f"rows {' and '.join(places)} are duplicates with different values, for one word of passage "
            f"{pair['passage'].iloc[0]}. Remove one, or name what tells them apart with columns.reader, "
            "columns.passage or columns.condition."
        )
    return unique


def agree_on_words(table: pd.DataFrame, repairs: Counter[str]) -> pd.DataFrame:
    """Give all readers of a passage the same words, numbered from 0, and sort by passage, reader and word.

    Readers can differ where a line broke at a hyphen for some, which shifts every later word number.
    """
    table = table.reset_index(drop=True).astype({"word_index": np.int64})
    items, slots = group_numbers(table, ITEM), group_numbers(table, [*ITEM, "word_index"])
    _refuse_mixtures(table, items)
    words = table["word"].cat.codes.to_numpy()
    if (disputed := np.isin(items, items[words != words[first_rows(slots)][slots]])).any():
        mended = [_realign(rows, repairs) for _, rows in table[disputed].groupby(items[disputed])]
        table = pd.concat([table[~disputed], *mended]).sort_index(kind="stable")
        items, slots = group_numbers(table, ITEM), group_numbers(table, [*ITEM, "word_index"])
    first = first_rows(slots)
    numbers = pd.Series(table["word_index"].to_numpy()[first]).groupby(items[first])
    lengths = numbers.size()
    repairs["gaps in the word numbers closed"] += int((numbers.max() - numbers.min() + 1 - lengths).sum())
    index = numbers.rank().to_numpy(np.int64)[slots] - 1
    trials = group_numbers(table, present(table, *ITEM, "reader"))
    starts = first_rows(trials)
    absent = int(lengths.to_numpy()[items[starts]].sum()) - len(table)
    repairs["words with no row for a reader, taken as not recorded"] += absent
    rank = np.argsort(np.argsort(items[starts], kind="stable"))[trials]
    order = np.argsort(rank * (index.max() + 1) + index, kind="stable")
    return table.assign(word_index=index).iloc[order].reset_index(drop=True)


def _realign(rows: pd.DataFrame, repairs: Counter[str]) -> pd.DataFrame:
    """Move every trial of one passage onto one list of words."""
    rows = rows.sort_values("word_index", kind="stable")
    words = rows["word"].to_numpy()
    trials = [(tuple(words[own]), own) for own in rows.groupby("reader").indices.values()]
    reference = _reference([trial for trial, _ in trials])
    try:
        joins = {trial: join_words(trial, reference) for trial in dict(trials)}
    except InputError as error:
        raise InputError(
            f"the readers of passage {rows['passage'].iloc[0]} have different words ({error}). Name the "
            "column that identifies the text, not its place in the session, with columns.passage."
        ) from error
    for trial, _ in trials:
        repairs["trials moved onto the other readers' words"] += trial != reference
        repairs.update(joins[trial].repairs)
    links = [
        (own[joins[t].corpus], joins[t].passage + n * len(reference), joins[t].share)
        for n, (t, own) in enumerate(trials)
    ]
    moved = carry(rows, *map(np.concatenate, zip(*links, strict=True)))
    index = moved.index.to_numpy() % len(reference)
    moved = moved.assign(
        word_index=index, word=pd.Categorical(reference, dtype=rows["word"].dtype).take(index)
    )
    return moved.set_axis(np.full(len(moved), rows.index.min()))


def _reference(trials: list[Words]) -> Words:
    """The commonest text in its fewest words, since halves can be added up but a whole cannot be divided."""
    letters = {trial: "".join(map(word_key, trial)) for trial in set(trials)}
    texts, splits = Counter(letters[trial] for trial in trials), Counter(trials)
    return max(letters, key=lambda t: (texts[letters[t]], len(letters[t]), -len(t), splits[t], t))


def _refuse_mixtures(table: pd.DataFrame, items: np.ndarray) -> None:
    for name in ("source", "unit"):
        codes = table[name].cat.codes.to_numpy()
        if (mixed := codes != codes[first_rows(items)][items]).any():
            passage = table["passage"].iloc[mixed.argmax()]
            raise InputError(f"passage {passage} has more than one {name}. Give each its own condition.")


def _has_repeats(table: pd.DataFrame, key: list[str]) -> bool:
    groups, (last, values) = (
        group_numbers(table, key[:-1]),
        pd.factorize(table[key[-1]], use_na_sentinel=False),
    )
    return not np.diff(np.sort(groups * len(values) + last)).all()


def _stack(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate without turning categoricals into strings. A file with no readers stands for one."""
    for name in {name for table in tables for name in table.select_dtypes("category")}:
        for table in tables:
            if name not in table:
                table[name] = constant(table.index[0][0] if name == "reader" else "", len(table))
        texts = list(dict.fromkeys(text for table in tables for text in table[name].cat.categories))
        for table in tables:
            table[name] = table[name].cat.set_categories(texts)
    return pd.concat(tables)
