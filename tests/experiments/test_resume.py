import json
import random
import resource
import shutil
import signal
import time
import zipfile

import numpy as np
import pandas as pd
import pytest
import torch

from callbacks.checkpoints import Checkpoints
from configs.errors import InputError
from datamodules.corpora.snapshots import load_snapshots
from experiments.runs import outcome
from lightning_modules.tasks.span import SpanModule

RECIPE = "mask=learned_ffd", "warmup=3", "trainer.log_every_n_steps=2", "snapshots.count=6"


def assert_same_run(first, second, weights):
    torch.testing.assert_close(weights(first), weights(second), atol=0, rtol=0)
    assert (first / "metrics.json").read_text() == (second / "metrics.json").read_text()
    for ours, theirs in zip(load_snapshots(first), load_snapshots(second), strict=True):
        assert (ours.step, ours.scores) == (theirs.step, theirs.scores)
        np.testing.assert_array_equal(ours.attention, theirs.attention)
    curves = (
        pd.read_csv(run / "history.csv", index_col="step").filter(regex="^(train/|val/|lr)")
        for run in (first, second)
    )
    pd.testing.assert_frame_equal(*curves, check_like=True)


@pytest.fixture
def interrupt(monkeypatch):
    """Sends this process a signal during each of the given steps."""
    moments, on_end = {}, Checkpoints.on_train_batch_end

    def on_train_batch_end(self, trainer, *others):
        if trainer.global_step in moments:
            signal.raise_signal(moments.pop(trainer.global_step))
        on_end(self, trainer, *others)

    monkeypatch.setattr(Checkpoints, "on_train_batch_end", on_train_batch_end)
    return moments.update


@pytest.mark.parametrize(
    "extra", ["trainer.val_check_interval=3", pytest.param("data=sample_choice", marks=pytest.mark.slow)]
)
def test_signals_save_first_and_the_run_ends_as_an_unbroken_one(train, interrupt, weights, tmp_path, extra):
    arguments = *RECIPE, extra, "trainer.max_steps=10"
    unbroken, run = train(*arguments), tmp_path / "broken"
    for step, number in {1: signal.SIGTERM, 3: signal.SIGINT, 4: signal.SIGTERM, 9: signal.SIGINT}.items():
        interrupt({step: number})
        with pytest.raises(SystemExit, match=str(128 + number)):
            train(*arguments, f"run_dir={run}")
        assert torch.load(run / "checkpoint.ckpt", weights_only=True)["global_step"] == step
    assert_same_run(train(*arguments, f"run_dir={run}"), unbroken, weights)


def test_a_run_stopped_while_scoring_does_not_train_again(train, weights, tmp_path, monkeypatch):
    arguments = *RECIPE, "model.random_weights=true"
    unbroken, run = train(*arguments), tmp_path / "broken"
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(outcome, "store", lambda *unused: 1 / 0)
        train(*arguments, f"run_dir={run}")
    monkeypatch.delattr("lightning.Trainer.fit")
    assert_same_run(train(*arguments, f"run_dir={run}"), unbroken, weights)


def test_a_full_disk_is_named_and_leaves_the_last_checkpoint_good(train, interrupt, weights, tmp_path):
    arguments = *RECIPE, "checkpoint_minutes=0"
    unbroken, run = train(*arguments), tmp_path / "broken"
    interrupt({2: signal.SIGTERM})
    with pytest.raises(SystemExit):
        train(*arguments, f"run_dir={run}")
    saved, limits = (run / "checkpoint.ckpt").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(saved) // 2, limits[1]))  # Writes now fail halfway.
    try:
        with pytest.raises(InputError, match=r"Could not write .*checkpoint.ckpt.*Free some space"):
            train(*arguments, f"run_dir={run}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (run / "checkpoint.ckpt").read_bytes() == saved
    assert not list(run.rglob(".partial*"))
    assert_same_run(train(*arguments, f"run_dir={run}"), unbroken, weights)


def test_a_classifier_resumes_too(train, interrupt, weights, tmp_path):
    rows = "".join(f"This is text number {number},{number % 2}\n" for number in range(13))
    (tmp_path / "texts.csv").write_text("text,label\n" + rows)
    arguments = *RECIPE, "data=classification", f"data.path={tmp_path / 'texts.csv'}", "data.folds=2"
    unbroken, run = train(*arguments), tmp_path / "broken"
    interrupt({3: signal.SIGTERM})
    with pytest.raises(SystemExit):
        train(*arguments, f"run_dir={run}")
    assert_same_run(train(*arguments, f"run_dir={run}"), unbroken, weights)


@pytest.fixture
def stopped(train, interrupt, tmp_path):
    """The arguments and the checkpoint of a run that was stopped at step 2."""
    arguments = "checkpoint_minutes=0", "snapshots.count=0", f"run_dir={tmp_path / 'run'}"
    interrupt({2: signal.SIGTERM})
    with pytest.raises(SystemExit):
        train(*arguments)
    return arguments, tmp_path / "run/checkpoint.ckpt"


def test_a_checkpoint_with_one_changed_byte_in_its_weights_is_refused(train, stopped):
    arguments, checkpoint = stopped
    largest = max(zipfile.ZipFile(checkpoint).infolist(), key=lambda part: part.file_size)
    content = bytearray(checkpoint.read_bytes())
    content[largest.header_offset + largest.file_size // 2] ^= 1
    checkpoint.write_bytes(content)
    with pytest.raises(InputError, match=r"checkpoint\.ckpt is damaged"):
        train(*arguments)


def test_a_diverging_run_keeps_its_last_good_checkpoint(train, stopped, monkeypatch):
    arguments, checkpoint = stopped
    saved, loss = checkpoint.read_bytes(), SpanModule.loss
    monkeypatch.setattr(SpanModule, "loss", lambda *given: loss(*given) * torch.nan)
    with pytest.raises(InputError, match="NaN by step 3"):
        train(*arguments)
    assert checkpoint.read_bytes() == saved


def test_lost_scores_are_made_again_and_a_lost_model_is_named(train, monkeypatch):
    run = train("snapshots.count=0")
    files = "metrics.json", "scores.parquet", "predictions.json"
    whole = {name: (run / name).read_bytes() for name in files}
    monkeypatch.delattr("lightning.Trainer.fit")
    for name in files:
        (run / name).write_bytes(b"") if name == "metrics.json" else (run / name).unlink()
        train("snapshots.count=0")
        assert {name: (run / name).read_bytes() for name in files} == whole
    shutil.rmtree(run / "model")
    with pytest.raises(InputError, match="has lost its model"):
        train("snapshots.count=0")


@pytest.mark.slow
def test_ten_kills_at_random_moments(quick, start, command, weights, tmp_path):
    arguments = "train.py", *quick, *RECIPE, "trainer.max_steps=150", "checkpoint_minutes=0"
    command(*arguments, "run_dir=unbroken")
    run, draw, during_a_save = tmp_path / "broken", random.Random(0), 0
    for kill in range(10):
        process = start(*arguments, "run_dir=broken")
        assert any("steps on" in line for line in process.stdout)
        saving = f".partial-{process.pid}-*"
        while not any(run.glob(saving)):
            assert process.poll() is None
        if kill % 3:
            time.sleep(draw.uniform(0, 0.8))
        process.kill()
        assert process.wait() == -signal.SIGKILL
        during_a_save += any(run.glob(saving))
    assert during_a_save
    assert "Resuming" in command(*arguments, "run_dir=broken")
    assert_same_run(run, tmp_path / "unbroken", weights)
    assert json.loads((run / "metrics.json").read_text())["questions"] == 13
