"""Each how-to and each example of CONTRIBUTING.md, followed step by step on tiny models."""

import json
import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import transformers

from datamodules.corpora.qa import locate
from datamodules.corpora.qa.sources import SAMPLE
from experiments.cli import schema_of
from experiments.compose import compose
from experiments.sweeps.grid import expand
from experiments.terminal.options import parse
from experiments.training import train
from lightning_modules.signals.table import SIGNALS
from lightning_modules.tasks.table import TASKS
from tests.manual.pages import ROOT, blocks, commands

SMALL_REGRESSION = "permutations=19", "resamples=100"


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys):
    """Carries out a command in this process, which spares its imports, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def follow(script, *arguments):
        if script == "analyze.py":
            quiet = ["logger=none"] if arguments[0] == "compare" else []
            config = parse(schema_of(arguments[0]), [*arguments[1:], *quiet])
            import_module(f"experiments.commands.{arguments[0]}").run(config)
        elif "-m" in arguments:
            for job in expand([each for each in arguments if each != "-m"]):
                train(job.config)
        else:
            train(compose(arguments))
        return capsys.readouterr().out

    return follow


@pytest.fixture
def small(tiny):
    size = "data.limit=12", "batch_size=4", "trainer.max_steps=3", "trainer.accelerator=cpu"
    return [f"model.name={tiny()}", *size, "logger=none"]


@pytest.fixture
def own_hook(tmp_path, monkeypatch):
    page = "docs/how-to/own-hook.md"
    monkeypatch.delitem(sys.modules, "my_hooks", raising=False)
    (tmp_path / "my_hooks.py").write_text(blocks(page, "python")[0])
    (tmp_path / "configs/mask").mkdir(parents=True)
    (tmp_path / "configs/mask/spillover.yaml").write_text(blocks(page, "yaml")[0])
    return commands(page)


def test_the_hook_how_to_trains_from_another_folder_on_german(
    own_hook, follow, small, tiny, weights, tmp_path
):
    """The gaze is made up: 40 ms a letter."""
    words = "Die Fähre legt mittags ab, weil der Kapitän vorher noch frühstücken möchte.".split()
    row = {
        "id": "q",
        "context": " ".join(words),
        "question": "Wann legt die Fähre ab?",
        "answers": ["mittags"],
    }
    for name in ("de_train.json", "de_val.json"):
        (tmp_path / name).write_text(json.dumps([row]))
    gaze = {
        "passage": "q",
        "word_index": range(len(words)),
        "word": words,
        "trt": [40 * len(w) for w in words],
    }
    pd.DataFrame(gaze).to_csv(tmp_path / "de_gaze.csv", index=False)
    follow(*own_hook[-1], *small, f"model.name={tiny('xlm-roberta')}", "run_dir=run", "logger=none")
    assert (weights(tmp_path / "run")["mask.hook.strength"] != 1).all()


def test_the_hook_how_to_ends_in_a_comparison(own_hook, follow, small, real_data, tmp_path):
    sweep, compare, _ = own_hook
    follow(*sweep, *small, f"data.path={real_data / 'gaze_qa'}", "seed=0", "snapshots=none")
    follow(*compare)
    scores = pd.read_csv(tmp_path / "runs/comparison/runs.csv")
    assert len(scores) == 3
    assert "shuffled" in (tmp_path / "runs/comparison/comparison.md").read_text()


def test_reproducing_the_mask_paper(follow, small, real_data, tmp_path):
    (tmp_path / "cmcl2021").symlink_to(real_data / "cmcl2021")
    gaze_qa, squad = (f"data.path={real_data / name}" for name in ("gaze_qa", "squad"))
    narrowed = [
        [*small, gaze_qa, "mask=none,weakened_trt", "mask.control=none", "seed=0,1"],
        [],
        [*small, gaze_qa, "mask.scale=10000,1"],
        [],
        small,
        [*small, squad, "mask=none,augmented_ffd", "seed=0"],
        [],
    ]
    for arguments, extra in zip(commands("docs/how-to/reproduce-the-mask-paper.md"), narrowed, strict=True):
        follow(*arguments, *extra)
    for name, runs in {"task1": 4, "table1": 2, "task2": 2}.items():
        assert len(pd.read_csv(tmp_path / "runs" / name / "comparison/runs.csv")) == runs
    assert len(pd.read_csv(tmp_path / "runs/task1/comparison/differences.csv")) == 1


def test_reproducing_zou_and_ding(follow, small, tiny, real_data, tmp_path):
    """With the two articles that the report covers, and the sample in place of RACE."""
    Path("interest_areas.csv").symlink_to(real_data / "onestop/interest_areas.csv")
    articles = json.loads((real_data / "onestop/onestop_qa.json").read_bytes())["data"]
    read = [article for article in articles if article["article_id"] in ("2_1", "2_2")]
    Path("onestop_qa.json").write_text(json.dumps({"data": read}))
    inspect, train, regress = commands("docs/how-to/reproduce-zou-and-ding.md")
    follow(*inspect)
    files = f"data.train={SAMPLE / 'train.json'}", f"data.val={SAMPLE / 'validation.json'}"
    follow(*train, *small, f"model.name={tiny('albert')}", *files, "snapshots.count=2")
    follow(*regress, *SMALL_REGRESSION)
    report = tmp_path / "runs/albert/regression"
    assert set(pd.read_csv(report / "regression.csv").query("features == 'attention'")["step"]) == {0, 3}
    assert (report / "report.html").exists()


def test_from_an_export_to_a_report(follow, small, tiny, real_data, tmp_path, messages):
    """OneStop's report, without its own columns, stands for the user's export."""
    report = pd.read_csv(real_data / "onestop/interest_areas.csv", dtype=str, keep_default_na=False)
    export = report.filter(regex="^IA_").assign(
        RECORDING_SESSION_LABEL=report["participant_id"],
        TRIAL_INDEX=report.groupby("unique_paragraph_id").ngroup(),
    )
    export.to_csv(tmp_path / "export.xls", sep="\t", encoding="utf-16", index=False, quoting=3)
    inspect, join, regress, train = commands("docs/how-to/own-eye-tracking-data.md")
    follow(*inspect)
    words = pd.read_csv(tmp_path / "clean.csv", dtype={"word": str}, keep_default_na=False)
    texts = words.drop_duplicates(["passage", "word_index"]).groupby("passage")["word"].agg(" ".join)
    questions = {
        "id": texts.index,
        "context": texts,
        "question": "Is it news?",
        "option_a": "Yes",
        "option_b": "No",
    }
    pd.DataFrame(questions).assign(answer="a").to_csv(tmp_path / "questions.csv", sep=";", index=False)
    assert "100" in follow(*join)
    follow(*regress, f"model={tiny()}", *SMALL_REGRESSION)
    assert pd.read_csv(tmp_path / "report/regression.csv")["passages"].max() == len(texts)
    follow(*train, *small, "run_dir=run")
    assert "measured gaze for 12 of 12" in messages()
    assert not pd.read_parquet("run/scores.parquet")["seen"].any()


def test_the_wheel_runs_beside_a_users_own_configs_and_analysis(own_hook, small, tmp_path):
    source, installed = tmp_path / "elsewhere/source", tmp_path / "elsewhere/installed"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info"))
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "--target", installed, source], check=True
    )
    shutil.rmtree(source)
    (tmp_path / "analysis.py").write_text("raise SystemExit('the wrong analysis')")
    (tmp_path / "configs/__init__.py").write_text("raise SystemExit('the wrong configs')")

    def run(script, *arguments):
        environment = os.environ | {"PYTHONPATH": str(installed)}
        subprocess.run([installed / "bin" / script, *arguments], cwd=tmp_path, env=environment, check=True)

    run("gazetune-train", "-m", *small, "data.limit=30", "mask=spillover", "run_dir=${mask.name}")
    run("gazetune-analyze", "regress", "run=spillover", *SMALL_REGRESSION)
    assert (tmp_path / "spillover/regression/report.html").exists()
    assert (installed / "gazetune/commands.py").exists()


def test_contributing_adds_a_task(follow, small, tmp_path, monkeypatch):
    task, entry, _, _ = blocks("CONTRIBUTING.md", "python")
    names = {}
    exec(task, names)
    monkeypatch.setitem(TASKS, *eval(f"{{{entry}}}", names).popitem())
    (tmp_path / "configs/data").mkdir(parents=True)
    (tmp_path / "configs/data/rating.yaml").write_text(blocks("CONTRIBUTING.md", "yaml")[0])
    words, things = {"awful": 1, "plain": 2, "lovely": 3}, "film book soup song game trip play show".split()
    rows = [f"The {thing} was {word},{stars}" for thing in things for word, stars in words.items()]
    Path("reviews.csv").write_text("\n".join(["text,stars", *rows]))
    recipe = "data.limit=null", "batch_size=16", "trainer.max_steps=80", "lr=5e-3", "model.dropout=0"
    follow(*commands("CONTRIBUTING.md")[0], *small, *recipe, "snapshots.count=2")
    assert json.loads(Path("runs/rating/metrics.json").read_text())["accuracy"] == 100


def test_contributing_adds_a_signal(follow, tiny, monkeypatch):
    _, _, signal, entry = blocks("CONTRIBUTING.md", "python")
    names = {}
    exec(signal, names)
    monkeypatch.setitem(SIGNALS, *eval(f"{{{entry}}}", names).popitem())
    Path("story.txt").write_text("The boat leaves at noon")
    follow(*commands("CONTRIBUTING.md")[1], f"model={tiny()}")
    model = transformers.AutoModel.from_pretrained(tiny(), attn_implementation="eager")
    tokens = transformers.AutoTokenizer.from_pretrained(tiny())(
        "The boat leaves at noon", return_tensors="pt"
    )
    last = model(**tokens, output_attentions=True).attentions[-1][0].mean(0)
    assert pd.read_csv("words.csv")["self_attention"].tolist() == pytest.approx(
        last.diag()[1:-1].tolist(), rel=1e-3
    )


def test_ranking_models_from_an_export(follow, tiny):
    """The times are made up: 30 ms a letter, and noise."""
    texts = dict.fromkeys(question.passage.text for question in locate("sample", "train").read().questions)
    rows = [
        (reader, trial, place, word)
        for reader in "ab"
        for trial, text in enumerate(list(texts)[:10])
        for place, word in enumerate(text.split()[:30], 1)
    ]
    export = pd.DataFrame(rows, columns=["RECORDING_SESSION_LABEL", "TRIAL_INDEX", "IA_ID", "IA_LABEL"])
    times = 30 * export["IA_LABEL"].str.len() + np.random.default_rng(0).integers(60, 160, len(export))
    export.assign(IA_DWELL_TIME=times, IA_FIRST_RUN_DWELL_TIME=times).to_csv("export.csv", index=False)
    inspect, rank, take_to_r = commands("docs/how-to/rank-models.md")
    follow(*inspect)
    assert "ranking/report.html" in follow(*rank, f"model=[{tiny('gpt2')},{tiny('gpt_neox')}]")
    assert len(pd.read_csv("ranking/likelihood.csv")) == 4
    assert len(pd.read_csv("ranking/differences.csv")) == 6
    follow(*take_to_r, f"model={tiny('gpt2')}")
    assert pd.read_csv("words.csv")["surprisal"].count() == len(export)
