import json
import shutil

import numpy as np
import pandas as pd
import pytest

from configs.errors import InputError
from configs.schema.answer import AnswerConfig
from configs.schema.predict import PredictConfig
from datamodules.corpora.eye_tracking import CMCL_MEASURES
from datamodules.corpora.qa import locate
from datamodules.corpora.snapshots import load_snapshots
from experiments.commands import answer, predict
from experiments.gaze_sources import GazePredictor
from experiments.options import parse
from experiments.reader import load_reader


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
    reader.module.guidance.scale = 0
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
    with pytest.raises(InputError, match="exists"):
        answer.run(parse(AnswerConfig, arguments))


def test_a_runs_own_hook_is_imported_only_when_named(train, sample, tmp_path, monkeypatch):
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


def test_a_newer_format_is_refused(train):
    manifest = train() / "model/gazetune.json"
    manifest.write_text(manifest.read_text().replace('"format": 1', '"format": 99'))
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
    predicted = load_reader(run, precision="32-true").gaze(texts)[:, CMCL_MEASURES.index("trt")]
    assert (len(held_out), metrics["mae"]) == (
        2,
        pytest.approx(abs(predicted - table["trt"]).mean(), rel=1e-4),
    )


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
