import os
import re
import sys
from types import SimpleNamespace

import psutil
import pytest
import torch

from configs.errors import InputError
from experiments.compose import compose
from experiments.sweeps import launch
from experiments.sweeps.grid import expand
from experiments.sweeps.slots import slots_for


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


@pytest.fixture
def machine(quick, monkeypatch):
    """The slots for a sweep of 40 jobs that each need 10 GB, on 32 cores."""
    monkeypatch.setattr(torch, "get_num_threads", lambda: 32)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda index: SimpleNamespace(total_memory=40e9))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")

    def slots(arguments, gpus, memory=500e9):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=memory))
        config = compose([*quick, "trainer.accelerator=auto", *arguments.split()])
        return slots_for([config] * 40, [SimpleNamespace(bytes=lambda on_gpu: 10e9)])

    return slots


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", ["4", "5", "6", "7"] * 3),
        ("sweep.jobs_per_gpu=1", ["4", "5", "6", "7"]),
        ("trainer=ddp trainer.devices=2 sweep.jobs_per_gpu=2", ["4,5", "6,7"] * 2),
        ("trainer=ddp", ["4,5,6,7"]),
    ],
)
def test_jobs_spread_over_the_visible_gpus(machine, arguments, expected):
    assert [slot.environment["CUDA_VISIBLE_DEVICES"] for slot in machine(arguments, gpus=4)] == expected


@pytest.mark.parametrize(("memory", "threads"), [(500e9, [1] * 32), (50e9, [8] * 4), (5e9, [32])])
def test_without_a_gpu_jobs_share_the_cores_as_far_as_memory_allows(machine, memory, threads):
    assert [slot.threads for slot in machine("", gpus=0, memory=memory)] == threads


@pytest.mark.slow
def test_a_job_ends_as_it_would_alone_even_after_running_out_of_memory(
    quick, start, command, weights, tmp_path
):
    """The first job is killed as a system without memory kills it."""
    recipe = *quick, "mask=learned_trt", "snapshots.count=0"
    sweep = start("train.py", "-m", *recipe, "seed=0,1,2", "sweep.jobs_per_gpu=2")
    assert any("Job 2 of 3" in line for line in sweep.stdout)
    min(psutil.Process(sweep.pid).children(), key=lambda job: job.pid).kill()
    output = sweep.communicate(timeout=900)[0]
    assert (sweep.returncode, "seed=0 seems to have run out of memory" in output) == (0, True), output
    command("train.py", *recipe, "seed=1", "run_dir=alone")
    (beside,) = tmp_path.glob("runs/*seed1-????????")
    torch.testing.assert_close(weights(beside), weights(tmp_path / "alone"), atol=0, rtol=0)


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
