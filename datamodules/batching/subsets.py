"""Choosing some of a data set's questions: a fold, or a small training set."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from configs.errors import InputError
from datamodules.batching.dataset import Dataset
from datamodules.corpora.same_passage import passage_groups


def fold_numbers(dataset: Dataset, folds: int) -> NDArray[np.int64]:
    """[questions]: the fold of each one's passage.

    Passages are dealt out in the order of their keys, which are hashes. So the folds are random, yet the same
    for every seed and for any order of the rows.
    """
    groups = passage_groups([question.passage for question in dataset.questions])
    first_keys = pd.Series(dataset.passage_keys).groupby(groups).transform("min")
    passages, _ = pd.factorize(first_keys, sort=True)
    return passages % folds


def split_by_passage(dataset: Dataset, numbers: NDArray[np.int64], fold: int) -> tuple[Dataset, Dataset]:
    """The questions outside one fold, and those in it. `numbers` are the `fold_numbers`."""
    inside = numbers[dataset.chosen] == fold
    if inside.all() or not inside.any():
        raise InputError(f"The data has too few passages for data.fold={fold}. Use fewer data.folds.")
    return replace(dataset, chosen=dataset.chosen[~inside]), replace(dataset, chosen=dataset.chosen[inside])


def draw(dataset: Dataset, count: int | None, seed: int) -> Dataset:
    """`count` questions at random, or all. With the same seed, a larger draw holds every smaller one."""
    if count is None:
        return dataset
    if count > len(dataset):
        raise InputError(
            f"data.train_limit={count}, but there are only {len(dataset):,} questions to train on. "
            "Give fewer, or data.train_limit=null for all."
        )
    return replace(dataset, chosen=np.sort(np.random.default_rng(seed).permutation(dataset.chosen)[:count]))
