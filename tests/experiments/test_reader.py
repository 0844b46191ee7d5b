import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file

from configs.errors import InputError
from configs.schema.answer import AnswerConfig
from configs.schema.gaze import GazeConfig
from configs.schema.predict import PredictConfig
from datamodules.corpora.eye_tracking import CMCL_MEASURES
from datamodules.corpora.qa import locate
from datamodules.corpora.snapshots import load_snapshots
from experiments.commands import answer, predict
from experiments.reader import load_reader
from experiments.runs import predictor_data
from experiments.terminal.options import parse
from lightning_modules.model_files import ModelFiles, write_manifest
from lightning_modules.predictors.ensemble import GazePredictor
from lightning_modules.predictors.trained import predict_gaze


@pytest.mark.parametrize("data", ["sample", "sample_choice"])
@pytest.mark.parametrize(
    "mask", ["mask=learned_trt mask.lr=1", "mask=augmented_ffd mask.control=shuffled seed=3"]
)
def test_a_moved_run_answers_as_it_did_with_its_bias(train, tmp_path, data, mask):
    run = train(f"data={data}", "mask.scale=5", *mask.split()).rename(tmp_path / "moved")
    questions, expected = (
        load_snapshots(run).probe.questions,
        json.loads((run / "predictions.json").read_text()),
    )
    reader = load_reader(run, precision="32-true")
    assert reader.answer(questions) == expected
    reader.module.mask.scale = 0
    assert reader.answer(questions) != expected


def test_the_answer_command(train, tmp_path, capsys):
    run = train("mask=standard_ffd")
    capsys.readouterr()
    answer.run(parse(AnswerConfig, [f"run={run}", "passage=[bold]Oslo", "question=Where, then?"]))
    assert capsys.readouterr().out.strip() in "[bold]Oslo"
    (tmp_path / "new.csv").write_text("id,context,question\nmine,Oslo,Where?\n")
    arguments = [f"run={run}", f"questions={tmp_path / 'new.csv'}", f"out={tmp_path / 'answers.json'}"]
    answer.run(parse(AnswerConfig, arguments))
    assert json.loads((tmp_path / "answers.json").read_text()) == {"mine": "Oslo"}
    (tmp_path / "answers.json").write_text("my own notes")
    with pytest.raises(InputError, match=r"answers\.json"):
        answer.run(parse(AnswerConfig, arguments))
    assert (tmp_path / "answers.json").read_text() == "my own notes"


@pytest.fixture
def measured_run(train, tmp_path, monkeypatch):
    """Trained from relative paths, on a fixation report whose gaze is made up."""
    monkeypatch.chdir(tmp_path)
    row = {"id": "q", "context": "Die Fähre legt mittags ab", "question": "Wann?", "answers": ["mittags"]}
    (tmp_path / "q.json").write_text(json.dumps([row]))
    (tmp_path / "text.txt").write_text(row["context"])
    (tmp_path / "fixations.csv").write_text(
        "RECORDING_SESSION_LABEL,TRIAL_INDEX,CURRENT_FIX_INTEREST_AREA_ID,CURRENT_FIX_INTEREST_AREA_LABEL,"
        "CURRENT_FIX_INDEX,CURRENT_FIX_DURATION\nr,1,2,Fähre,1,200\nr,1,4,mittags,2,300\n"
    )
    files = "data.train=q.json", "data.val=q.json", "gaze.path=fixations.csv", "gaze.text=text.txt"
    return train("data=squad", "mask=standard_trt", "gaze.questions=flat", "trainer.precision=auto", *files)


