from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis.regression.inputs.reader_agreement import noise_ceiling, split_half
from analysis.regression.study import prepare_study
from configs.errors import InputError
from configs.schema.regress import RegressionOptions, Target


@pytest.mark.parametrize("target", [Target.density, Target.trt, Target.gd, Target.rereading, Target.fixprop])
def test_each_target_is_the_mean_over_correct_readers(synthetic, tmp_path, target):
    gaze = synthetic.gaze.assign(trt=lambda t: t["trt"].where(t["trt"] > 200, 0))
    gaze["gd"] = gaze["trt"].clip(upper=250)
    study = prepare_study(None, synthetic.corpus(tmp_path, gaze), RegressionOptions(target=target))
    rows = gaze.query("condition == 'question_last' and correct == 1 and passage == 'q7'")
    by_reader = {
        "density": rows["trt"] / (14 * 27 * rows["word"].str.len()),
        "rereading": rows["trt"] - rows["gd"],
        "fixprop": rows["trt"] > 0,
    }.get(target, rows.get(target))
    found = study.conditions["question_last"].words["target"][study.words["passage"] == "q7"]
    assert found.tolist() == pytest.approx(by_reader.groupby(rows["word_index"]).mean().tolist())


def test_relevance_is_the_rating_else_the_critical_span_else_the_answer(synthetic, tmp_path):
    marked = [replace(question, evidence=((0, 1),)) for question in synthetic.questions]
    rated = synthetic.corpus(tmp_path, synthetic.gaze.assign(relevance=lambda t: t["word_index"] / 10))
    position = synthetic.words["word_index"]
    for study, name, expected in [
        (prepare_study(synthetic.questions), "the answer span", synthetic.relevant),
        (prepare_study(marked), "the critical span", position == 0),
        (prepare_study(marked, rated), "the corpus's rating", position / 10),
    ]:
        assert study.relevance == name
        assert study.words["relevance"].to_numpy() == pytest.approx(np.asarray(expected, float))


def test_types_come_from_the_corpus_else_the_questions_else_the_tagger(synthetic, tmp_path):
    untyped = [replace(question, type="", text="Why did it rain?") for question in synthetic.questions]
    tagged = prepare_study(untyped)
    assert set(tagged.words["type"]) == {"Cause"} and "rule-based tagger" in " ".join(tagged.notes)
    assert set(prepare_study(synthetic.questions).words["type"]) == {"Fact", "Theme"}
    corpus = synthetic.corpus(tmp_path, synthetic.gaze.assign(question_type="GLOBAL"))
    assert set(prepare_study(untyped, corpus).words["type"]) == {"global"}


def test_conditions_with_different_words_keep_their_own(synthetic, tmp_path):
    gaze = synthetic.gaze.query("not (condition == 'question_last' and passage == 'q1' and word_index == 39)")
    study = prepare_study(None, synthetic.corpus(tmp_path, gaze))
    for name, condition in study.conditions.items():
        expected = gaze[(gaze["condition"] == name) & (gaze["correct"] == 1)]
        found = study.words.join(condition.words, how="inner")
        by_word = expected.groupby("word")["trt"].mean()
        pd.testing.assert_series_equal(found.groupby("word")["trt"].mean(), by_word)
    assert len(study.questions) == 25


def test_questions_on_one_text_count_as_one_text(synthetic):
    first = synthetic.questions[:3]
    again = [
        replace(q, id=f"{q.id}b", passage=replace(q.passage, text=q.passage.text.upper())) for q in first
    ]
    with pytest.raises(InputError, match=r"5 folds need 5 different texts, but only 3 .* folds=3"):
        prepare_study(first + again)


def test_versions_of_one_text_count_as_one_text(synthetic):
    first = synthetic.questions[1]
    simpler = replace(first, id="simpler", passage=replace(first.passage, text=f"{first.passage.text} So."))
    texts = prepare_study([*synthetic.questions, simpler]).words.groupby("passage")["text"].first()
    assert texts["simpler"] == texts[first.id] and texts.nunique() == len(synthetic.questions)


def test_text_without_spaces_is_refused(synthetic):
    first, *rest = synthetic.questions
    unspaced = replace(first.passage, text="今天早上我们在河边看见了很多鸟")
    with pytest.raises(InputError, match="q0 has no spaces"):
        prepare_study([replace(first, passage=unspaced), *rest])


def test_predicted_gaze_never_stands_for_human_gaze(synthetic, tmp_path):
    with pytest.raises(InputError, match="predicted gaze"):
        prepare_study(None, synthetic.corpus(tmp_path, synthetic.gaze.assign(source="predicted")))
    source = np.where(synthetic.gaze["condition"] == "question_last", "predicted", "measured")
    study = prepare_study(None, synthetic.corpus(tmp_path, synthetic.gaze.assign(source=source)))
    assert list(study.conditions) == ["question_first"]
    assert study.ledger.table()["step"].tolist().count("predicted gaze") == 1


def test_a_measure_that_the_corpus_lacks_is_refused(synthetic, tmp_path):
    with pytest.raises(InputError, match=r"target=rereading needs gd.* trt"):
        prepare_study(None, synthetic.corpus(tmp_path), RegressionOptions(target=Target.rereading))


def test_the_ceiling_is_what_the_true_signal_scores():
    random = np.random.default_rng(0)
    signal = random.normal(size=20_000)
    readers = signal + 3 * random.normal(size=(10, len(signal)))
    ceiling = noise_ceiling(pd.Series([split_half(readers, random)]))[0]
    assert ceiling == pytest.approx(np.corrcoef(signal, readers.mean(axis=0))[0, 1], abs=0.01)
    assert np.isnan(split_half(readers[:1], random))
