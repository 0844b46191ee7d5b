import json
import shutil

import numpy as np
import pandas as pd
import pytest

from configs.errors import InputError
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Answer, Question
from datamodules.corpora.snapshots import Probe, Snapshot, load_snapshots, save_probe, save_snapshot
from datamodules.stored.runs import find_runs

STEP = "snapshots/step-000004.safetensors"
FILES = [
    "run.json",
    "metrics.json",
    "scores.parquet",
    "snapshots/probe.json",
    "snapshots/words.parquet",
    STEP,
]


@pytest.fixture
def run(tmp_path):
    (tmp_path / "run.json").write_text(
        json.dumps({"format": 1, "settings": {"seed": 0, "mask.name": "none"}})
    )
    (tmp_path / "metrics.json").write_text('{"f1": 50.0}')
    pd.DataFrame({"question": ["q"], "passage": "p", "f1": 50.0}).to_parquet(tmp_path / "scores.parquet")
    question = Question("q", Passage("p", "Bo ran."), "Who?", (Answer("Bo", 0, 2),))
    words = {"passage": "q", "word_index": [0, 1], "word": ["Bo", "ran."], "tokens": 1, "missing": False}
    save_probe(tmp_path / "snapshots", Probe([question], pd.DataFrame(words)))
    save_snapshot(tmp_path / "snapshots", Snapshot(4, np.ones((2, 1, 3), np.float32), {"f1": 50.0}))
    return tmp_path


def read(run):
    (found,) = find_runs([run]).finished
    return found.scores.shape, [snapshot.attention.shape for snapshot in load_snapshots(run)]


@pytest.mark.parametrize("name", FILES)
def test_damage_is_survived_or_named(run, damaged, name):
    for content in (*damaged((run / name).read_bytes()), b"{}", b"[" * 100_000):
        (run / name).write_bytes(content)
        try:
            assert read(run) == ((1, 2), [(2, 1, 3)])
        except InputError as error:
            assert name.rpartition("/")[2] in str(error)


@pytest.mark.parametrize("name", ["probe.json", "words.parquet"])
def test_a_file_left_out_of_a_copy_is_named(run, name):
    (run / "snapshots" / name).unlink()
    with pytest.raises(InputError, match=name):
        read(run)


def test_a_snapshot_of_another_probe_set_is_refused(run):
    save_snapshot(run / "snapshots", Snapshot(8, np.ones((5, 1, 3), np.float32), {}))
    with pytest.raises(InputError, match=r"step-000008.* not taken on the 2 words"):
        read(run)


def test_a_stray_copy_is_no_step(run):
    shutil.copy(run / STEP, run / STEP.replace("4", "4 (copy)"))
    assert load_snapshots(run).steps == [4]


def test_metrics_saved_by_notepad_are_read(run):
    (run / "metrics.json").write_text('{"f1": 50.0}\r\n', "utf-8-sig")
    assert find_runs([run]).finished[0].metrics == {"f1": 50}
