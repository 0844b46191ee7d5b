import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from configs.errors import InputError
from configs.schema.build_qa import BuildQaConfig
from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking import average_readers, join_questions, read_corpus
from datamodules.corpora.qa import read_questions
from experiments.commands import build_qa

TOWNS = ["Oslo", "Paris", "Rome", "Lima", "Cairo", "Delhi", "Tokyo", "Quito", "Berlin", "Madrid"]


class Writer:
    """Asks for an answer by spelling it backwards."""

    def __init__(self, name):
        pass

    def write(self, prompts):
        for index, prompt in reversed(list(enumerate(prompts))):
            answer = re.search('"(.*?)"', prompt)[1]
            yield index, {"Anna": "=1+1", "Ben": "Is it Ben?"}.get(answer, f"{answer[::-1]}?")


class Checker:
    def answer(self, questions):
        return {q.id: "the " + q.text[::-1].replace("Carl", "wrong").upper() for q in questions}


@pytest.fixture
def corpus():
    """Made-up gaze of two readers, whose mean tells the passage and the word: 100 * (passage + 1) + word."""
    text = "We took Anna, Ben and Carl to {town}. {{They}} were not back until {year} or so."
    rows = [
        (reader, f"p{number}", index, word, 100 * (number + 1) + index + offset)
        for number, town in enumerate(TOWNS)
        for reader, offset in (("secret-1", -10), ("secret-2", 10))
        for index, word in enumerate(text.format(town=town, year=1900 + number).split())
    ]
    return pd.DataFrame(rows, columns=["reader", "passage", "word_index", "word", "trt"])


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.setattr("lightning_modules.predictors.question_writer.QuestionWriter", Writer)
    monkeypatch.setattr("experiments.reader.load_reader", lambda name: Checker())

    def build(corpus, out="my set", **options):
        corpus.to_csv(tmp_path / "corpus.csv", index=False)
        build_qa.run(BuildQaConfig(corpus=[str(tmp_path / "corpus.csv")], out=str(tmp_path / out), **options))
        return tmp_path / out

    return build


def joined(out, split):
    found, options = read_questions(out / f"{split}.json"), CorpusOptions()
    assert not found.repairs
    join = join_questions(
        average_readers(read_corpus([out / "gaze.csv"], options).table, options), found.questions
    )
    assert not join.unmatched
    return found.questions, join.by_question("trt")


def test_each_question_gets_its_own_words_gaze_and_no_passage_is_on_both_sides(build, corpus):
    out, sides = build(corpus, max_words=10), []
    for split, size in (("train", 16), ("validation", 4)):
        questions, gaze = joined(out, split)
        assert len(questions) == size
        for question in questions:
            number, half = map(int, re.match(r"p(\d)/(\d)", question.id).groups())
            assert (
                question.answer_text == question.text[-2::-1] == [TOWNS[number], f"{1900 + number}"][half - 1]
            )
            np.testing.assert_array_equal(
                gaze[question.id], 100 * (number + 1) + 8 * (half - 1) + np.arange(8)
            )
        sides.append({question.id[:2] for question in questions})
        assert json.loads((out / f"{split}.json").read_text())["description"].startswith("Model-written")
    assert not sides[0] & sides[1]
    assert not any("secret" in file.read_text() for file in out.iterdir())


def test_the_review_table_gives_every_verdict_and_holds_no_formula(build, corpus):
    review = pd.read_csv(build(corpus, limit=5) / "review.csv")
    assert review["verdict"].head(10).eq("kept").all()
    assert review.tail(-10).groupby(["answer", "verdict"]).size().to_dict() == {
        ("Anna", "not a question"): 5,
        ("Ben", "gives its answer away"): 5,
        ("Carl", "answered otherwise"): 5,
    }
    assert not review["model_written_question"].str.startswith("=").any()


def test_the_printed_command_names_the_files_and_a_mask_that_they_allow(build, corpus, capsys):
    out = build(corpus.rename(columns={"trt": "ffd"}))
    keys = [
        "data=squad",
        f"data.path={out}",
        "gaze=measured",
        f"gaze.path={out}/gaze.csv",
        "mask=standard_ffd",
    ]
    assert shlex.split(capsys.readouterr().out.splitlines()[-1]) == ["python", "train.py", *keys]


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda corpus: corpus.assign(condition=corpus["reader"].str[-1]), {}, "with condition: 1, 2"),
        (lambda corpus: corpus.assign(word="слово"), {}, "only in English"),
        (lambda corpus: corpus[corpus["passage"] == "p0"], {"max_words": 10}, "two different texts"),
        (lambda corpus: corpus, {"max_words": 7}, "sentence column"),
        (lambda corpus: corpus, {"out": "corpus.csv/set"}, "Cannot write"),
        (lambda corpus: corpus, {"prompt": "{sentence}"}, "needs {answer}"),
        (lambda corpus: corpus, {"prompt": "{answer} {context}"}, "no other placeholders"),
        (lambda corpus: corpus, {"per_trial": 0}, "per_trial=0"),
    ],
)
def test_bad_input_is_refused_before_a_model_loads(build, corpus, monkeypatch, spoil, options, message):
    monkeypatch.setattr("lightning_modules.predictors.question_writer.QuestionWriter", None)
    with pytest.raises(InputError, match=message):
        build(spoil(corpus), **options)


def test_an_earlier_set_is_never_overwritten(build, corpus):
    train = build(corpus) / "train.json"
    train.write_text("corrected")
    with pytest.raises(InputError, match=r"train\.json exists"):
        build(corpus)
    assert train.read_text() == "corrected"


@pytest.mark.parametrize("name", ["gaze.csv", "review.csv"])
def test_a_users_own_file_is_never_overwritten(build, corpus, tmp_path, name):
    mine = tmp_path / "my set" / name
    mine.parent.mkdir()
    mine.write_text("mine")
    with pytest.raises(InputError, match=f"{name} exists"):
        build(corpus)
    assert mine.read_text() == "mine"


def test_when_nothing_is_kept_the_review_table_still_shows_why(build, corpus, tmp_path):
    with pytest.raises(InputError, match=r"review\.csv shows why"):
        build(corpus, prompt='"Anna" {answer} {sentence}')
    assert [file.name for file in (tmp_path / "my set").iterdir()] == ["review.csv"]


@pytest.mark.slow
def test_real_models_build_a_set_from_real_gaze(real_data, tmp_path):
    build_qa.run(BuildQaConfig(corpus=[str(real_data / "geco" / "gaze.csv.gz")], out=str(tmp_path), limit=10))
    train, validation = (joined(tmp_path, split)[0] for split in ("train", "validation"))
    assert len(train) > len(validation) >= 1
    assert len(train) >= 8
