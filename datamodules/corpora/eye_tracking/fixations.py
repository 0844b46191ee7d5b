"""Word measures from a report that has a row for each fixation."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from configs.errors import InputError
from datamodules.corpora.eye_tracking.consistency import drop_duplicates
from datamodules.corpora.eye_tracking.placing import Texts, place_trials
from datamodules.corpora.eye_tracking.word_table import group_numbers, present
from datamodules.files.limits import PASSAGE_WORDS, ROWS
from datamodules.files.tables.cells import refuse_rows

COMPUTED = ("trt", "ffd", "gd", "gpt", "nfix", "first_pass_skip")
OFF_TEXT = -1


def word_measures(words: Sequence[int], durations: Sequence[float], length: int) -> NDArray[np.float64]:
    """[length, 6] as in `COMPUTED`, from one trial's fixations in order of time.

    A fixation off the text ends a run and, as in Data Viewer, is left out of go-past time.
    """
    trt, ffd, gd, gpt, nfix = ([0.0] * length for _ in range(5))
    skipped = [1.0] * length
    unpassed: list[tuple[int, float]] = []  # Each word with the time when it was entered; the leftmost last.
    now, furthest, in_first_run = 0.0, OFF_TEXT, OFF_TEXT
    for word, duration in zip(words, durations, strict=True):
        while unpassed and unpassed[-1][0] < word:
            passed, entered = unpassed.pop()
            gpt[passed] = now - entered
        if word != in_first_run:
            in_first_run = OFF_TEXT
        if word != OFF_TEXT:
            if not nfix[word]:
                ffd[word], skipped[word], in_first_run = duration, float(word < furthest), word
                unpassed.append((word, now))
            gd[word] += duration * (word == in_first_run)
            trt[word] += duration
            nfix[word] += 1
            now, furthest = now + duration, max(furthest, word)
    for word, entered in unpassed:
        gpt[word] = now - entered
    return np.array([trt, ffd, gd, gpt, nfix, skipped]).T


def measure_words(fixations: pd.DataFrame, texts: Texts | None, repairs: Counter[str]) -> pd.DataFrame:
    """A row for each trial and word, the words that the trial never fixated included."""
    if "passage" not in fixations and not (texts and "trial" in fixations):
        raise InputError(
            "no column names the passage. Set columns.passage=ITEM, or give the passages with text=FILE."
        )
    refuse_rows(fixations["duration"], fixations["duration"].isna(), "is no duration. Remove the row")
    ids, most = fixations["word_index"], PASSAGE_WORDS.most
    refuse_rows(ids, (ids < 0) | (ids > most), f"is no word number from 0 to the limit of {most:,}")
    key = present(fixations, "reader", "condition", "passage", "trial", "question")
    if "order" in fixations:
        fixations = drop_duplicates(fixations, [*key, "order"], repairs)
    numbers = group_numbers(fixations, key)
    order = np.lexsort((fixations.get("order", fixations.index), numbers))
    fixations = fixations.iloc[order]
    ids = fixations["word_index"].fillna(OFF_TEXT).to_numpy(np.int64)
    repairs["fixations outside every word"] += int((ids == OFF_TEXT).sum())
    trials = np.split(np.arange(len(ids)), np.flatnonzero(np.diff(numbers[order])) + 1)
    if not (trials := [rows for rows in trials if ids[rows].max() != OFF_TEXT]):
        raise InputError("no fixation is on a word. Export the report with its interest areas.")
    repairs["trials with no fixation on a word dropped"] += int(numbers.max()) + 1 - len(trials)

    words, durations = fixations["word"].to_numpy(), fixations["duration"].to_numpy()
    labels = [
        dict(sorted((i, w) for i, w in zip(ids[r].tolist(), words[r], strict=True) if i >= 0)) for r in trials
    ]
    ROWS.check(sum(map(max, labels)))  # Before the words up to each highest id are laid out.
    firsts = fixations.iloc[[rows[0] for rows in trials]]
    passages = firsts["passage"].tolist() if "passage" in firsts else [None] * len(trials)
    placed = place_trials(labels, passages, texts, repairs)
    lengths = [len(text) for _, text, _ in placed]
    ROWS.check(sum(lengths))
    measures = [
        word_measures(
            [places.get(id, OFF_TEXT) for id in ids[rows].tolist()], durations[rows].tolist(), len(text)
        )
        for rows, (_, text, places) in zip(trials, placed, strict=True)
    ]
    table = firsts.drop(columns=present(firsts, "duration", "order"))
    table = table.assign(passage=pd.Categorical([passage for passage, _, _ in placed]))
    return table.iloc[np.repeat(np.arange(len(table)), lengths)].assign(
        word_index=np.concatenate(list(map(np.arange, lengths))),
        word=pd.Categorical([word for _, text, _ in placed for word in text]),
        **dict(zip(COMPUTED, np.concatenate(measures).T, strict=True)),
    )
