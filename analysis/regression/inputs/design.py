"""Words grouped into passages, and passages into folds and question types."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.regression.inputs.names import ALL
from analysis.regression.least_squares import Floats, Folds, assign_folds, zscore
from analysis.regression.statistics import Sample
from datamodules.corpora.question_types import GLOBAL, LOCAL

SCOPES = {"local": ("local", *LOCAL), "global": ("global", *GLOBAL)}


class Design:
    """The words of one analysis: a table with `passage`, `text` and `type`, each passage's rows together.

    `all` is one model of every passage. Each question type with enough texts is also modelled alone, and
    `local` and `global` pool the scores of their types.
    """

    def __init__(self, words: pd.DataFrame, folds: int, seed: int) -> None:
        self.words = words
        self.starts = np.flatnonzero(~words["passage"].duplicated())
        self.slices = [slice(*ends) for ends in pairwise([*self.starts, len(words)])]
        self.passages = words[["passage", "text", "type"]].iloc[self.starts].reset_index(drop=True)
        self.texts = self.passages["text"].to_numpy()
        self.splits: dict[str, Folds] = {ALL: assign_folds(self.texts, folds, seed)}
        self.rare_types: dict[str, int] = {}
        """The types with too few texts for the folds, and their passages."""
        split_of = self._split_types(folds, seed)
        self.groups: dict[str, list[str]] = {ALL: [ALL]}
        """Each group, and the splits that it pools."""
        for scope, types in SCOPES.items():
            if not split_of.keys().isdisjoint(types):
                self.groups[scope] = [split_of[name] for name in types if name in split_of]
        self.groups |= {name: [split] for name, split in split_of.items() if name not in SCOPES}

    def _split_types(self, folds: int, seed: int) -> dict[str, str]:
        """Give each question type with enough texts folds of its own. Returns each one's split."""
        split_of = {}
        for name in sorted(set(self.passages["type"]) - {"", ALL}):
            members = (self.passages["type"] == name).to_numpy()
            if members.all():
                split_of[name] = ALL
            elif len(set(self.texts[members])) < folds:
                self.rare_types[name] = int(members.sum())
            else:
                split_of[name] = name
                self.splits[name] = np.full(len(members), -1)
                self.splits[name][members] = assign_folds(self.texts[members], folds, seed)
        return split_of

    def corpus_names(self, joined: bool) -> pd.DataFrame:
        """Each word's `passage` and `word_index` as in the word table; if `joined`, its `question_id` too."""
        names = pd.DataFrame({"passage": self.words["item"], "word_index": self.words["item_index"]})
        if joined:
            names.insert(1, "question_id", self.words["passage"])
        return names

    def zscored(self, columns: str | Sequence[str]) -> list[Floats]:
        """For each passage, [words] or [words, columns]."""
        values = self.words[columns].to_numpy(float)
        return [zscore(values[words]) for words in self.slices]

    def zscored_rows(self, values: NDArray, rows: NDArray[np.int64]) -> Iterator[Floats]:
        """Each passage's [words, columns] of a model's `values`. `rows` places the study's words there."""
        own, flat = rows[self.words.index], values.reshape(len(values), -1)
        return (zscore(flat[own[words]]) for words in self.slices)

    def zscored_signals(
        self, signals: Mapping[str, NDArray], rows: NDArray[np.int64]
    ) -> dict[str, Iterator[Floats]]:
        return {name: self.zscored_rows(values, rows) for name, values in signals.items()}

    def pooled(self, by_split: Mapping[str, Floats]) -> dict[str, Floats]:
        """Each group's [passages, ...] scores, NaN for the passages outside it."""
        pooled = {}
        for group, splits in self.groups.items():
            pooled[group] = np.fmax.reduce([by_split[split] for split in splits])
        return pooled

    def members(self, group: str) -> NDArray[np.bool_]:
        """[passages]"""
        return np.any([self.splits[split] >= 0 for split in self.groups[group]], axis=0)

    def sample(self, scores: Floats) -> Sample:
        """[passages] held-out scores, spread so that their intervals allow for the shared training folds.

        A chance likeness between two texts lifts both their scores, as each is fitted on the other. Where
        the effect is weak, that doubles the variance of the mean, and a plain 95% interval errs in 20%.
        """
        return Sample.of(scores, self.texts).widened(np.sqrt(2))
