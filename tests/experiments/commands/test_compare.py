import json
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from analysis.comparison.report import FILES
from configs.errors import InputError
from configs.schema.compare import CompareConfig
from datamodules.corpora.qa import read_questions
from experiments.commands.compare import run
from experiments.terminal import options

QUESTIONS = 400
EASE = np.random.default_rng(0).normal(size=QUESTIONS)
SPAN_METRICS = ("exact_match", "f1", "recall", "comprehensiveness")


def write_runs(root, name, seeds=range(5), gain=0.0, others=None, metrics=SPAN_METRICS, **mask):
    """Made-up run folders, whose answers are right more often with a larger `gain`."""
    if name != "none":
        mask = {"control": "none", "scale": 1.0, "layers": None} | mask
    settings = {"data.name": "quiz", "data.task": "span", "model.name": "tiny", "lr": 2e-5} | (others or {})
    settings |= {f"mask.{key}": value for key, value in (mask | {"name": name}).items()}
    folders = []
    for seed in seeds:
        number = len(list(root.glob("run*")))
        rng = np.random.default_rng(number)
        right = 100.0 * (EASE + gain + rng.normal(0, 0.1, QUESTIONS) > 0)
        scores = pd.DataFrame({metric: np.maximum(right, 10 * i) for i, metric in enumerate(metrics)})
        folder = root / f"run{number:03}"
        folder.mkdir(parents=True)
        (folder / "run.json").write_text(json.dumps({"format": 1, "settings": settings | {"seed": seed}}))
        (folder / "metrics.json").write_text(scores.mean().to_json())
        scores = scores.assign(question=[f"q{i}" for i in scores.index], passage=scores.index // 4)
        scores.sample(frac=1, random_state=rng).to_parquet(folder / "scores.parquet", index=False)
        folders.append(folder)
    return folders


@pytest.fixture
def compare(tmp_path, capsys):
    def call(*arguments):
        run(options.parse(CompareConfig, [f"runs={tmp_path}", "logger=none", *arguments]))
        return capsys.readouterr().out

    return call


def table(root, name):
    return pd.read_csv(root / "comparison" / f"{name}.csv")


def test_a_planted_gain_is_credited_to_gaze_and_the_tables_match_the_runs(tmp_path, compare):
    plain = write_runs(tmp_path, "none")
    write_runs(tmp_path, "augmented_trt", gain=0.4)
    write_runs(tmp_path, "augmented_trt", control="shuffled")
    write_runs(tmp_path, "weakened_trt", gain=-0.4)
    assert "Gaze helped: augmented_trt raises exact_match and beats its shuffled control." in compare()
    assert table(tmp_path, "differences")[["mask", "against", "outcome"]].values.tolist() == [
        ["augmented_trt", "none", "better"],
        ["augmented_trt", "augmented_trt, shuffled control", "better"],
        ["weakened_trt", "none", "worse"],
    ]
    scores = table(tmp_path, "scores").set_index(["mask", "metric"])
    for metric in SPAN_METRICS:
        stored = [json.loads((folder / "metrics.json").read_text())[metric] for folder in plain]
        expected = np.mean(stored), np.std(stored, ddof=1), max(stored)
        assert scores.loc["none", metric][["mean", "sd", "best"]].tolist() == pytest.approx(
            expected, abs=1e-3
        )
        for name in ("comparison.md", "comparison.html"):
            text = (tmp_path / "comparison" / name).read_text(encoding="utf-8")
            assert "{:.2f} ± {:.2f} ({:.2f})".format(*expected) in text
    assert "data:image/png;base64" in text
    assert (tmp_path / "comparison" / "forest.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("gain", "control_gain", "verdict"),
    [
        (0.0, 0.0, "No evidence that gaze helped"),
        (-0.4, None, "Worse than no mask: standard_trt."),
        (0.4, 0.4, "is not shown to beat its length control"),
        (0.4, None, "run it with mask.control=shuffled"),
    ],
)
def test_gaze_gets_no_credit_that_it_has_not_earned(tmp_path, compare, gain, control_gain, verdict):
    write_runs(tmp_path, "none")
    write_runs(tmp_path, "standard_trt", gain=gain)
    if control_gain is not None:
        write_runs(tmp_path, "standard_trt", gain=control_gain, control="length")
    said = compare()
    assert verdict in said
    assert "Gaze helped" not in said


def test_an_open_difference_says_how_many_seeds_would_tell(tmp_path, compare):
    write_runs(tmp_path, "none", seeds=[0, 1])
    write_runs(tmp_path, "standard_trt", seeds=[2, 3], gain=0.08)
    said = compare()
    (row,) = table(tmp_path, "differences").itertuples()
    assert not row.paired
    assert f"about {row.seeds_needed} seeds each would tell" in said


def test_other_settings_are_never_pooled(tmp_path, compare):
    write_runs(tmp_path, "none")
    write_runs(tmp_path, "standard_trt", gain=0.4, others={"lr": 1e-4})
    said = compare()
    assert set(table(tmp_path, "scores")["family"]) == {"tiny on quiz (lr=2e-05)", "tiny on quiz (lr=0.0001)"}
    assert "No baseline" in said
    assert table(tmp_path, "differences").empty


def test_a_checksum_is_in_the_title_only_where_the_name_does_not_tell_families_apart(tmp_path, compare):
    for name, content in [("tiny", "a"), ("tiny", "b"), ("large", "c")]:
        write_runs(tmp_path, "none", [0], others={"model.name": name, "model.content": content * 16})
    compare()
    titles = ["large on quiz", *(f"tiny on quiz (model.content={letter * 10})" for letter in "ab")]
    assert table(tmp_path, "runs")["family"].tolist() == titles


def test_a_title_leaves_out_the_settings_that_most_families_share(tmp_path, compare):
    for name, lr in [("a", 0.1), ("b", 0.1), ("c", 0.5)]:
        write_runs(tmp_path, "none", [0], others={"model.name": name, "lr": lr})
    compare()
    assert table(tmp_path, "runs")["family"].tolist() == ["a on quiz", "b on quiz", "c on quiz (lr=0.5)"]


def test_a_scale_sweep_is_in_order_and_each_mask_meets_its_own_control(tmp_path, compare):
    for seed, scales in enumerate([(10.0, 0.1, 2.0), (10, 0.1, 2)]):
        for scale in scales:
            write_runs(tmp_path, "standard_trt", [seed], scale=scale)
    write_runs(tmp_path, "standard_trt", [0, 1], scale=2.0, control="shuffled")
    compare()
    two, control = "standard_trt (scale=2)", "standard_trt (scale=2), shuffled control"
    labels = ["standard_trt (scale=0.1)", two, control, "standard_trt (scale=10)"]
    assert table(tmp_path, "scores")["mask"].unique().tolist() == labels
    assert table(tmp_path, "differences")[["mask", "against"]].values.tolist() == [[two, control]]


def test_copies_unfinished_runs_and_gaze_predictors_are_counted_and_left_out(tmp_path, compare):
    first, *_, last = write_runs(tmp_path, "none", range(3))
    (last / "metrics.json").unlink()
    shutil.copytree(first, tmp_path / "saved" / "copy")
    (tmp_path / "saved" / "loop").symlink_to(tmp_path)
    write_runs(tmp_path, "none", [1], gain=3)
    (write_runs(tmp_path, "none", [0], others={"data.task": "gaze"})[0] / "scores.parquet").unlink()
    said = compare(f"runs=[{tmp_path},{tmp_path / 'saved'}]")
    assert table(tmp_path, "runs")["run"].tolist() == ["run000", "run001"]
    for note in ("unfinished: 1", "no questions: 1", "copies of another run: 1", "scores differ: 1"):
        assert note in said


def test_one_seed_gives_tables_but_no_verdict_and_no_stale_plot(tmp_path, compare):
    write_runs(tmp_path, "none", [0, 1], metrics=["accuracy"])
    _, second = write_runs(tmp_path, "standard_trt", [0, 1], gain=1, metrics=["accuracy"])
    compare()
    assert table(tmp_path, "differences")["metric"].tolist() == ["accuracy"]
    shutil.rmtree(second)
    assert "No verdict: it takes at least two seeds" in compare()
    assert table(tmp_path, "scores")["seeds"].tolist() == [2, 1]
    assert not list(tmp_path.glob("comparison/forest.*"))


def test_names_stay_text(tmp_path, compare):
    write_runs(tmp_path, "none", [0, 1])
    write_runs(tmp_path, r"=<b>a_b|$\x$&", [0, 1])
    compare()
    written = {path.name: path.read_bytes() for path in tmp_path.glob("comparison/*")}
    assert b"=&lt;b&gt;a_b|" in written["comparison.html"]
    assert b"=<b>" not in written["comparison.html"]
    assert rb"| =\<b\>a_b\|\$\\x\$\& |" in written["comparison.md"]
    assert rb"a\_b\textbar{}\$\textbackslash{}x\$\& &" in written["comparison.tex"]
    assert not table(tmp_path, "scores")["mask"].str.startswith("=").any()


def rewrite_scores(change):
    return lambda path: change(pd.read_parquet(path)).to_parquet(path)


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("run.json", lambda path: path.write_text("{"), "Could not read .*run.json"),
        ("run.json", lambda path: path.write_text('{"format": 2}'), "Upgrade gazetune"),
        ("run.json", lambda path: path.write_text("{}"), "lacks the format, seed or mask"),
        ("metrics.json", lambda path: path.write_text("[]"), "does not hold a JSON object"),
        ("scores.parquet", lambda path: path.write_text("PAR1"), "missing or damaged"),
        ("scores.parquet", lambda path: path.unlink(), "missing or damaged"),
        ("scores.parquet", rewrite_scores(lambda rows: rows[1:]), "different questions"),
        ("scores.parquet", rewrite_scores(lambda rows: rows.drop(columns="f1")), "different metrics"),
        ("scores.parquet", rewrite_scores(lambda rows: rows.assign(f1=np.nan)), "q0 lacks a score"),
        ("scores.parquet", rewrite_scores(lambda rows: rows.assign(question="q")), "q occurs twice"),
    ],
)
def test_a_damaged_run_is_named(tmp_path, compare, file, damage, message):
    damage(write_runs(tmp_path, "none", [0, 1])[1] / file)
    with pytest.raises(InputError, match=message) as error:
        compare()
    assert "run001" in str(error.value)
    assert not (tmp_path / "comparison").exists()


