from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import wordfreq

from configs.errors import InputError
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Answer, Question
from datamodules.gaze.controls import rearrange
from lightning_modules.predictors.lexical.predictor import LexicalPredictor

TEXT = "The unbelievable \u200b naïve fox… jumped over nine 🙂 sleeping dogs near the old river bank"
QUESTION = Question("q1", Passage("p1", TEXT), "Who jumped over them?", (Answer("The", 0, 3),))
UNREAD = Question(
    "q2", Passage("p2", "Nobody ever read this other passage."), "Who?", (Answer("Nobody", 0, 6),)
)
TRT = 100.0 + 10 * np.arange(len(TEXT.split()))


@pytest.fixture
def measured(tmp_path):
    table = {"passage": "p1", "word_index": range(len(TRT)), "word": TEXT.split(), "trt": TRT}
    pd.DataFrame(table).to_csv(tmp_path / "gaze.csv", index=False)
    return "gaze=measured", f"gaze.path={tmp_path / 'gaze.csv'}", "mask=standard_trt"


def question_gaze(dataset):
    return dataset.gaze.values[dataset.gaze.prompt_starts[0] :][:4]


@pytest.mark.parametrize("family", ["bert", "albert", "roberta"])
def test_each_token_takes_its_words_value_and_special_tokens_none(build, measured, family):
    batch = build([QUESTION], *measured, family=family)[1].batch(np.array([0]))
    words, gaze = batch.words[0].numpy(), batch.gaze[0].numpy()
    np.testing.assert_array_equal(gaze[words >= 0], TRT[words[words >= 0]])
    assert set(words) | {2} == {-1, *range(len(TRT))}
    assert (gaze == 0).sum() == (4 if family == "roberta" else 3)


def test_predicted_question_gaze_is_rescaled_to_the_passage_unless_released(build, measured):
    predicted = LexicalPredictor().predict([QUESTION.text.split()])[:, 3]
    rescaled = question_gaze(build([QUESTION], *measured)[1])
    np.testing.assert_allclose(rescaled, predicted * TRT.mean() / predicted.mean(), rtol=1e-5)
    np.testing.assert_allclose(
        question_gaze(build([QUESTION], *measured, "mask.formula=released")[1]), predicted
    )


def test_a_passage_without_gaze_is_an_error_unless_predicted_or_dropped(build, measured):
    with pytest.raises(InputError, match=r"1 of 2 questions.*q2.*gaze.missing=predict"):
        build([UNREAD, QUESTION], *measured)
    predicted = build([UNREAD, QUESTION], *measured, "gaze.missing=predict")[1]
    expected = LexicalPredictor().predict([UNREAD.passage.words])[:, 3]
    np.testing.assert_allclose(predicted.gaze.values[predicted.gaze.passage_starts[0] :][:6], expected)
    for mask in ("mask=none", "mask=standard_trt"):
        dropped = build([UNREAD, QUESTION], *measured, "gaze.missing=drop", mask)[1]
        assert (dropped.chosen.tolist(), list(dropped.dropped)) == ([1], ["q2"])
    assert dropped.batch(dropped.rows(1)).gaze.equal(predicted.batch(predicted.rows(1)).gaze)


def test_a_measure_that_the_file_lacks_is_named(build, measured):
    with pytest.raises(InputError, match="holds no ffd, only trt"):
        build([QUESTION], *measured, "mask=standard_ffd")


def test_another_language_gets_no_predicted_gaze(build, measured):
    german = (
        "Der alte Fuchs sprang über die schlafenden Hunde, weil er nicht wusste, dass sie schon wach waren."
    )
    with pytest.raises(InputError, match="'de' than 'en'"):
        build([replace(QUESTION, passage=Passage("p", german))], "mask=standard_trt")
    with pytest.raises(InputError, match=r"gaze\.questions=flat"):
        build([replace(QUESTION, text=german)], *measured)
    flat = build([replace(QUESTION, text=german)], *measured, "gaze.questions=flat")[1]
    np.testing.assert_allclose(question_gaze(flat), TRT.mean())


def test_controls_keep_the_values_and_order_them_as_stated():
    passage = Passage("p", "the serendipity of cats walking")
    gaze = np.float32([5, 1, 4, 2, 3])

    def control(name, seed=0):
        return rearrange([gaze], [passage], name, seed, "en")[0].tolist()

    assert control("length") == [2, 5, 1, 3, 4]
    rarest_last = np.argsort([-wordfreq.word_frequency(word, "en") for word in passage.words])
    assert np.array(control("frequency"))[rarest_last].tolist() == [1, 2, 3, 4, 5]
    assert control("shuffled") == control("shuffled") != control("shuffled", seed=1)
    assert sorted(control("shuffled")) == [1, 2, 3, 4, 5]


def test_a_control_reaches_the_batch(build, measured):
    plain, shuffled = (
        build([QUESTION], *measured, f"mask.control={name}")[1] for name in ("none", "shuffled")
    )
    assert not np.array_equal(plain.gaze.values, shuffled.gaze.values)
    np.testing.assert_allclose(np.sort(plain.gaze.values), np.sort(shuffled.gaze.values), rtol=1e-6)


def test_text_without_spaces_gets_no_gaze_until_it_is_divided(build, tmp_path):
    words = ["今天", "上午", "我们", "一起", "去了", "学校", "旁边", "的", "图书馆"]
    table = {"passage": "p", "word_index": range(9), "word": words, "trt": TRT[:9]}
    pd.DataFrame(table).to_csv(tmp_path / "gaze.csv", index=False)
    measured = "mask=standard_trt", f"gaze.path={tmp_path / 'gaze.csv'}", "gaze.questions=flat"
    for arguments in (measured, measured[:1]):
        with pytest.raises(InputError, match="spaces"):
            build([Question("q", Passage("p", "".join(words)), "哪里？")], *arguments)
    dataset = build([Question("q", Passage("p", " ".join(words)), "哪里？")], *measured)[1]
    np.testing.assert_array_equal(dataset.gaze.values[:9], TRT[:9])
