"""Make all readers of a passage agree on its words and on how they are numbered."""

from collections import Counter

import numpy as np
import pandas as pd

from configs.errors import InputError
from datamodules.corpora.eye_tracking.account import STRAY_TRIALS
from datamodules.corpora.eye_tracking.alignment.words import WordJoin, carry, join_words, word_key
from datamodules.corpora.eye_tracking.word_table import (
    ITEM,
    first_rows,
    group_numbers,
    natural_ranks,
    present,
)

STRAY_SHARE = 0.1
"""Where more of a passage's trials have another text, its id does not name a text."""

Words = tuple[str, ...]


def agree_on_words(table: pd.DataFrame, repairs: Counter[str]) -> pd.DataFrame:
    """Give all readers of a passage the same words, numbered from 0, and put the rows in their one order.

    Readers can differ where a line broke at a hyphen for some, which shifts every later word number.
    """
    table = table.reset_index(drop=True).astype({"word_index": np.int64})
    items, slots = group_numbers(table, ITEM), group_numbers(table, [*ITEM, "word_index"])
    _refuse_mixtures(table, items)
    words = table["word"].cat.codes.to_numpy()
    first_words = words[first_rows(slots)]
    differs = words != first_words[slots]
    disputed = np.isin(items, items[differs])
    if disputed.any():
        mended = [_realign(rows, repairs) for _, rows in table[disputed].groupby(items[disputed])]
        table = pd.concat([table[~disputed], *mended], ignore_index=True)
        items, slots = group_numbers(table, ITEM), group_numbers(table, [*ITEM, "word_index"])
    first = first_rows(slots)
    numbers = pd.Series(table["word_index"].to_numpy()[first]).groupby(items[first])
    lengths = numbers.size()
    repairs["gaps in the word numbers closed"] += int((numbers.max() - numbers.min() + 1 - lengths).sum())
    index = numbers.rank().to_numpy(np.int64)[slots] - 1
    key = present(table, *ITEM, "reader")
    trials = group_numbers(table, key)
    starts = first_rows(trials)
    absent = int(lengths.to_numpy()[items[starts]].sum()) - len(table)
    repairs["words with no row for a reader, taken as not recorded"] += absent
    # By name and not as they came, so that no result depends on the order of a file's rows.
    by_name = np.lexsort([natural_ranks(table[name].iloc[starts]) for name in reversed(key)])
    order = np.argsort(np.argsort(by_name)[trials] * (index.max() + 1) + index, kind="stable")
    return table.assign(word_index=index).iloc[order].reset_index(drop=True)


def _realign(rows: pd.DataFrame, repairs: Counter[str]) -> pd.DataFrame:
    """Move every trial of one passage onto one list of words."""
    rows = rows.sort_values("word_index", kind="stable")
    words = rows["word"].to_numpy()
    trials = [(tuple(words[own]), own) for own in rows.groupby("reader").indices.values()]
    reference = _reference([trial for trial, _ in trials])
    joins = _joins([trial for trial, _ in trials], reference, rows["passage"].iloc[0])
    links = []
    for number, (trial, own) in enumerate(trials):
        if trial not in joins:
            repairs[STRAY_TRIALS] += 1
            continue
        join = joins[trial]
        repairs["trials moved onto the other readers' words"] += trial != reference
        repairs.update(join.repairs)
        links.append((own[join.corpus], join.passage + number * len(reference), join.share))
    moved = carry(rows, *map(np.concatenate, zip(*links, strict=True)))
    index = moved.index.to_numpy() % len(reference)
    return moved.assign(
        word_index=index, word=pd.Categorical(reference, dtype=rows["word"].dtype).take(index)
    )


def _joins(trials: list[Words], reference: Words, passage: str) -> dict[Words, WordJoin]:
    """The join of each version of the words, but for the odd trial that was filed under the wrong id."""
    joins, strays = {}, 0
    for trial, count in sorted(Counter(trials).items()):
        try:
            joins[trial] = join_words(trial, reference)
        except InputError as error:
            strays += count
            if strays > STRAY_SHARE * len(trials):
                raise InputError(
                    f"the readers of passage {passage} have different words ({error}). Name the column that "
                    "identifies the text, not its place in the session, with columns.passage."
                ) from error
    return joins


def _reference(trials: list[Words]) -> Words:
    """The commonest text in its fewest words, since halves can be added up but a whole cannot be divided."""
    letters = {trial: "".join(map(word_key, trial)) for trial in set(trials)}
    texts, splits = Counter(letters[trial] for trial in trials), Counter(trials)

    def merit(trial: Words) -> tuple:
        return texts[letters[trial]], len(letters[trial]), -len(trial), splits[trial], trial

    return max(letters, key=merit)


def _refuse_mixtures(table: pd.DataFrame, items: np.ndarray) -> None:
    for name in ("source", "unit"):
        codes = table[name].cat.codes.to_numpy()
        mixed = codes != codes[first_rows(items)][items]
        if mixed.any():
            passage = table["passage"].iloc[mixed.argmax()]
            raise InputError(f"passage {passage} has more than one {name}. Give each its own condition.")
