import json
import shutil
import sys
import tarfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from configs.errors import InputError
from configs.schema.compare import CompareConfig
from datamodules.corpora.qa.sources import SAMPLE
from experiments.commands.compare import run
from experiments.terminal import options
from tests.analysis.comparison.made_up import FORMAT_1_RUNS, made_up, store


@pytest.fixture
def compare(tmp_path, capsys):
    def call(*arguments):
        run(options.parse(CompareConfig, [f"runs={tmp_path}", "logger=none", *arguments]))
        return capsys.readouterr().out

    return call


def table(root, name):
    return pd.read_csv(root / "comparison" / f"{name}.csv")


def written(root):
    return {path.name: path.read_bytes() for path in root.glob("comparison/[!.]*")}


def test_a_planted_gain_is_credited_to_gaze_and_the_tables_match_the_runs(tmp_path, compare):
    plain = store(tmp_path, made_up("none"))
    store(tmp_path, made_up("augmented_trt", gain=0.4) + made_up("weakened_trt", gain=-0.4))
    store(tmp_path, made_up("augmented_trt", control="shuffled") + made_up("weakened_trt", control="length"))
    assert "Gaze helped: augmented_trt raises exact match and beats its shuffled control." in compare()
    assert table(tmp_path, "differences")[["mask", "against", "outcome"]].values.tolist() == [
        ["augmented_trt", "none", "better"],
        ["augmented_trt", "augmented_trt, shuffled control", "better"],
        ["weakened_trt", "none", "worse"],
        ["weakened_trt", "weakened_trt, length control", "untested"],
    ]
    scores, files = table(tmp_path, "scores").set_index(["mask", "metric"]), written(tmp_path)
    for metric in "exact_match", "f1":
        stored = [json.loads((folder / "metrics.json").read_text())[metric] for folder in plain]
        expected = np.mean(stored), np.std(stored, ddof=1), max(stored)
        assert scores.loc["none", metric][["mean", "sd", "best"]].tolist() == pytest.approx(expected)
        for name in ("comparison.md", "comparison.html"):
            assert "{:.2f} ± {:.2f} ({:.2f})".format(*expected) in files[name].decode()
    assert files["forest.pdf"].startswith(b"%PDF")
    assert len(table(tmp_path, "questions")) == 15 * 400


def test_runs_of_the_last_release_compare_and_bf16_stays_apart_from_fp32(tmp_path, compare):
    with tarfile.open(FORMAT_1_RUNS) as archive:
        archive.extractall(tmp_path)
    assert "These runs do not record which they are" in compare()
    runs = table(tmp_path, "runs")
    families = runs[runs["mask"] == "none"].groupby("family")["seed"].agg(list)
    assert families.tolist() == [[0, 1], [0]]
    assert families.index.str.extract(r"precision=([\w-]+)", expand=False).tolist() == [
        "32-true",
        "bf16-mixed",
    ]
    for name, rows in table(tmp_path, "questions").fillna({"prediction": ""}).groupby("run"):
        stored = json.loads((tmp_path / "runs" / name / "predictions.json").read_text())
        assert rows.set_index("question")["prediction"].str.lstrip("'").to_dict() == stored
    with pytest.raises(InputError, match=r"Not every run of .* has log_likelihood.*evaluate"):
        compare("metric=log_likelihood")


def test_old_and_new_runs_share_a_family_on_the_scores_that_all_have(tmp_path, compare):
    for folder in store(tmp_path, made_up("none", seen=40)):
        scores = pd.read_parquet(folder / "scores.parquet")
        scores[["question", "passage", "exact_match", "f1"]].to_parquet(folder / "scores.parquet")
    store(tmp_path, made_up("standard_trt", [0], seen=40) + made_up("none", [0], others={"lr": 1}))
    assert "Set aside: 40 questions" in compare()
    assert "Left out: Not every run of tiny on quiz (lr=2e-05)" in compare("metric=log_likelihood")
    assert table(tmp_path, "runs")["family"].tolist() == ["tiny on quiz (lr=1)"]


def test_the_scores_of_data_test_and_of_evaluate_on_one_file_are_pooled(tmp_path, train, compare):
    from configs.schema.evaluate import EvaluateConfig
    from experiments.commands import evaluate

    test = SAMPLE / "validation.json"
    shared = "snapshots=none", "data.folds=2", "trainer.max_steps=1"
    for fold in 0, 1:
        train(*shared, f"data.fold={fold}", "mask=none", f"data.test={test}")
        train(*shared, f"data.fold={fold}", "mask=standard_trt")
    evaluate.run(EvaluateConfig(runs=[str(tmp_path)], questions=str(test)))
    said = compare()
    assert "joined from all 2 folds" in said
    assert "Left out" not in said
    runs = table(tmp_path, "runs")
    assert runs.groupby("family")["mask"].agg(list).tolist() == 2 * [2 * ["none"] + 2 * ["standard_trt"]]


