import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

from configs.errors import InputError
from configs.schema.regress import RegressConfig
from datamodules.corpora.snapshots import load_snapshots
from experiments import word_signals
from experiments.commands.regress import run
from experiments.runs import tracking
from experiments.terminal import options
from tests.manual.pages import blocks

QUICK = ["permutations=19", "resamples=100", "folds=3"]


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """Rendering takes most of the time, and the report's own tests cover it."""
    blank = Image.new("1", (1, 1))
    monkeypatch.setattr(Figure, "savefig", lambda _, path, **options: blank.save(path, "png", dpi=(200, 200)))


def regress(*arguments):
    return run(options.parse(RegressConfig, [*QUICK, *arguments]))


def figures(out):
    return {path.stem.removeprefix("figure_") for path in (out / "figures").glob("*.pdf")}


def write_corpus(path, folder):
    """Made-up gaze on a run's probe set, which copies one head of its last snapshot."""
    snapshots = load_snapshots(folder)
    head = pd.Series(snapshots.at(snapshots.steps[-1]).attention[:, 1, 2])
    trt = 200 * head / head.groupby(snapshots.words["passage"]).transform("mean")
    snapshots.words[["passage", "word_index", "word"]].assign(trt=trt).to_csv(path, index=False)
    return path


def test_a_run_alone_gives_the_figures_that_need_no_gaze(train, monkeypatch):
    sent = []
    monkeypatch.setattr(tracking, "log_report", lambda *arguments: sent.append(arguments))
    folder = train("data.limit=40", "mask=standard_trt")
    regress(f"run={folder}", "heat_layers=[1]")
    out = folder / "regression"
    assert figures(out) == {"4", "5", "s2", "heat_maps"} and not (out / "regression.csv").exists()
    assert "Figure 6, Figure S1:</b> there is no human gaze" in (out / "report.html").read_text()
    steps = pd.read_csv(out / "figures" / "figure_5.csv").groupby("step")["score"].first()
    assert steps.to_dict() == pytest.approx({s.step: s.scores["exact_match"] for s in load_snapshots(folder)})
    maps = pd.read_csv(out / "figures" / "figure_heat_maps.csv").query("head == 1")
    maps = maps.pivot(index=["attention", "query"], columns="key", values="weight")
    bias = np.log(maps.loc["masked"] / maps.loc["unmasked"]).to_numpy()
    assert np.ptp(bias, axis=1) == pytest.approx(1, abs=0.05)  # The standard mask spans one logit.
    ((to, pngs, tables),) = sent
    assert to == folder and pngs["figure_4"].exists() and "layers" in tables
    assert "figure_heat_maps" not in pngs, "they show the gaze of the mask"


def test_nothing_of_a_corpus_goes_to_wandb_unless_asked(train, tmp_path, wandb_runs):
    folder = train("data.limit=40", "logger=wandb")
    arguments = (
        f"corpus={write_corpus(tmp_path / 'gaze.csv', folder)}",
        f"run={folder}",
        "random_weights=false",
    )
    before = set(folder.glob("wandb/**/*"))
    regress(*arguments)
    assert set(folder.glob("wandb/**/*")) == before and len(wandb_runs(folder)) == 1
    regress(*arguments, "upload=true")
    sent = {key.partition(".")[0] for row in wandb_runs(folder)[-1].history for key in row}
    assert {"figure_2", "regression"} <= sent and "passages" not in sent


def test_a_run_and_its_final_weights_against_a_corpus(train, tmp_path, capsys):
    folder, out = train("data.limit=40"), tmp_path / "out"
    corpus = write_corpus(tmp_path / "gaze.csv", folder)
    regress(
        f"corpus={corpus}", f"run={folder}", f"model={folder / 'model'}", "target=trt", "seed=1", f"out={out}"
    )
    table = pd.read_csv(out / "regression.csv").query("group == 'all' and controls == 'none'")
    r = table.groupby(["model", "features"])["r"].last()
    assert r[folder.name, "attention"] == pytest.approx(1) and r["model", "attention"] > 0.99
    assert r[folder.name, "random_weights"] < 0.7
    assert "better than its random-weights twin" in capsys.readouterr().out
    assert {"2", "3ab", "6"} <= figures(out)

    regress(f"run={folder}", f"out={out}")
    assert figures(out) == {"4", "5", "s2"}, "no figure of the earlier report stays"


def test_several_models_give_several_signals_each_with_its_twin(train, tiny, tmp_path):
    folder, decoder = train("data.limit=40"), tiny("gpt2")
    corpus = write_corpus(tmp_path / "gaze.csv", folder)
    given = f"corpus={corpus}", f"run={folder}", f"model={decoder}", "target=trt", f"surprisal={decoder}"
    report = regress(*given, "signals=[received,rollout]")
    scores = report.tables["new_passages"].query("group == 'all' and controls == 'baseline'")
    features = scores.groupby("model")["features"].agg(set)
    each = {"received", "rollout", "random_weights_received", "random_weights_rollout"}
    assert features[folder.name] == features[decoder.name] == each and "surprisal" in features["(none)"]
    assert {"baseline", "model", "signal"} <= set(report.tables["contrasts"]["contrast"])
    assert "layers" not in report.tables


@pytest.mark.parametrize(
    ("signals", "message"),
    [("[cls,surprisal]", "cannot give surprisal. It can give: cls"), ("[recieved]", "neither a signal nor")],
)
def test_a_signal_that_a_model_lacks_is_refused_before_any_is_read(
    train, tiny, tmp_path, monkeypatch, signals, message
):
    corpus = write_corpus(tmp_path / "gaze.csv", train("data.limit=40", "fit=false"))
    monkeypatch.delattr(word_signals, "word_signals")
    with pytest.raises(InputError, match=message):
        regress(
            f"corpus={corpus}", f"model=[{tiny('gpt2')},{tiny()}]", f"signals={signals}", f"out={tmp_path}"
        )


