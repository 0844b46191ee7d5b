"""Sentence classification, on made-up texts and gaze."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score

import gazetune
from configs.errors import InputError
from datamodules.corpora.snapshots import load_snapshots
from experiments.reader import load_reader

MOODS = {"good": "lovely", "bad": "awful", "so-so": "plain"}
THINGS = "film", "book", "soup", "song", "game", "trip", "play", "show"


@pytest.fixture
def reviews(tmp_path):
    """The label follows from the last word, and the gaze is 40 ms a letter."""
    rows = [
        (f"{thing}-{label}", f"The {thing} was really {word}", label)
        for thing, (label, word) in product(THINGS, MOODS.items())
    ]
    table = pd.DataFrame(rows, columns=["id", "text", "mood"])
    table.to_csv(tmp_path / "reviews.csv", index=False)
    words = table.assign(word=table["text"].str.split()).explode("word")
    words = words.assign(word_index=words.groupby("id").cumcount(), trt=40 * words["word"].str.len())
    words.rename(columns={"id": "passage"}).drop(columns=["text", "mood"]).to_csv(
        tmp_path / "gaze.csv", index=False
    )
    return (
        "data=classification",
        f"data.path={tmp_path / 'reviews.csv'}",
        "data.label=mood",
        "data.limit=null",
    )


def read(path):
    return json.loads(path.read_text())


def likelihoods(run):
    return pd.read_parquet(run / "scores.parquet")["log_likelihood"].to_numpy()


def test_it_learns_is_snapshotted_and_answers(train, reviews, tmp_path):
    recipe = "trainer.max_steps=60", "lr=5e-3", "batch_size=16", "model.dropout=0"
    run = train(*reviews, *recipe, "mask=standard_ffd")
    assert (read(run / "metrics.json")["accuracy"], "fold0" in run.name) == (100, True)
    assert load_snapshots(run).at(60).scores["accuracy"] == 100
    answer = gazetune.answer(run=run, passage="The meal was really awful")
    assert (answer["answer"].item(), answer["probability"].item() > 0.5) == ("bad", True)
    (tmp_path / "new.csv").write_text("text\nThe meal was really lovely\n")
    assert gazetune.answer(run=run, questions=tmp_path / "new.csv")["answer"].tolist() == ["good"]


def test_the_scores_are_scikit_learns(train, reviews, tmp_path):
    run = train(*reviews, "data.folds=2", "snapshots.count=0", "lr=5e-3")
    table, metrics = pd.read_parquet(run / "scores.parquet"), read(run / "metrics.json")
    answers = table["gold"], table["prediction"]
    assert metrics["accuracy"] == pytest.approx(100 * accuracy_score(*answers)) != 100
    assert metrics["macro_f1"] == pytest.approx(100 * f1_score(*answers, average="macro"))


def test_at_test_changes_the_scoring_alone(train, reviews, weights, tmp_path):
    common = *reviews, "mask=standard_trt", "mask.scale=5", f"gaze.path={tmp_path / 'gaze.csv'}"
    runs = {
        kind: train(*common, "snapshots.count=0", f"gaze.at_test={kind}")
        for kind in ("measured", "predicted", "none")
    }
    assert train(*common, "snapshots.count=0") == runs["measured"]
    for kind in ("predicted", "none"):
        assert (weights(runs[kind])["head.weight"] == weights(runs["measured"])["head.weight"]).all()
        assert not np.allclose(likelihoods(runs[kind]), likelihoods(runs["measured"]))
        assert len(gazetune.answer(run=runs[kind], passage="The meal was new")) == 1
    bare = train(*reviews, f"model.name={runs['measured']}", "fit=false", "mask=none", "data.folds=5")
    np.testing.assert_allclose(likelihoods(runs["none"]), likelihoods(bare), atol=1e-5)


def test_the_oracle_learns_its_words_from_the_training_texts_and_answers_nothing(train, reviews, sample):
    run = train(*reviews, "mask=standard_trt", "mask.control=oracle", "snapshots.count=0")
    clues = read(run / "model/oracle.json")
    assert {label: max(words, key=words.get) for label, words in clues.items()} == MOODS
    with pytest.raises(InputError, match="positive control"):
        load_reader(run).answer(sample["span"])


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_scores(train, reviews, tmp_path):
    clean = train(*reviews, "snapshots.count=0")
    table = pd.read_csv(tmp_path / "reviews.csv").rename(columns=str.title)
    table.loc[::2, "Mood"] = table["Mood"].str.upper() + " "
    text = "My reviews\n\n" + table.to_csv(index=False, sep=";") + ";;\n"
    (tmp_path / "saved.csv").write_text(text, "utf-8-sig", newline="\r\n")
    saved = train(*reviews, "snapshots.count=0", f"data.path={tmp_path / 'saved.csv'}")
    np.testing.assert_array_equal(likelihoods(saved), likelihoods(clean))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,text,feeling\n1,Fine,good\n", "no column named mood.*data.label"),
        ("id,text,mood\n1,Fine,good\n2,Poor,\n", "row 3 lacks"),
        ("id,text,mood\n1,Fine,good\n1,Poor,bad\n", "row 3 repeats the id 1"),
        ("id,text,mood\n1,Fine,good\n2,Nice,good\n", "holds 1 different label"),
    ],
)
def test_a_bad_table_is_refused_by_its_place(train, reviews, tmp_path, text, message):
    (tmp_path / "reviews.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        train(*reviews)


@pytest.mark.slow
def test_two_ranks_give_the_scores_of_one(train, reviews, quick, command, tmp_path):
    recipe = *reviews, "model.dropout=0", "mask=learned_trt", f"gaze.path={tmp_path / 'gaze.csv'}"
    command("train.py", *quick, *recipe, "trainer=ddp", "trainer.devices=2", "run_dir=two")
    np.testing.assert_allclose(likelihoods(tmp_path / "two"), likelihoods(train(*recipe)), atol=1e-3)
