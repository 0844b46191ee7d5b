"""Run folders as commit b3f7bcc wrote them, from a tiny random BERT and made-up gaze."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch

import gazetune
from datamodules.corpora.qa import read_questions
from datamodules.corpora.snapshots import load_snapshots
from datamodules.stored.settings import FORMAT_1_KEYS, later_defaults
from experiments.compose import compose
from experiments.reader import load_reader
from experiments.runs.plan import Plan
from experiments.training import train

COMMON = """model.name=./tiny data.train=train.json data.val=val.json batch_size=4 trainer.max_steps=6 lr=1e-2
trainer.precision=32-true trainer.accelerator=cpu snapshots.count=2 snapshots.size=2 logger=none""".split()
RUNS = {
    "seed=0": "sample-tiny-none-seed0-8775d4f7",
    "seed=1": "sample-tiny-none-seed1-ad072e6f",
    "mask=learned_trt gaze.path=gaze.csv": "sample-tiny-learned_trt-seed0-7170857e",
    "data=sample_choice mask=standard_ffd": "sample_choice-tiny-standard_ffd-seed0-4e8d81e9",
    "mask=learned_ffd": "sample-tiny-learned_ffd-seed0-b5b70442",
}


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("format-1-runs.tar.xz")) as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


def read(path):
    return json.loads(Path(path).read_text())


@pytest.mark.parametrize(("arguments", "name"), RUNS.items())
def test_a_finished_run_is_skipped(arguments, name):
    before = {path: path.stat().st_mtime_ns for path in Path("runs").rglob("*")}
    config = compose([*COMMON, *arguments.split()])
    assert (Plan.of(config).folder.name, train(config)) == (name, read(f"runs/{name}/metrics.json"))
    assert before == {path: path.stat().st_mtime_ns for path in Path("runs").rglob("*")}


@pytest.mark.parametrize("name", RUNS.values())
def test_a_model_answers_and_attends_as_it_did(name):
    run = Path("runs", name)
    gaze = compose(["gaze.path=gaze.csv"]).gaze if "trt" in name else None  # The file has moved since.
    model, expected = load_reader(run, gaze=gaze, precision="32-true"), read(run / "predictions.json")
    questions = [
        question for question in read_questions(Path("val.json")).questions if question.id in expected
    ]
    assert model.answer(questions) == expected
    snapshots = load_snapshots(run)
    attention = model.attention(snapshots.probe.questions)[1]
    np.testing.assert_allclose(snapshots.at(6).attention, attention, atol=1e-5)


def test_an_interrupted_run_ends_as_the_unbroken_one_did(weights, messages):
    train(compose([*COMMON, "mask=learned_ffd", "runs_dir=interrupted"]))
    assert "Resuming" in messages()
    resumed, unbroken = (Path(folder, RUNS["mask=learned_ffd"]) for folder in ("interrupted", "runs"))
    ours, theirs = weights(resumed), weights(unbroken)
    matrices = {name: value for name, value in theirs.items() if name in ours and value.ndim > 1}
    assert len(matrices) > 5
    torch.testing.assert_close({name: ours[name] for name in matrices}, matrices, atol=1e-3, rtol=0)
    assert load_snapshots(resumed).steps == [0, 6]


def test_old_and_new_runs_are_one_family_and_can_be_scored_again():
    for arguments in ("seed=2", "seed=1 mask=learned_ffd"):
        train(compose([*COMMON, *arguments.split()]))
    runs = gazetune.compare(runs="runs", logger="none").tables["runs"]
    families = runs.set_index(runs["run"].map(lambda folder: Path(folder).name))["family"]
    family = families[families == families[RUNS["seed=0"]]]
    assert sum("-none-" in name for name in family.index) == 3
    assert "sample-tiny-none-seed0-030fff1d" not in family.index  # It was trained in bf16.
    assert sum("-learned_ffd-" in name for name in family.index) == 2

    scored = gazetune.evaluate(runs=f"runs/{RUNS['seed=1']}", questions="val.json")
    assert scored["f1"].item() == pytest.approx(read(f"runs/{RUNS['seed=1']}/metrics.json")["f1"])


def test_a_later_key_counts_only_away_from_its_default():
    plain = Plan.of(compose(COMMON))
    assert not set(plain.settings) & set(later_defaults())
    assert not FORMAT_1_KEYS & set(later_defaults())
    assert Plan.of(compose([*COMMON, "data.train_limit=3"])).hash != plain.hash
    how = "trainer.devices=2", "trainer.log_every_n_steps=3", "logger=wandb", "data.test=val.json"
    assert Plan.of(compose([*COMMON, *how])).hash == plain.hash