def test_copies_unfinished_runs_and_gaze_predictors_are_counted_and_left_out(tmp_path, compare):
    first, second, last = store(tmp_path, made_up("none"))
    (last / "metrics.json").unlink()
    shutil.copytree(first, tmp_path / "saved" / "copy")
    (tmp_path / "saved" / "loop").symlink_to(tmp_path)
    store(tmp_path / "saved", made_up("none", [1], gain=3))
    (store(tmp_path, made_up("none", [0], others={"data.task": "gaze"}))[0] / "scores.parquet").unlink()
    said = compare(f"runs=[{tmp_path},{tmp_path / 'saved'}]")
    assert table(tmp_path, "runs")["run"].tolist() == [first.name, second.name]
    for note in ("unfinished: 1", "no questions: 1", "copies of another run: 1", "scores differ: 1"):
        assert note in said


def test_one_seed_gives_tables_but_no_verdict_and_no_stale_plot(tmp_path, compare):
    *_, last = store(tmp_path, made_up("none", [0, 1]) + made_up("standard_trt", [0, 1], gain=1))
    compare()
    shutil.rmtree(last)
    assert "No verdict: it takes at least two seeds" in compare()
    assert table(tmp_path, "scores").groupby("mask")["seeds"].first().tolist() == [2, 1]
    assert not list(tmp_path.glob("comparison/forest.*"))


def test_names_stay_text(tmp_path, compare):
    store(tmp_path, made_up("none", [0, 1]) + made_up(r"=<b>a_b|$\x$&", [0, 1]))
    compare()
    files = written(tmp_path)
    assert b"=&lt;b&gt;a_b|" in files["comparison.html"]
    assert b"=<b>" not in files["comparison.html"]
    assert rb"| =\<b\>a_b\|\$\\x\$\& |" in files["comparison.md"]
    assert rb"a\_b\textbar{}\$\textbackslash{}x\$\& &" in files["comparison.tex"]
    assert not table(tmp_path, "scores")["mask"].str.startswith("=").any()


def rewrite_scores(change):
    return lambda path: change(pd.read_parquet(path)).to_parquet(path)


def replace_text(old, new):
    return lambda path: path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("run.json", lambda path: path.write_text("{"), "Could not read .*run.json"),
        ("run.json", lambda path: path.write_text('{"format": 99}'), "Upgrade gazetune"),
        ("run.json", lambda path: path.write_text("{}"), "lacks the format, seed or mask"),
        ("run.json", replace_text('"seed": 1', '"seed": "a"'), "has the seed 'a'"),
        ("metrics.json", lambda path: path.write_text("[]"), "does not hold a JSON object"),
        ("scores.parquet", lambda path: path.write_text("PAR1"), "missing or damaged"),
        ("scores.parquet", lambda path: path.unlink(), "missing or damaged"),
        ("scores.parquet", rewrite_scores(lambda rows: rows[1:]), "different questions"),
        ("scores.parquet", rewrite_scores(lambda rows: rows.drop(columns="f1")), "different metrics"),
        ("scores.parquet", rewrite_scores(lambda rows: rows.assign(f1=np.nan)), "q000 lacks a score"),
        ("scores.parquet", rewrite_scores(lambda rows: rows.assign(question="q")), "q occurs twice"),
    ],
)
def test_a_damaged_run_is_named(tmp_path, compare, file, damage, message):
    _, folder = store(tmp_path, made_up("none", [0, 1]))
    damage(folder / file)
    with pytest.raises(InputError, match=message) as error:
        compare()
    assert folder.name in str(error.value)
    assert not (tmp_path / "comparison").exists()


def test_bad_options_are_named(tmp_path, compare):
    with pytest.raises(InputError, match="No finished"):
        compare()
    with pytest.raises(InputError, match="is not a folder"):
        compare(f"runs={tmp_path / 'absent'}")
    (folder,) = store(tmp_path, made_up("none", [0]))
    with pytest.raises(InputError, match="Cannot write"):
        compare(f"out={folder / 'run.json'}")
    with pytest.raises(InputError, match="Choose metric= from: exact_match, f1, log_likelihood"):
        compare("metric=accuracy")


def test_only_an_earlier_comparison_is_replaced_and_only_whole(tmp_path, compare, monkeypatch):
    store(tmp_path, made_up("none", [0]))
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(InputError, match=r"scores.csv exists"):
        compare(f"out={tmp_path}")
    assert (tmp_path / "scores.csv").read_text() == "mine"

    def fill_the_disk(*_, **__):
        raise OSError(28, "No space left on device")

    compare()
    before = written(tmp_path)
    store(tmp_path, made_up("standard_trt", [0]))
    monkeypatch.setattr("analysis.comparison.reporting.report.write_page", fill_the_disk)
    with pytest.raises(InputError, match="No space left"):
        compare()
    assert written(tmp_path) == before


def test_the_tables_and_the_plot_go_to_wandb_but_no_question_does(tmp_path, compare, monkeypatch):
    calls = []
    tracking = SimpleNamespace(log_comparison=lambda *arguments: calls.append(arguments))
    monkeypatch.setitem(sys.modules, "experiments.runs.tracking", tracking)
    store(tmp_path, made_up("none", [0, 1]) + made_up("standard_trt", [0, 1]))
    compare("logger=wandb", "project=mine", "metric=f1")
    ((tables, figures, folder, project),) = calls
    assert set(tables) == {"scores", "differences", "runs"}
    assert tables["differences"]["metric"].tolist() == ["f1"]
    assert figures["forest"].exists()
    assert (figures["forest"].parent, project) == (folder, "mine")
