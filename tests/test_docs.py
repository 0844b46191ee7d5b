"""The manual's links, reference and commands, tried as a reader would."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from experiments.cli import schema_of
from experiments.compose import compose
from experiments.reference import reference
from experiments.terminal import options

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
SMALL_REGRESSION = "permutations=19", "resamples=100"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", Path(ROOT, page).read_text(), re.DOTALL)


def commands(page):
    text = "".join(blocks(page, "bash")).replace("\\\n", "")
    lines = (shlex.split(line, comments=True) for line in text.splitlines())
    return [words[1:] for words in lines if words[1:2] in (["train.py"], ["analyze.py"])]


def test_the_config_reference_is_current():
    assert (ROOT / "docs/configuration.md").read_text() == reference()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_have_valid_keys(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
    for script, *arguments in commands(page):
        if script == "analyze.py":
            assert options.parse(schema_of(arguments[0]), arguments[1:])
        elif "-m" not in arguments and "mask=spillover" not in arguments and "--help" not in arguments:
            assert compose(arguments)


def test_the_wandb_sweep_example_composes():
    sweep = yaml.safe_load((ROOT / "examples/wandb_sweep.yaml").read_text())
    chosen = [f"{key}={values['values'][0]}" for key, values in sweep["parameters"].items()]
    config = compose([*sweep["command"][3:-1], *chosen])
    assert (config.data.name, config.mask.name, config.mask.scale) == ("gaze_qa", "standard_trt", 0.3)


@pytest.fixture
def small(tiny):
    size = "data.limit=12", "batch_size=4", "trainer.max_steps=3", "trainer.accelerator=cpu"
    return [f"model.name={tiny()}", *size]


@pytest.fixture
def own_hook(tmp_path):
    page = "docs/how-to/own-hook.md"
    (tmp_path / "my_hooks.py").write_text(blocks(page, "python")[0])
    (tmp_path / "configs/mask").mkdir(parents=True)
    (tmp_path / "configs/mask/spillover.yaml").write_text(blocks(page, "yaml")[0])
    return commands(page)


def test_the_hook_how_to_trains_from_another_folder_on_german(
    own_hook, command, small, tiny, weights, tmp_path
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
    command(*own_hook[-1], *small, f"model.name={tiny('xlm-roberta')}", "run_dir=run", "logger=none")
    assert (weights(tmp_path / "run")["mask.hook.strength"] != 1).all()


@pytest.mark.slow
def test_the_hook_how_to_ends_in_a_comparison(own_hook, command, small, real_data, tmp_path):
    sweep, compare, _ = own_hook
    command(*sweep, *small[1:], f"data.path={real_data / 'gaze_qa'}", "seed=0", "snapshots=none")
    command(*compare)
    scores = pd.read_csv(tmp_path / "runs/comparison/runs.csv")
    assert len(scores) == 3
    assert "shuffled" in (tmp_path / "runs/comparison/comparison.md").read_text()


@pytest.mark.slow
def test_reproducing_the_mask_paper(command, small, real_data, tmp_path):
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
        command(*arguments, *extra)
    for name, runs in {"task1": 4, "table1": 2, "task2": 2}.items():
        assert len(pd.read_csv(tmp_path / "runs" / name / "comparison/runs.csv")) == runs
    assert len(pd.read_csv(tmp_path / "runs/task1/comparison/differences.csv")) == 1


@pytest.mark.slow
def test_reproducing_zou_and_ding(command, small, tiny, real_data, tmp_path):
    for name in ("interest_areas.csv", "onestop_qa.json"):
        (tmp_path / name).symlink_to(real_data / "onestop" / name)
    inspect, train, regress = commands("docs/how-to/reproduce-zou-and-ding.md")
    command(*inspect)
    command(
        *train, *small, f"model.name={tiny('albert')}", f"data.path={real_data / 'race'}", "snapshots.count=2"
    )
    command(*regress, *SMALL_REGRESSION)
    report = tmp_path / "runs/albert/regression"
    assert set(pd.read_csv(report / "regression.csv").query("features == 'attention'")["step"]) == {0, 3}
    assert (report / "report.html").exists()


@pytest.mark.slow
def test_from_an_export_to_a_report(command, small, tiny, real_data, tmp_path):
    """OneStop's report, without its own columns, stands for the user's export."""
    report = pd.read_csv(real_data / "onestop/interest_areas.csv", dtype=str, keep_default_na=False)
    export = report.filter(regex="^IA_").assign(
        RECORDING_SESSION_LABEL=report["participant_id"],
        TRIAL_INDEX=report.groupby("unique_paragraph_id").ngroup(),
    )
    export.to_csv(tmp_path / "export.xls", sep="\t", encoding="utf-16", index=False, quoting=3)
    inspect, join, regress, train = commands("docs/how-to/own-eye-tracking-data.md")
    command(*inspect)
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
    assert "100" in command(*join)
    command(*regress, f"model={tiny()}", *SMALL_REGRESSION)
    assert pd.read_csv(tmp_path / "report/regression.csv")["passages"].max() == len(texts)
    assert "measured gaze for 12 of 12" in command(*train, *small)


@pytest.mark.slow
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
