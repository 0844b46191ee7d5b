import os
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import entropy

from callbacks.checkpoints import AtomicCheckpointIO, Checkpoints
from callbacks.collapse import CollapseWarning
from callbacks.history import History
from callbacks.snapshots import snapshot_steps, summarise
from configs.errors import InputError
from datamodules.corpora.snapshots import Probe


def test_snapshot_steps():
    assert snapshot_steps(16384, 16) == [0, *(2**power for power in range(15))]
    assert snapshot_steps(0, 16) == [0]
    assert snapshot_steps(3, 16) == [0, 1, 2, 3]
    assert snapshot_steps(100, 2) == [0, 100]
    for last in range(16, 200):
        steps = snapshot_steps(last, 16)
        assert (len(steps), steps[-1], steps) == (16, last, sorted(set(steps)))


def test_the_summary_skips_missing_words():
    attention = np.float32([0.1, 0.3, np.nan, 0.2, 0.2, 0.4])[:, None, None]
    summary = summarise(attention, Probe([], pd.DataFrame({"word_index": [0, 1, 2] * 2})))
    expected = {"passage_share": 0.6, "entropy": (entropy([1, 3]) + entropy([2, 2, 4])) / 2}
    assert summary == pytest.approx(expected)


@pytest.mark.parametrize(("final_loss", "warnings"), [(1.387, 1), (1.2, 0)])
def test_a_stall_at_chance_is_told_once_and_a_slow_start_is_not(messages, final_loss, warnings):
    history = History(every=10)
    callback = CollapseWarning(history, np.log(4), warmup=500)
    for step in range(10, 2001, 10):
        history.record({"train/loss": 1.387 if step < 700 else final_loss}, step)
        callback.on_train_batch_end(SimpleNamespace(global_step=step, max_steps=2000))
    assert messages().count("stalled at chance") == warnings


def test_processes_agree_to_stop_only_at_logged_steps(tmp_path):
    """Each agreement waits for the GPU. Here another process has had SIGTERM since step 11."""
    agreed, saved = [], []

    def reduce(flags, reduce_op):
        agreed.append(trainer.global_step)
        return flags.maximum(torch.tensor([0, 15 * (trainer.global_step > 10)]))

    trainer = SimpleNamespace(world_size=2, max_steps=99, is_global_zero=True)
    trainer.strategy = SimpleNamespace(reduce=reduce)
    trainer.save_checkpoint = lambda *unused, **options: saved.append(trainer.global_step)
    callback = Checkpoints(tmp_path, minutes=60, log_every=5)
    module = SimpleNamespace(device="cpu", parameters=lambda: [torch.ones(2)])
    callback.on_train_start(trainer, module)
    with pytest.raises(SystemExit, match="143"):
        for trainer.global_step in range(1, 99):
            callback.on_train_batch_end(trainer, module)
    callback.on_train_end(trainer, module)
    assert (agreed, saved) == ([5, 10, 15], [15])


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"state_dict": Trap()}, tmp_path / "checkpoint.ckpt")
    with pytest.raises(InputError, match="not a checkpoint"):
        AtomicCheckpointIO().load_checkpoint(tmp_path / "checkpoint.ckpt")
    assert not (tmp_path / "ran").exists()
