from itertools import chain

import numpy as np
import pytest

from datamodules.batching.loaders import EvaluationRounds, Stage, TrainingSteps, Worker
from datamodules.corpora.qa import locate
from datamodules.files.cache import cached
from datamodules.files.storage import cache_folder


@pytest.fixture(scope="module", params=["span", "choice"])
def dataset(request, build):
    questions = locate("sample", "train").read().questions
    return build(
        [q for q in questions if bool(q.options) == (request.param == "choice")][::3][:24], "max_length=96"
    )[1]


def rows(batches):
    return sorted(row for batch in batches for row in batch.rows.tolist())


def test_an_epoch_holds_each_input_once_and_epochs_differ(dataset):
    steps = [rows(pieces) for pieces in TrainingSteps([Stage(dataset, 6)], 8, 0, Worker(10**6))]
    for epoch in (steps[:3], steps[3:]):
        assert sorted(chain(*epoch)) == list(range(len(dataset.lengths)))
    assert steps[0] != steps[3]


@pytest.mark.parametrize("world_size", [2, 3])
def test_processes_share_the_same_global_batch_evenly(dataset, world_size):
    (whole,) = TrainingSteps([Stage(dataset, 9)], 7, 0, Worker(10**6)).at(3)
    shares = [
        TrainingSteps([Stage(dataset, 9)], 7, 0, Worker(300, rank, world_size)).at(3)
        for rank in range(world_size)
    ]
    assert rows(chain(*shares)) == rows([whole])
    assert all(piece.weights.allclose(whole.weights[0] * world_size) for piece in chain(*shares))
    tokens = [sum(len(piece.ids) for piece in share) for share in shares]
    assert max(tokens) - min(tokens) <= max(
        dataset.lengths[group].sum() for group in dataset.groups(dataset.chosen)
    )


@pytest.mark.parametrize("world_size", [1, 2, 50])
def test_evaluation_counts_each_input_once(dataset, world_size):
    loaders = [EvaluationRounds(dataset, Worker(400, rank, world_size)) for rank in range(world_size)]
    assert len({len(loader) for loader in loaders}) == 1
    assert rows(chain(*chain(*loaders))) == list(range(len(dataset.lengths)))


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-900], lambda data: data[:5000] + b"x" + data[5001:], bytes.upper]
)
def test_a_damaged_cache_is_prepared_again(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("GAZETUNE_CACHE", str(tmp_path))
    calls = []

    def prepare():
        calls.append(1)
        return {"values": np.arange(2000)}

    cached("key", prepare), cached("key", prepare)
    (path,) = cache_folder().rglob("*.npz")
    path.write_bytes(damage(path.read_bytes()))
    np.testing.assert_array_equal(cached("key", prepare)["values"], np.arange(2000))
    assert len(calls) == 2