def test_bad_options_are_named(tmp_path, compare):
    with pytest.raises(InputError, match="No finished"):
        compare()
    with pytest.raises(InputError, match="is not a folder"):
        compare(f"runs={tmp_path / 'absent'}")
    (folder,) = write_runs(tmp_path, "none", [0])
    with pytest.raises(InputError, match="Cannot write"):
        compare(f"out={folder / 'run.json'}")
    with pytest.raises(InputError, match="Choose metric= from: exact_match, f1"):
        compare("metric=accuracy")


def test_only_an_earlier_comparison_is_ever_replaced(tmp_path, compare):
    write_runs(tmp_path, "none", [0, 1])
    write_runs(tmp_path, "standard_trt", [0, 1])
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(InputError, match=r"scores.csv exists"):
        compare(f"out={tmp_path}")
    assert (tmp_path / "scores.csv").read_text() == "mine"
    compare()
    assert {path.name for path in tmp_path.glob("comparison/*")} == set(FILES)


def test_unequal_seeds_give_the_difference_of_the_means(tmp_path, compare):
    plain, masked = write_runs(tmp_path, "none"), write_runs(tmp_path, "standard_trt", [3, 4, 7], 0.4)
    compare()
    (row,) = table(tmp_path, "differences").itertuples()
    before, after = (
        np.mean([pd.read_parquet(folder / "scores.parquet")["exact_match"] for folder in arm])
        for arm in (plain, masked)
    )
    assert (row.paired, row.difference) == (False, pytest.approx(after - before))