def test_a_run_finds_its_gaze_from_another_folder(measured_run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(measured_run)
    capsys.readouterr()
    answer.run(parse(AnswerConfig, ["run=.", f"questions={tmp_path / 'q.json'}", "out=answers.json"]))
    assert (measured_run / "answers.json").read_text() == (measured_run / "predictions.json").read_text()


def test_a_shared_model_names_no_file_and_asks_for_gaze(measured_run, tmp_path):
    shared = shutil.copytree(measured_run / "model", tmp_path / "shared")
    for name in (str(tmp_path), "fixations.csv", "text.txt"):
        assert not any(name.encode() in file.read_bytes() for file in shared.iterdir())
    with pytest.raises(InputError, match=r"Give gaze\.path=FILE"):
        answer.run(parse(AnswerConfig, [f"run={shared}", "questions=q.json"]))


def test_new_gaze_is_treated_as_the_run_treated_its_own(measured_run, tmp_path, capsys):
    (tmp_path / "new.csv").write_text("passage,word_index,word,trt\np,0,Паром,200\np,1,отходит,300\n")
    arguments = [f"run={measured_run}", "passage=Паром отходит", "question=Что отходит?", "gaze.path=new.csv"]
    capsys.readouterr()
    answer.run(parse(AnswerConfig, arguments))
    assert capsys.readouterr().out.strip() in "Паром отходит"
    with pytest.raises(InputError, match="'ru' than 'en'"):
        answer.run(parse(AnswerConfig, [*arguments, "gaze.questions=predicted"]))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("gaze.missing=error", {"missing": "error"}),
        ("gaze.skips_as_zero=true", {"skips_as_zero": True}),
        ("gaze.path=new.csv", {"path": ["new.csv"], "condition": None}),
        ("gaze=lexical", {"name": "lexical", "path": [], "condition": None, "checkpoint": []}),
    ],
)
def test_only_the_gaze_keys_that_are_given_change(given, expected):
    own = GazeConfig(
        path=["old.csv"], condition="first", checkpoint=["run"], missing="predict", skips_as_zero=False
    )
    changes = parse(AnswerConfig, ["run=run", "questions=q.json", given]).gaze
    assert changes.applied_to(own) == replace(own, **expected)


def test_questions_that_cannot_be_answered_are_named(train, sample):
    reader, question = load_reader(train("data=sample_choice")), sample["choice"][0]
    with pytest.raises(InputError, match="two or more"):
        reader.answer([replace(question, options=("dawn,noon",), label=None)])
    with pytest.raises(InputError, match="used twice"):
        reader.answer([question, question])
    reader.module.head.weight.data.fill_(np.nan)
    with pytest.raises(InputError, match="outputs are NaN"):
        reader.answer([question])
    reader.module.infer = lambda batches: torch.empty(2**60, dtype=torch.uint8)
    with pytest.raises(InputError, match="Out of memory"):
        reader.answer([question])


def test_a_step_is_found_under_the_home_folder_or_the_kept_ones_are_listed(train, tmp_path, monkeypatch):
    train(f"run_dir={tmp_path / 'run'}", "snapshots.weights=true")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert load_reader("~/run", step=1, precision="32").pretrained.files.name.endswith("model-000001")
    with pytest.raises(InputError, match="Choose from: 0, 1, 6"):
        load_reader("~/run", step=2)


def test_a_runs_own_hook_is_imported_only_when_named(train, sample, tmp_path, monkeypatch, messages):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "flat_hook.py").write_text(
        "from lightning_modules.hooks import BiasHook\n"
        "class Flat(BiasHook):\n"
        "    def forward(self, gaze, present): return gaze / 10\n"
    )
    run = train("mask=standard_trt", "mask._target_=flat_hook.Flat")
    assert "-Flat_trt-" in run.name
    with pytest.raises(InputError, match=r"add hook=flat_hook\.Flat"):
        load_reader(run).answer(sample["span"])
    assert len(load_reader(run, hook="flat_hook.Flat").answer(sample["span"])) == 3

    assert "has changed" not in messages()
    (tmp_path / "flat_hook.py").write_text("# Edited")
    load_reader(run, hook="flat_hook.Flat")
    assert "has changed since" in messages()
    save_file({"mask.hook.gone": torch.ones(1)}, run / "model/task.safetensors")
    with pytest.raises(InputError, match=r"task\.safetensors has changed since it was saved"):
        load_reader(run, hook="flat_hook.Flat")
    write_manifest(run / "model", ModelFiles.find(str(run)).stored_config())
    with pytest.raises(InputError, match=r"mask\.hook\.gone that does not fit"):
        load_reader(run, hook="flat_hook.Flat")


def test_a_newer_format_is_refused(train):
    manifest = train() / "model/gazetune.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        load_reader(manifest.parent)


@pytest.fixture
def made_up_gaze(tmp_path):
    """Not human data: the total time is simply 40 ms a letter."""
    passages = list({question.passage: None for question in locate("sample", "train").read().questions})[:10]
    rows = [(p.id, index, word, 40.0 * len(word)) for p in passages for index, word in enumerate(p.words)]
    pd.DataFrame(rows, columns=["passage", "word_index", "word", "trt"]).to_csv(
        tmp_path / "gaze.csv", index=False
    )
    return "data=cmcl", f"data.train={tmp_path / 'gaze.csv'}", "batch_size=16", "lr=1e-2", "warmup=0"