def test_the_python_of_the_manual_runs(train, tmp_path, monkeypatch):
    folder = train("data.limit=40")
    monkeypatch.chdir(tmp_path)
    Path("runs").mkdir(exist_ok=True)
    Path("runs/NAME").symlink_to(folder)
    write_corpus("gaze.csv", folder)
    monkeypatch.setattr("analysis.regression.report.RECIPES", [])
    names = {}
    for block in blocks("docs/regression.md", "python"):
        exec(block, names)
    by_steps, by_one_call = names["results"].tables["contrasts"], names["report"].tables["contrasts"]
    assert by_steps["difference"].tolist() == pytest.approx(by_one_call["difference"].tolist(), abs=0.01)
    assert Path("reports/mine/report.html").exists()


@pytest.mark.slow
def test_a_run_that_was_not_fitted_still_has_a_twin(train, tmp_path):
    folder = train("data.limit=40", "fit=false")
    regress(f"corpus={write_corpus(tmp_path / 'gaze.csv', folder)}", f"run={folder}")
    assert "random_weights" in set(pd.read_csv(folder / "regression" / "contrasts.csv")["versus"])


def test_a_corpus_of_other_passages_is_refused_with_the_remedies(train, tmp_path):
    rows = [(f"p{p}", i, f"word{p}x{i}", 100 + i) for p in range(6) for i in range(9)]
    pd.DataFrame(rows, columns=["passage", "word_index", "word", "trt"]).to_csv(tmp_path / "other.csv")
    folder = train("data.limit=40", "fit=false")
    with pytest.raises(
        InputError, match=r"does not match the probe set.*snapshots.questions=FILE.*model=RUN"
    ):
        regress(f"corpus={tmp_path / 'other.csv'}", f"run={folder}")
    assert not (folder / "regression").exists()


@pytest.mark.slow
def test_runs_of_one_model_share_a_twin_and_meet_in_the_heat_maps(train, tmp_path, monkeypatch):
    plain, masked = train("data.limit=40"), train("data.limit=40", "mask=standard_trt")
    read, names = word_signals.word_signals, []
    monkeypatch.setattr(word_signals, "word_signals", lambda *a, **k: names.append(a[0]) or read(*a, **k))
    regress(f"corpus={write_corpus(tmp_path / 'gaze.csv', plain)}", f"run=[{plain},{masked}]")
    assert len(names) == 1
    assert f"unmasked is {plain.name}." in (plain / "regression" / "report.html").read_text()
    regress(f"corpus={tmp_path / 'gaze.csv'}", f"run={masked}")
    shared, own = (
        pd.read_csv(run / "regression" / "regression.csv").query("features == 'random_weights'")
        for run in (plain, masked)
    )
    assert shared[shared["model"] == masked.name]["r"].tolist() == pytest.approx(own["r"].tolist())


@pytest.mark.parametrize(
    ("text", "slope", "passages", "message"),
    [
        ("we saw {} birds by the old river", 0, 6, "whose gaze is constant"),
        ("we saw {} birds by the old river", 1, 1, "only 1 can be used"),
        ("wir haben {} Vögel an dem alten Fluss gesehen", 1, 6, "for language=en.*language=de"),
    ],
)
def test_an_unusable_corpus_is_refused_before_a_model_is_sought(tmp_path, text, slope, passages, message):
    rows = [
        (p, i, word, 200 + slope * i)
        for p in range(passages)
        for i, word in enumerate(text.format(p).split())
    ]
    pd.DataFrame(rows, columns=["passage", "word_index", "word", "trt"]).to_csv(tmp_path / "gaze.csv")
    with pytest.raises(InputError, match=message):
        regress(f"corpus={tmp_path / 'gaze.csv'}", "model=./absent", f"out={tmp_path / 'out'}")


def test_onestop_runs_from_its_raw_report(real_data, tiny, tmp_path):
    regress(f"corpus={real_data / 'onestop' / 'interest_areas.csv'}", f"model={tiny()}", f"out={tmp_path}")
    table = pd.read_csv(tmp_path / "regression.csv").query("group == 'all'")
    assert set(table["passages"]) == {12} and table.notna().all(axis=None)
    assert (
        "Relevance is the critical span." in json.loads((tmp_path / "regression.json").read_text())["notes"]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give run=FOLDER"),
        (["model=bert"], "needs text"),
        (["run=a", "folds=1"], "2 folds or more"),
        (["run=a", "surprisal=gpt2"], "needs corpus"),
        (["run=a", "signals=[surprisal]"], "need corpus"),
        (["model=bert", "corpus=a", "upload=true"], "needs run="),
        (["run=a", "model=a"], "the same thing twice"),
        (["run=a", f"out={__file__}/report"], "Cannot write"),
        (["run=nowhere"], "holds no snapshots"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        regress(*arguments)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "expected"),
    [("density", [0.21, 0.10, 0.28, 0.24]), ("trt", [0.75, 0.12, 0.68, 0.24])],
)
def test_bert_on_geco_scores_as_with_eager_attention_and_scikit_learn(real_data, tmp_path, target, expected):
    corpus = real_data / "geco" / "gaze.csv.gz"
    regress(
        f"corpus={corpus}",
        "model=bert",
        f"target={target}",
        "folds=5",
        "random_weights=false",
        f"out={tmp_path}",
    )
    table = pd.read_csv(tmp_path / "regression.csv").query("features != 'tokens'")
    table = table[(table["features"] != "baseline") & (table["controls"] != "baseline")]
    assert table["r"].tolist() == pytest.approx(expected, abs=0.02)
