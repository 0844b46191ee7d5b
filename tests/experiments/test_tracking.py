import json
import os
import socket
import subprocess
import sys

import pandas as pd
import pytest
import wandb

from experiments.runs import tracking

STEP = "trainer/global_step"


def test_each_job_is_one_run_with_flat_config_and_steady_names(train, wandb_runs):
    runs = [
        train("logger=wandb", "mask=augmented_ffd", f"seed={seed}", "logger.tags=[mine]") for seed in (0, 1)
    ]
    (first,), (second,) = map(wandb_runs, runs)
    assert first.record.run_id != second.record.run_id
    assert first.record.run_group == second.record.run_group
    assert list(first.record.tags) == ["sample", "tiny-bert", "augmented_ffd", "mine"]
    assert (second.config["seed"], second.config["mask.name"], second.config["lr"]) == (
        1,
        "augmented_ffd",
        1e-3,
    )

    def steps(name):
        return [row[STEP] for row in first.history if name in row]

    assert steps("probe/f1") == steps("probe/entropy") == steps("bias/span") == [0, 1, 6]
    assert steps("train/loss") == steps("lr") == steps("throughput/tokens_per_second") == [1, 6]
    (final,) = (row for row in first.history if "val/f1" in row)
    assert final["val/f1"] == json.loads((runs[0] / "metrics.json").read_text())["f1"]
    assert first.history[-1]["predictions.nrows"] == 13

    tracking.log_report(
        runs[0], {}, {"regression": pd.DataFrame({"r": [0.5], "n": pd.array([None], "Int64")})}
    )
    assert {run.record.run_id for run in wandb_runs(runs[0])} == {first.record.run_id}


def test_a_comparison_with_gaps_is_logged(tmp_path, wandb_runs):
    table = pd.DataFrame({"seeds_needed": pd.array([None, 7], "Int64")})
    tracking.log_comparison({"differences": table, "empty": table[:0]}, {}, tmp_path, "project")
    (run,) = wandb_runs(tmp_path)
    assert (run.record.project, run.history[0]["differences.nrows"]) == ("project", 2)


@pytest.mark.parametrize("name", tracking.PRIVATE_SETTINGS)
def test_wandb_still_has_its_private_settings(name):
    assert name in wandb.Settings.model_fields


@pytest.fixture
def nobody(tmp_path, monkeypatch):
    """An empty home folder, and no W&B setting."""
    for name in [name for name in os.environ if name.startswith(("WANDB_", "XDG_", "NETRC"))]:
        monkeypatch.delenv(name)
    (home := tmp_path / "home").mkdir()
    with socket.socket() as closed:  # Whatever is tried, it stays on this machine.
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        yield {"HOME": str(home), "WANDB_BASE_URL": address, "WANDB_ERROR_REPORTING": "false"}


def test_without_a_login_it_goes_offline_and_names_no_participant(
    quick, command, nobody, tmp_path, wandb_runs
):
    rows = "".join(
        f"reader_4711,reader_4711_trial1,{index},{word},200\n" for index, word in enumerate(["One", "two"])
    )
    (tmp_path / "reader_4711.csv").write_text("reader,passage,word_index,word,trt\n" + rows)
    (tmp_path / "q.json").write_text(
        '[{"id": "reader_4711_trial1", "context": "One two", "question": "What?", "answers": ["two"]}]'
    )
    files = (
        "data=squad",
        "data.train=q.json",
        "data.val=q.json",
        "gaze.path=reader_4711.csv",
        "mask=standard_trt",
    )
    output = command("train.py", *quick, *files, "logger=wandb", env=nobody)
    assert "not logged in" in output
    sync = output[output.index("wandb sync") :].splitlines()[0]
    dry_run = f"{sys.executable} -m {sync} --dry-run"
    assert "offline-run" in subprocess.check_output(
        dry_run, shell=True, cwd=tmp_path, env=os.environ | nobody, text=True, stderr=subprocess.STDOUT
    )
    (run,) = wandb_runs(tmp_path)
    assert run.config["gaze.name"] == "measured"
    sent = [run.raw, *(path.read_bytes() for path in tmp_path.glob("runs/*/wandb/offline*/files/**/*.*"))]
    assert any(b"What?" in data for data in sent)
    assert not any(b"reader_4711" in data for data in sent)


@pytest.mark.slow
def test_an_unreachable_server_does_not_hang_and_no_key_is_stored(
    quick, command, nobody, tmp_path, wandb_runs
):
    key = "0123456789" * 4
    assert "could not connect" in command(
        "train.py", *quick, "logger=wandb", env=nobody | {"WANDB_API_KEY": key}
    )
    assert any("val/f1" in row for row in wandb_runs(tmp_path)[-1].history)
    assert not any(
        key.encode() in path.read_bytes() for path in (tmp_path / "runs").rglob("*") if path.is_file()
    )