@pytest.mark.parametrize("lexical", ["true", "false"])
def test_a_predictor_learns_any_word_table_and_reports_its_true_error(train, made_up_gaze, lexical):
    run = train(*made_up_gaze, f"predictor.lexical={lexical}", "trainer.max_steps=30")
    history, metrics = pd.read_csv(run / "history.csv"), json.loads((run / "metrics.json").read_text())
    assert history["train/loss"].iloc[-1] < history["train/loss"].iloc[0]
    assert list(metrics) == ["mae", "mae/trt"]
    held_out = {id.partition("/")[0] for id in json.loads((run / "predictions.json").read_text())}
    table = pd.read_csv(made_up_gaze[1].partition("=")[2], keep_default_na=False).query(
        "passage in @held_out"
    )
    texts = [words.tolist() for _, words in table.groupby("passage", sort=False)["word"]]
    files = ModelFiles.find(str(run))
    predicted = predict_gaze(files, files.stored_config(), texts, "32-true")[:, CMCL_MEASURES.index("trt")]
    assert (len(held_out), metrics["mae"]) == (
        2,
        pytest.approx(abs(predicted - table["trt"]).mean(), rel=1e-4),
    )


def test_a_predictor_for_another_language_refuses_english(train, made_up_gaze, tmp_path, monkeypatch):
    german = "data.language=de-AT", "predictor.lexical=false"
    with pytest.raises(InputError, match="'en' than 'de'"):
        train(*made_up_gaze, *german)
    words = "Die Fähre legt mittags ab, weil der Kapitän noch frühstücken möchte.".split()
    rows = [(p, index, word, 40 * len(word)) for p in range(5) for index, word in enumerate(words[p:])]
    pd.DataFrame(rows, columns=["passage", "word_index", "word", "trt"]).to_csv(
        tmp_path / "gaze.csv", index=False
    )
    reads, read = [], predictor_data.read_one_condition
    monkeypatch.setattr(predictor_data, "read_one_condition", lambda *a: reads.append(a) or read(*a))
    run = train(*made_up_gaze, *german)
    assert (len(reads), len(GazePredictor([str(run)]).predict([words]))) == (1, len(words))
    with pytest.raises(InputError, match="knows only the language 'de'"):
        train("mask=standard_trt", f"gaze.checkpoint={run}")


def test_predictors_are_averaged_cover_long_text_and_travel_with_the_run(
    train, made_up_gaze, sample, tmp_path
):
    runs = [str(train(*made_up_gaze, f"seed={seed}", "max_length=32")) for seed in (0, 1)]
    text = [["the", "long", "winding", "river"] * 300]
    first, second, both = (GazePredictor(chosen).predict(text)[:, 3] for chosen in (runs[:1], runs[1:], runs))
    assert (len(both), (both > 0).all(), np.allclose(first, second)) == (1200, True, False)
    np.testing.assert_allclose(both, (first + second) / 2, rtol=1e-6)

    gaze = "gaze=roberta", f"gaze.checkpoint=[{','.join(runs)}]"
    with pytest.raises(InputError, match="was not trained on ffd"):
        train(*gaze, "mask=standard_ffd")
    run = train(*gaze, "mask=standard_trt")
    for folder in runs:
        shutil.rmtree(folder)
    assert len(load_reader(run).answer(sample["span"])) == 3


def test_the_predict_command_writes_a_word_table_marked_predicted(tmp_path):
    (tmp_path / "text.txt").write_text(
        "None of it is =1+1 here.\r\nIt goes on.\r\n\r\nA second passage.", "utf-8-sig"
    )
    predict.run(parse(PredictConfig, [f"text={tmp_path / 'text.txt'}", f"out={tmp_path / 'gaze.parquet'}"]))
    table = pd.read_parquet(tmp_path / "gaze.parquet")
    texts = [["None", "of", "it", "is", "=1+1", "here.", "It", "goes", "on."], ["A", "second", "passage."]]
    assert [words.tolist() for _, words in table.groupby("passage", sort=False)["word"]] == texts
    assert {*table["source"], *table["unit"]} == {"predicted", "cmcl"}
    np.testing.assert_allclose(table[list(CMCL_MEASURES)], GazePredictor().predict(texts), atol=1e-3)
