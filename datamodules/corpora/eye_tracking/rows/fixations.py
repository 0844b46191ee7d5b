"""Word measures from a report that has a row for each fixation."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from configs.errors import InputError
from datamodules.corpora.eye_tracking.account import EMPTY_FIXATION_TRIALS
from datamodules.corpora.eye_tracking.rows.duplicates import drop_duplicates
from datamodules.corpora.eye_tracking.rows.fixated_words import TrialWords, look_up, piece_together
from datamodules.corpora.eye_tracking.rows.numbering import READING
from datamodules.corpora.eye_tracking.rows.passage_texts import Labels, PassageTexts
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


def measure_words(fixations: pd.DataFrame, texts: PassageTexts | None, repairs: Counter[str]) -> pd.DataFrame:
    """A row for each trial and word, the words that the trial never fixated included."""
    _check(fixations, texts)
    key = present(fixations, *READING)
    if "order" in fixations:
        before = len(fixations)
        fixations = drop_duplicates(fixations, [*key, "order"])
        repairs["duplicate fixations dropped"] += before - len(fixations)
    numbers = group_numbers(fixations, key)
    order = np.lexsort((fixations.get("order", fixations.index), numbers))
    fixations = fixations.iloc[order]
    ids = fixations["word_index"].fillna(OFF_TEXT).clip(lower=OFF_TEXT).to_numpy(np.int64)
    repairs["fixations outside every word"] += int((ids == OFF_TEXT).sum())
    every_trial = np.split(np.arange(len(ids)), np.flatnonzero(np.diff(numbers[order])) + 1)
    trials = [rows for rows in every_trial if ids[rows].max() != OFF_TEXT]
    if not trials:
        raise InputError("no fixation is on a word. Export the report with its interest areas.")
    repairs[EMPTY_FIXATION_TRIALS] += len(every_trial) - len(trials)

    words, durations = fixations["word"].to_numpy(), fixations["duration"].to_numpy()
    labels = [_labels(ids[rows], words[rows]) for rows in trials]
    ROWS.check(sum(map(max, labels)))  # Before the words up to each highest id are laid out.
    firsts = fixations.iloc[[rows[0] for rows in trials]].drop(
        columns=present(fixations, "duration", "order")
    )
    found = _trial_words(labels, firsts, texts, repairs)
    lengths = [len(trial.words) for trial in found]
    ROWS.check(sum(lengths))
    measures = []
    for rows, trial in zip(trials, found, strict=True):
        path = [trial.positions.get(id, OFF_TEXT) for id in ids[rows].tolist()]
        measures.append(word_measures(path, durations[rows].tolist(), len(trial.words)))
    table = firsts.assign(passage=pd.Categorical([trial.passage for trial in found]))
    return table.iloc[np.repeat(np.arange(len(table)), lengths)].assign(
        word_index=np.concatenate(list(map(np.arange, lengths))),
        word=pd.Categorical([word for trial in found for word in trial.words]),
        **dict(zip(COMPUTED, np.concatenate(measures).T, strict=True)),
    )


def _check(fixations: pd.DataFrame, texts: PassageTexts | None) -> None:
    if "passage" not in fixations and not (texts and "trial" in fixations):
        raise InputError(
            "no column names the passage. Set columns.passage=ITEM, or give the passages with text=FILE."
        )
    durations, ids = fixations["duration"], fixations["word_index"]
    repeats_words = fixations.duplicated([*present(fixations, *READING), "word_index"]).any()
    if not repeats_words and not (durations > 0).all():
        raise InputError(
            "it has one row for each word, fixated or not, and so is no list of fixations. "
            "Name its durations with columns.trt, not columns.duration."
        )
    refuse_rows(durations, durations.isna(), "is no duration. Remove the row")
    most = PASSAGE_WORDS.most
    refuse_rows(ids, ids > most, f"is no word number from 0 to the limit of {most:,}")


def _labels(ids: NDArray[np.int64], words: np.ndarray) -> Labels:
    on_text = ids != OFF_TEXT
    return dict(sorted(zip(ids[on_text].tolist(), words[on_text], strict=True)))


def _trial_words(
    labels: list[Labels], trials: pd.DataFrame, texts: PassageTexts | None, repairs: Counter[str]
) -> list[TrialWords]:
    """The trials of one passage are looked up together: one with few fixations may fit several texts."""
    passages = trials["passage"].tolist() if "passage" in trials else [""] * len(trials)
    conditions = trials["condition"].tolist()
    groups: dict[object, list[int]] = defaultdict(list)
    for number, passage in enumerate(passages):
        if passage:
            groups[passage, conditions[number] if texts else ""].append(number)
        else:
            groups[number].append(number)
    first_id = min(1, *map(min, labels))
    found: dict[int, TrialWords] = {}
    for numbers in groups.values():
        own, passage = [labels[number] for number in numbers], passages[numbers[0]]
        if texts:
            for number, text in zip(numbers, texts.find(own, passage, conditions[numbers[0]]), strict=True):
                found[number] = look_up(labels[number], text, passage or text.id, repairs)
        else:
            found.update(zip(numbers, piece_together(own, passage, first_id, repairs), strict=True))
    return [found[number] for number in range(len(labels))]
