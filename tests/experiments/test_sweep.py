import os
import re
import sys

import pytest
import torch

from configs.errors import InputError
from experiments.sweeps import launch
from experiments.sweeps.grid import expand


def test_a_failed_job_stops_no_other_and_finished_ones_are_skipped(quick, command, tmp_path):
    arguments = "train.py", "-m", *quick, "max_length=600,128", "sweep.jobs_per_gpu=2"
    first = command(*arguments, code=1, env={"COLUMNS": "200"})
    assert re.search(r"max_length=600 +failed \(exit 1\)", first)
    assert re.search("max_length=128 +done", first)
    assert any("512 at most" in log.read_text() for log in tmp_path.glob("runs/*.log"))
    assert "skipped" in command(*arguments, "max_length=128")


def test_a_bad_job_is_found_before_any_starts(quick):
    with pytest.raises(InputError, match="mask=nothing: Unknown mask"):
        expand([*quick, "mask=none,nothing"])
    with pytest.raises(InputError, match="would share"):
        expand([*quick, "seed=0,1", "run_dir=runs/${mask.name}"])
    with pytest.raises(InputError, match="limit is 10,000"):
        expand([*quick, "seed=range(200)", "warmup=range(200)"])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("trainer.devices=1", ["4", "5", "6", "7"]),
        ("trainer=ddp trainer.devices=2 sweep.jobs_per_gpu=2", ["4,5", "6,7"] * 2),
        ("trainer=ddp", ["4,5,6,7"]),
    ],
)
def test_jobs_spread_over_the_visible_gpus(quick, monkeypatch, arguments, expected):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")
    jobs = expand([*quick, "trainer.accelerator=auto", "seed=0,1", *arguments.split()])
    assert [
        slot["CUDA_VISIBLE_DEVICES"] for slot in launch._slots(jobs, jobs[0].folder.plan.config)
    ] == expected


def test_slurm_gets_one_array_with_a_task_for_each_gpu(quick, tmp_path, monkeypatch, capsys):
    for name in ("sbatch", "srun"):
        (tmp_path / name).write_text(f'#!/bin/sh\ncp "$1" {tmp_path}/script\necho Submitted batch job 77\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(sys, "argv", ["train.py"])
    slurm = "sweep.launcher=slurm", "sweep.slurm.slurm_partition=gpu", "trainer.accelerator=auto"
    launch.sweep([*quick, *slurm, "trainer=ddp", "trainer.devices=2", "seed=0,1,2", f"runs_dir={tmp_path}"])
    script = (tmp_path / "script").read_text()
    for line in ("--array=0-2", "--gpus-per-node=2", "--ntasks-per-node=2", "--partition=gpu"):
        assert f"#SBATCH {line}" in script
    assert "77_2" in capsys.readouterr().out
