"""Folds, test files, small training sets, and the scores that a run keeps for each question."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

import gazetune
from configs.errors import InputError
from datamodules.corpora.qa import locate
from datamodules.corpora.qa.sources import SAMPLE
from datamodules.stored.runs import find_runs

QUICK = "snapshots.count=0", "trainer.max_steps=2"
VALIDATION = SAMPLE / "validation.json"


def read(path):
    return json.loads(path.read_text())


def scores(run):
    return pd.read_parquet(run / "scores.parquet")


def test_folds_score_every_question_once_on_passages_that_training_never_saw(train):
    runs = [
        train(*QUICK, "data.limit=30", "data.folds=3", f"data.fold={fold}", f"seed={fold}")
        for fold in range(3)
    ]
    pooled = [question.id for question in locate("sample", "train").read().questions if not question.options]
    assert sorted(pd.concat(map(scores, runs))["question"]) == sorted(pooled[:30])
    for run in runs:
        trained_on = set(pd.read_parquet(run / "training_passages.parquet")["passage"])
        others = {passage for other in runs if other != run for passage in scores(other)["passage"]}
        assert trained_on == others
        assert not trained_on & set(scores(run)["passage"])


def test_a_train_limit_leaves_the_validation_questions_alone(train, messages):
    run = train(*QUICK, "data.train_limit=5")
    assert "on 5 questions, then scoring 13" in messages()
    assert read(run / "metrics.json")["questions"] == 13
    with pytest.raises(InputError, match="only 13 questions to train on"):
        train(*QUICK, "data.train_limit=14")


def test_a_finished_run_is_scored_on_a_new_file_in_three_ways_alike(train, tmp_path):
    own = "mask=standard_trt", "mask.scale=8", "max_length=64", "data.limit=null"
    run = train(*QUICK, *own)
    expected = read(run / "metrics.json")["f1"]
    trained = (run / "model/model.safetensors").stat().st_mtime_ns

    assert train(*QUICK, *own, f"data.test={VALIDATION}") == run
    assert (run / "model/model.safetensors").stat().st_mtime_ns == trained
    assert gazetune.evaluate(runs=run.parent, questions=VALIDATION)["f1"].item() == pytest.approx(expected)
    splits = {each.split: each.metrics["f1"] for each in find_runs([run]).finished}
    assert splits == pytest.approx(dict.fromkeys(["validation", "test", "validation.json"], expected))

    again = *QUICK, f"model.name={run}", "fit=false", "data.limit=null"
    assert read(train(*again) / "predictions.json") == read(run / "predictions.json")
    for other in ("mask=none", "max_length=128"):
        assert read(train(*again, other) / "predictions.json") != read(run / "predictions.json")


def test_a_bad_test_file_is_found_before_training(train, tmp_path):
    (tmp_path / "test.json").write_text('{"data": [')
    with pytest.raises(InputError, match=r"test\.json"):
        train(f"data.test={tmp_path / 'test.json'}")
    assert not (tmp_path / "runs").exists()


def test_a_spans_log_likelihood_is_that_of_the_stock_model(train, tiny):
    stored = scores(train("fit=false", "snapshots.count=0")).set_index("question")
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(tiny())
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny())
    for question in locate("sample", "validation").read().questions[:3]:
        inputs = tokenizer(question.text, question.passage.text, return_tensors="pt")
        outside = torch.tensor([part != 1 for part in inputs.sequence_ids()])
        outputs = model(**inputs)
        starts, ends = (
            logits[0].masked_fill(outside, -torch.inf).log_softmax(0) for logits in outputs.values()
        )
        _, start, end = question.answers[0]
        expected = starts[inputs.char_to_token(0, start, 1)] + ends[inputs.char_to_token(0, end - 1, 1)]
        row = stored.loc[question.id]
        assert row["log_likelihood"] == pytest.approx(expected.item(), abs=1e-4)
        assert (row["gold"], row["type"]) == (question.answer_text, question.type)
        assert 0 < row["probability"] <= (starts.max() + ends.max()).exp().item() + 1e-6


def test_an_options_probability_is_its_likelihood_where_it_is_right(train):
    table = scores(train(*QUICK, "data=sample_choice"))
    right = table["gold"] == table["prediction"]
    assert 0 < right.sum() < len(table)
    assert (table["accuracy"] == 100 * right).all()
    np.testing.assert_allclose(np.exp(table["log_likelihood"][right]), table["probability"][right])
    assert (np.exp(table["log_likelihood"][~right]) < table["probability"][~right]).all()


@pytest.mark.parametrize("task", ["span", "choice"])
def test_the_oracle_puts_the_same_values_on_the_words_that_give_the_answer_away(build, sample, task):
    question = sample[task][0]
    plain, oracle = (
        build([question], "mask=standard_trt", f"mask.control={control}")[1].gaze.values[
            : len(question.passage.words)
        ]
        for control in ("none", "oracle")
    )
    np.testing.assert_array_equal(np.sort(plain), np.sort(oracle))
    if task == "span":
        inside = question.passage.words_within([question.answers[0][1:]]).astype(bool)
        assert oracle[inside].min() >= oracle[~inside].max()
    else:
        top = question.passage.words[oracle.argmax()].lower().strip(".,")
        assert (
            top in question.answer_text.lower()
            or question.passage.words_within(question.evidence)[oracle.argmax()]
        )