def test_the_chosen_metric_and_the_plot_go_to_wandb(tmp_path, compare, monkeypatch):
    calls = []
    tracking = SimpleNamespace(log_comparison=lambda *arguments: calls.append(arguments))
    monkeypatch.setitem(sys.modules, "experiments.runs.tracking", tracking)
    write_runs(tmp_path, "none", [0, 1])
    write_runs(tmp_path, "standard_trt", [0, 1])
    compare("logger=wandb", "project=mine", "metric=f1")
    ((tables, figures, folder, project),) = calls
    assert tables["differences"]["metric"].tolist() == ["f1"]
    assert (figures["forest"].parent, project) == (folder, "mine")


def test_onestops_reading_levels_of_a_paragraph_are_one_passage(tmp_path, compare, real_data):
    questions = read_questions(real_data / "onestop/onestop_qa.json").questions[:QUESTIONS]
    for folder in write_runs(tmp_path, "none") + write_runs(tmp_path, "augmented_trt"):
        ids = {"question": [q.id for q in questions], "passage": [q.passage.id for q in questions]}
        pd.read_parquet(folder / "scores.parquet").assign(**ids).to_parquet(folder / "scores.parquet")
    assert "Passages: 45." in compare()  # Nine questions to a paragraph.


def test_a_seed_that_is_no_number_is_named(tmp_path, compare):
    record = write_runs(tmp_path, "none")[0] / "run.json"
    record.write_text(record.read_text().replace('"seed": 0', '"seed": "a"'))
    with pytest.raises(InputError, match="has the seed 'a'"):
        compare()
