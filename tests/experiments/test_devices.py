"""Whole runs on each device and in each precision, against the CPU in fp32."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

from datamodules.corpora.snapshots import load_snapshots
from experiments.reader import load_reader

WITHOUT_NOISE = "model.dropout=0", "trainer.log_every_n_steps=1", "mask=learned_trt"


def gpus(count):
    skip = pytest.mark.skipif(torch.cuda.device_count() < count, reason=f"needs {count} GPUs")
    return [pytest.mark.gpu, skip]


def assert_alike(run, reference, tolerance):
    losses = (pd.read_csv(folder / "history.csv")["train/loss"] for folder in (run, reference))
    pd.testing.assert_series_equal(*losses, rtol=tolerance)
    for ours, theirs in zip(load_snapshots(run), load_snapshots(reference), strict=True):
        assert np.nanmean(abs(ours.attention - theirs.attention)) < tolerance * np.nanmean(theirs.attention)


@pytest.mark.parametrize(("task", "data"), [("span", "sample"), ("choice", "sample_choice")])
@pytest.mark.parametrize(
    ("accelerator", "precision", "tolerance"),
    [
        ("cpu", "bf16-mixed", 0.08),
        pytest.param("cuda", "auto", 0.08, marks=gpus(1)),
        pytest.param("cuda", "32-true", 0.002, marks=gpus(1)),
    ],
)
def test_a_run_follows_the_cpu_in_fp32(
    train, tmp_path, sample, task, data, accelerator, precision, tolerance
):
    common = *WITHOUT_NOISE, f"data={data}", "trainer.accumulate_grad_batches=2"
    chosen = f"trainer.accelerator={accelerator}", f"trainer.precision={precision}"
    run = train(*common, *chosen, f"run_dir={tmp_path / 'device'}")
    assert_alike(run, train(*common), tolerance)
    assert list(load_reader(run).answer(sample[task])) == [question.id for question in sample[task]]


@pytest.mark.parametrize("accelerator", [pytest.param("cuda", marks=gpus(2))])
def test_two_gpus_follow_one_cpu(train, quick, command, tmp_path, accelerator):
    run, chosen = tmp_path / "two", (f"trainer.accelerator={accelerator}", "trainer=ddp", "trainer.devices=2")
    command("train.py", *quick, *WITHOUT_NOISE, *chosen, f"run_dir={run}")
    assert json.loads((run / "run.json").read_text())["processes"] == 2
    assert_alike(run, train(*WITHOUT_NOISE), 0.002)
