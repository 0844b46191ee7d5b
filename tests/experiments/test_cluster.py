"""SLURM: with its variables and signals alone, and in the slow tests with a real cluster of one node."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from configs.errors import InputError

JOB = {"SLURM_JOB_ID": "41", "SLURM_JOB_NAME": "gazetune", "SLURM_NTASKS": "1", "SLURM_PROCID": "0"}
JOB |= {"SLURM_NODEID": "0", "SLURM_LOCALID": "0"}
LONG = "trainer.max_steps=60", "snapshots.count=2", "mask=learned_trt"


def read(path):
    return json.loads(path.read_text())


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("number", [pytest.param(signal.SIGUSR1, marks=pytest.mark.slow), signal.SIGUSR2])
def test_at_the_time_limit_a_job_saves_and_requeues(quick, start, train, weights, tmp_path, number):
    scontrol = tmp_path / "scontrol"
    scontrol.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/asked\n')
    scontrol.chmod(0o755)
    variables = JOB | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    job = start("train.py", *quick, *LONG, "run_dir=run", env=variables)
    wait_for((tmp_path / "run/snapshots/step-000000.safetensors").exists)
    job.send_signal(number)
    output = job.communicate(timeout=300)[0]
    assert (job.returncode, (tmp_path / "asked").read_text()) == (128 + number, "requeue 41\n"), output
    assert [path.name for path in tmp_path.rglob("*.ckpt")] == ["checkpoint.ckpt"]
    resumed = train(*LONG, f"run_dir={tmp_path / 'run'}")
    torch.testing.assert_close(weights(resumed)["mask.hook.gain"], weights(train(*LONG))["mask.hook.gain"])


def test_a_checkpoint_of_lightnings_own_is_never_loaded(train, tmp_path, monkeypatch):
    expected = read(train("snapshots.count=0") / "metrics.json")
    monkeypatch.chdir(tmp_path)
    for name, value in JOB.items():
        monkeypatch.setenv(name, value)
    Path("hpc_ckpt_1.ckpt").write_text("of another run")
    assert read(train("snapshots.count=0", "run_dir=run") / "metrics.json") == expected


def test_tasks_that_do_not_match_the_devices_are_refused(train, monkeypatch):
    for name, value in (JOB | {"SLURM_NTASKS": "3", "SLURM_NTASKS_PER_NODE": "3"}).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match="ntasks-per-node"):
        train("trainer=ddp", "trainer.devices=2")


@pytest.fixture
def slurm(tmp_path_factory):
    """The variables that lead to a private cluster on the loopback address."""
    if os.geteuid() != 0 or not all(map(shutil.which, ["munged", "slurmctld", "slurmd"])):
        pytest.skip("needs root, and the packages munge, slurmctld and slurmd")
    home, host = tmp_path_factory.mktemp("slurm"), socket.gethostname().partition(".")[0]
    with socket.socket() as first, socket.socket() as second:
        first.bind(("127.0.0.1", 0)), second.bind(("127.0.0.1", 0))
        ports = first.getsockname()[1], second.getsockname()[1]
    (home / "key").write_bytes(os.urandom(128))
    (home / "key").chmod(0o600)
    (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # Which is then never used.
    (home / "spool").mkdir()
    (home / "slurm.conf").write_text(f"""
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={home}/munge,cred_expire=10
StateSaveLocation={home}
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/controller.pid
SlurmdPidFile={home}/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes={host} Default=YES
""")
    variables = {"SLURM_CONF": str(home / "slurm.conf")}
    munge = [f"--{name}={home}/{name}" for name in ("pid-file", "seed-file", "log-file")]
    munge = ["munged", "--foreground", "--force", f"--key-file={home}/key", f"--socket={home}/munge", *munge]
    daemons = [subprocess.Popen(munge)]
    try:
        wait_for((home / "munge").exists, 20)
        daemons += [
            subprocess.Popen([name, "-D"], env=os.environ | variables) for name in ("slurmctld", "slurmd")
        ]
        wait_for(lambda: "idle" in ask(variables, "sinfo"), 30)
        yield variables
    finally:
        ask(variables, "scancel", "--me")
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait(60)


def ask(variables, *command):
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True).stdout


@pytest.mark.slow
def test_a_submitted_job_on_two_devices_is_requeued_and_finishes(slurm, quick, command, tmp_path):
    grid = "-m", "sweep.launcher=slurm", "trainer=ddp", "trainer.devices=2"
    command("train.py", *quick, *LONG, "trainer.max_steps=200", *grid, env=slurm)
    wait_for(lambda: any(tmp_path.glob("runs/*/snapshots/step-000000.*")))
    job = ask(slurm, "squeue", "--noheader", "--format=%A").strip()
    ask(slurm, "scancel", "--signal=USR2", job)  # What the time limit sends.
    wait_for(lambda: any(tmp_path.glob("runs/*/metrics.json")))
    output = "".join(log.read_text() for log in tmp_path.glob("runs/slurm/*_0_log.err"))
    assert "goes back into the queue" in output
    assert "Resuming" in output
    assert read(next(tmp_path.glob("runs/*/run.json")))["processes"] == 2


@pytest.mark.slow
def test_one_task_uses_all_the_devices_that_it_asks_for(slurm, quick, tmp_path):
    script = Path(__file__).parents[2] / "train.py"
    run = [sys.executable, script, *quick, "trainer=ddp", "trainer.devices=2", "run_dir=run"]
    subprocess.run(
        ["srun", "--ntasks=1", *run], cwd=tmp_path, env=os.environ | slurm, check=True, timeout=600
    )
    assert read(tmp_path / "run/run.json")["processes"] == 2
