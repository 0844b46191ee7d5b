import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from datamodules.corpora.snapshots import load_snapshots

DDP = "trainer=ddp", "trainer.devices=2"
EXACT = "model.dropout=0", "data.limit=7", "batch_size=5", "trainer.log_every_n_steps=1"
slow = pytest.mark.slow


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def assert_same_result(one, two, weights):
    assert json.loads((two / "run.json").read_text())["processes"] == 2
    # Some biases have no true gradient, and Adam magnifies their rounding noise.
    matrices = ({name: value for name, value in weights(run).items() if value.ndim > 1} for run in (one, two))
    torch.testing.assert_close(*matrices, atol=5e-5, rtol=0)
    assert json.loads((two / "metrics.json").read_text()) == pytest.approx(
        json.loads((one / "metrics.json").read_text()), rel=1e-4
    )
    losses = (pd.read_csv(run / "history.csv")["train/loss"] for run in (one, two))
    pd.testing.assert_series_equal(*losses, rtol=1e-4)
    if (one / "snapshots").exists():
        for ours, theirs in zip(load_snapshots(one), load_snapshots(two), strict=True):
            assert ours.scores == theirs.scores
            np.testing.assert_allclose(ours.attention, theirs.attention, atol=1e-4)


@pytest.mark.parametrize(
    "case",
    [
        "mask=learned_trt trainer.accumulate_grad_batches=2 trainer.val_check_interval=4",
        pytest.param("data=sample_choice mask=auxiliary_ffd", marks=slow),
        pytest.param("data.limit=1", marks=slow),
    ],
)
def test_two_ranks_give_the_result_of_one(train, quick, command, weights, tmp_path, case):
    output = command(
        "train.py", *quick, *EXACT, *case.split(), *DDP, "run_dir=two", env={"GAZETUNE_CACHE": "cache"}
    )
    assert output.count("train: preparing") == output.count("Run folder") == 1
    assert_same_result(train(*EXACT, *case.split()), tmp_path / "two", weights)


@slow
def test_two_ranks_train_a_gaze_predictor(train, quick, command, weights, tmp_path, real_data):
    arguments = *EXACT, "data=cmcl", f"data.path={real_data / 'cmcl2021'}"
    command("train.py", *quick, *arguments, *DDP, "run_dir=two")
    assert_same_result(train(*arguments), tmp_path / "two", weights)


@slow
@pytest.mark.parametrize("launcher", ["nodes", "slurm"])
def test_two_nodes_on_loopback(train, quick, start, weights, tmp_path, launcher):
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "GAZETUNE_CACHE": "cache"}

    def place(rank):
        job = {
            "SLURM_NTASKS": "2",
            "SLURM_NTASKS_PER_NODE": "1",
            "SLURM_JOB_NAME": "test",
            "SLURM_JOB_ID": "1",
        }
        slurm = job | {"SLURM_PROCID": rank, "SLURM_NODEID": rank, "SLURM_LOCALID": "0"}
        return shared | (slurm if launcher == "slurm" else {"NODE_RANK": rank})

    arguments = *quick, *EXACT, "trainer=ddp", "trainer.devices=1", "trainer.num_nodes=2", "run_dir=two"
    nodes = [start("train.py", *arguments, env=place(rank)) for rank in "01"]
    outputs = [node.communicate(timeout=900)[0] for node in nodes]
    assert [node.returncode for node in nodes] == [0, 0], outputs
    assert_same_result(train(*EXACT), tmp_path / "two", weights)


@slow
def test_torchrun(train, quick, weights, tmp_path):
    launch = "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}"
    script = Path(__file__).parents[2] / "train.py"
    arguments = *quick, *EXACT, *DDP, "run_dir=two"
    subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *launch, script, *arguments], cwd=tmp_path, check=True
    )
    assert_same_result(train(*EXACT), tmp_path / "two", weights)


@slow
def test_a_sweep_on_two_ranks_is_interrupted_and_restarted(quick, start, command, tmp_path, wandb_runs):
    grid = "-m", "mask=none,standard_trt", "seed=0,1", "logger=wandb", "trainer.max_steps=60"
    sweep = start("train.py", *quick, *DDP, *grid)
    while len(list(tmp_path.glob("runs/*/snapshots/step-000001.*"))) < 2:
        assert sweep.poll() is None, sweep.stdout.read()
        time.sleep(0.05)
    os.killpg(sweep.pid, signal.SIGINT)  # As Ctrl-C does.
    output = sweep.communicate(timeout=900)[0]
    assert (sweep.returncode, "Saved step" in output, "Traceback" in output) == (130, True, False), output

    output = command("train.py", *quick, *DDP, *grid)
    assert "1 are already finished" in output
    assert output.count("Resuming") == 1
    found = set()
    for run in (tmp_path / "runs").iterdir():
        settings = json.loads((run / "run.json").read_text())["settings"]
        assert f"-{settings['mask.name']}-seed{settings['seed']}-" in run.name
        assert json.loads((run / "metrics.json").read_text())["questions"] == 13
        assert load_snapshots(run).steps == [0, 1, 60]
        found |= {
            (part.record.run_id, part.config["mask.name"], part.config["seed"]) for part in wandb_runs(run)
        }
    assert len({id for id, *_ in found}) == len({(mask, seed) for _, mask, seed in found}) == len(found) == 4
