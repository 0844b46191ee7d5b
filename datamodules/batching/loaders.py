"""Which inputs go into which batch, on which process.

These are plain iterables, not DataLoaders: a batch takes under a millisecond to build, and a DataLoader would
move the global random state.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from datamodules.batching.batch import Batch, starts_of
from datamodules.batching.dataset import Dataset, Rows

BATCHES_PER_ROUND = 8


class Worker(NamedTuple):
    """One process's place among all, and how many tokens it takes at once."""

    tokens: int
    rank: int = 0
    world_size: int = 1


class Stage(NamedTuple):
    dataset: Dataset
    steps: int


@dataclass
class TrainingSteps:
    """Yields, for each optimizer step, this process's part of the global batch, in pieces that fit in memory.

    A step's questions depend on the seed and the step alone, so a run can resume anywhere, on any number of
    processes. Batches run on from one epoch into the next, so that all are full.
    """

    stages: Sequence[Stage]
    batch_size: int
    seed: int
    worker: Worker
    pieces: int | None = None
    """A fixed number of pieces, in place of as few as fit."""
    step: int = 0

    def __len__(self) -> int:
        return sum(stage.steps for stage in self.stages)

    def __iter__(self) -> Iterator[list[Batch]]:
        while self.step < len(self):
            self.step += 1
            yield self.at(self.step - 1)

    def at(self, step: int) -> list[Batch]:
        for dataset, steps in self.stages:  # noqa: B007
            if step < steps:
                break
            step -= steps
        groups = dataset.groups(self._questions(dataset, step))
        # DDP averages gradients over the processes, where the global mean needs their sum.
        weight = self.worker.world_size / dataset.loss_terms(groups)
        own = _deal(groups, dataset.lengths, self.worker.world_size)[self.worker.rank]
        count = self.pieces or -(-int(dataset.lengths[np.concatenate(own)].sum()) // self.worker.tokens)
        batches = [
            dataset.batch(np.concatenate(piece)) for piece in _deal(own, dataset.lengths, count) if piece
        ]
        return [replace(batch, weights=batch.weights * weight) for batch in batches]

    def sizes(self) -> NDArray[np.int64]:
        """[steps, 2]: how many inputs and how many tokens each step has, over all processes."""
        sizes = []
        for dataset, steps in self.stages:
            by_question = dataset.sizes()
            sizes += [by_question[self._questions(dataset, step)].sum(0) for step in range(steps)]
        return np.array(sizes)

    def _questions(self, dataset: Dataset, step: int) -> NDArray[np.int64]:
        """`step` counts from the start of the data set's stage."""
        size = max(min(self.batch_size, len(dataset)), self.worker.world_size)
        places = [divmod(place, len(dataset)) for place in range(step * size, (step + 1) * size)]
        return dataset.chosen[[_order(self.seed, epoch, len(dataset))[at] for epoch, at in places]]

    def state_dict(self) -> dict[str, int]:
        return {"step": self.step}

    def load_state_dict(self, state: dict[str, int]) -> None:
        self.step = state["step"]


class EvaluationRounds:
    """Yields lists of batches in which each input occurs once over all processes, the longest first.

    Every process gets the same number of lists, though one may be empty, so none waits for another forever.
    """

    def __init__(self, dataset: Dataset, worker: Worker, rows: Rows | None = None) -> None:
        if rows is None:
            rows = np.concatenate([dataset.rows(question) for question in dataset.chosen])
        sizes = dataset.lengths[rows]
        if dataset.shares_passages:  # A question's inputs stay together.
            sizes = dataset.sizes()[dataset.inputs.windows["question"][rows], 1]
        rows = rows[np.argsort(-sizes, kind="stable")]
        lengths = dataset.lengths[rows]
        crossings = np.flatnonzero(np.diff(starts_of(lengths) // worker.tokens))
        batches = np.split(rows, crossings + 1)
        size = BATCHES_PER_ROUND * worker.world_size
        self.dataset = dataset
        self.rounds = [
            batches[at + worker.rank : at + size : worker.world_size] for at in range(0, len(batches), size)
        ]

    def __len__(self) -> int:
        return len(self.rounds)

    def __iter__(self) -> Iterator[list[Batch]]:
        return ([self.dataset.batch(rows) for rows in batches] for batches in self.rounds)


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(count)


def _deal(groups: Sequence[Rows], lengths: NDArray[np.int64], count: int) -> list[list[Rows]]:
    """Share groups out evenly by tokens: the largest first, each to whoever has least."""
    hands: list[list[Rows]] = [[] for _ in range(count)]
    loads = np.zeros(count)
    for group in sorted(groups, key=lambda rows: -lengths[rows].sum()):
        lightest = loads.argmin()
        hands[lightest].append(group)
        loads[lightest] += lengths[group].sum()
    return hands
