"""What the test is run on: the target, the baseline's predictors, and the words that can be used."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.likelihood.fits import with_spillover
from analysis.pages.wording import count
from analysis.regression.inputs.baseline import baseline_features
from analysis.regression.least_squares import assign_folds
from analysis.words.features import TEXTUAL, Floats
from analysis.words.notes import too_few
from analysis.words.sheet import WordSheet
from analysis.words.targets import measure
from configs.errors import InputError
from configs.schema.likelihood import LikelihoodConfig
from configs.schema.regress import Target

MOST_CATEGORIES = 100
WORDS_PER_WEIGHT = 3
"""With fewer training words for each coefficient, a fit is mostly noise."""


@dataclass(frozen=True)
class BaselineDesign:
    """Every array has a row for each word, in reading order. NaN is a value that is not known."""

    target: Floats
    baseline: Floats
    """[words, columns], before spillover."""
    passages: NDArray[np.int64]
    texts: NDArray[np.int64]
    further: Floats | None = None
    """[words, columns]: what the strict baseline adds. It has no spillover."""
    spillover: int = 3
    folds: int = 10
    seed: int = 0

    @classmethod
    def of(cls, sheet: WordSheet, config: LikelihoodConfig, strict: bool) -> Self:
        length = _feature(sheet, "length", config.length_column, "length_column")
        frequency = _feature(sheet, "log_frequency", config.frequency_column, "frequency_column")
        controls = [column_values(sheet, name, "controls") for name in config.controls]
        baseline = np.column_stack([length, frequency, length * frequency, *controls])
        target = measure(sheet.words, Target(config.target)).to_numpy(float)
        further = None
        if strict:
            words = sheet.words.assign(passage=sheet.passages)
            further = np.column_stack([words[TEXTUAL], baseline_features(words)])
        settings = config.spillover, config.folds, config.seed
        return cls(target, baseline, sheet.passages, sheet.texts, further, *settings)

    @cached_property
    def predictors(self) -> Floats:
        """[words, columns]: the whole baseline, with its spillover."""
        lagged = self.lagged(self.baseline)
        return lagged if self.further is None else np.hstack([lagged, self.further])

    def lagged(self, values: Floats) -> Floats:
        return with_spillover(values, self.passages, self.spillover)

    def usable(self, signals: Iterable[Floats]) -> tuple[NDArray[np.bool_], NDArray[np.int64], pd.DataFrame]:
        """Which words have everything, the fold of each of those, and an account of the others."""
        zeros = np.zeros((len(self.target), 1))
        unknown, widest = zeros.copy(), 0
        for values in signals:
            unknown[~np.isfinite(values).all(axis=1)] = np.nan
            widest = max(widest, values.shape[1])
        needed = {
            "too near the start of a passage for the spillover": self.lagged(zeros),
            "the reading time is missing": self.target[:, None],
            "a baseline value is missing, here or in the spillover": self.predictors,
            "a signal is missing, here or in the spillover": self.lagged(unknown),
        }
        rows, steps = np.ones(len(self.target), bool), [("words in the passages", len(self.target))]
        for reason, values in needed.items():
            lost = rows & ~np.isfinite(values).all(axis=1)
            rows &= ~lost
            if lost.any():
                steps.append((reason, -int(lost.sum())))
        self._check(rows, 1 + self.predictors.shape[1] + widest * (self.spillover + 1), steps[1:])
        account = pd.DataFrame([*steps, ("analysed", int(rows.sum()))], columns=["step", "words"])
        return rows, assign_folds(self.texts[rows], self.folds, self.seed), account

    def _check(self, rows: NDArray[np.bool_], weights: int, losses: list[tuple[str, int]]) -> None:
        why = "".join(f"Left out, as {reason}: {count(-words, 'word')}. " for reason, words in losses)
        texts = len(np.unique(self.texts[rows]))
        if texts < self.folds:
            raise too_few(texts, self.folds, why)
        if rows.sum() * (1 - 1 / self.folds) < WORDS_PER_WEIGHT * weights:
            raise InputError(
                f"{count(int(rows.sum()), 'word')} are too few to fit {weights} coefficients. {why}"
                "Add passages, or use less spillover, fewer categories or baseline=standard."
            )
        if np.ptp(self.target[rows]) == 0:
            raise InputError(
                "The target is the same for every word. Check the corpus, or set another target."
            )


def _feature(sheet: WordSheet, name: str, own: str | None, key: str) -> Floats:
    """[words, 1]: one of the textual features, or the user's column that takes its place."""
    if own is None:
        return sheet.words[[name]].to_numpy(float)
    values = column_values(sheet, own, key)
    if not pd.api.types.is_numeric_dtype(sheet.words[sheet.own[own]]):
        raise InputError(f"{key}= names {own}, which holds text. Empty the cells that are not numbers.")
    return values


def column_values(sheet: WordSheet, name: str, key: str) -> Floats:
    """[words, columns]: one of the user's columns. Text gives a flag for each category but the first."""
    if name not in sheet.own:
        columns = f"Its own columns are: {', '.join(sheet.own)}." if sheet.own else "It has none of its own."
        raise InputError(f"{key}= names {name}, which is not a column of the corpus. {columns}")
    cells = sheet.words[sheet.own[name]]
    if pd.api.types.is_numeric_dtype(cells):
        values = cells.to_numpy(float)[:, None]
        distinct = cells.nunique()
    else:
        codes, categories = pd.factorize(cells.astype(object).where(cells != ""), sort=True)
        distinct = len(categories)
        if distinct > MOST_CATEGORIES:
            words = categories[pd.isna(pd.to_numeric(categories, errors="coerce"))]
            raise InputError(
                f"The column {name} holds text such as '{[*words, *categories][0]}', and has {distinct:,} "
                f"different values. Make it all numbers, or at most {MOST_CATEGORIES} categories."
            )
        values = np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(1, distinct))
    if distinct < 2:
        raise InputError(f"The column {name} does not vary from word to word, so it can predict nothing.")
    return values
