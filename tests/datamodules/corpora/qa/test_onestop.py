from collections import Counter

import pandas as pd
import pytest

from configs.errors import InputError
from datamodules.corpora.qa import locate, read_questions


def article(id, spans=(0, 0, 2, 3)):
    levels = {
        level: {"context": f"Zero one  two {id}.", "a_spans": [spans]} for level in ("Adv", "Int", "Ele")
    }
    question = {"question": "Which?", "answers": ["right", "b", "c", "d"], "q_ind": 0}
    return {"article_id": id, "paragraphs": [{"paragraph_id": 1, "qas": [question], **levels}]}


@pytest.fixture
def articles():
    return [article(f"1_{number}") for number in range(10)]


def test_ids_evidence_and_shuffled_options(save, articles):
    questions = read_questions(save({"data": articles})).questions
    assert [(q.id, q.passage.id, q.level) for q in questions[:2]] == [
        ("1_0_1_Adv_0", "1_0_1_Adv", "Adv"),
        ("1_0_1_Int_0", "1_0_1_Int", "Int"),
    ]
    assert [questions[0].passage.text[slice(*span)] for span in questions[0].evidence] == ["Zero", "two 1_0."]
    assert {(q.answer_text, *sorted(q.options)) for q in questions} == {("right", "b", "c", "d", "right")}
    assert len({question.label for question in questions}) > 2


def test_the_split_is_by_article_whatever_the_order(save, articles):
    def split(name, data):
        folder = save({"data": data}, "onestop_qa.json").parent
        return set(locate("onestop_qa", name, path=folder, level="ele").read().questions)

    train, validation = split("train", articles), split("validation", articles)
    assert {question.id for question in validation} == {"1_0_1_Ele_0", "1_5_1_Ele_0"}
    assert len(train) == 8
    assert not train & validation
    assert split("validation", articles[::-1]) == validation


def test_damage_is_named(save):
    with pytest.raises(InputError, match="1_1_1_Adv_0: its critical span"):
        read_questions(save({"data": [article("1_1", spans=(2, 4))]}))
    with pytest.raises(InputError, match=r"layout of onestop_qa\.json"):
        locate("onestop_qa", "train", path=save({"data": [{"paragraphs": []}]})).read()


def test_the_release(real_data):
    questions = read_questions(real_data / "onestop" / "onestop_qa.json").questions
    assert Counter(question.level for question in questions) == {"Adv": 486, "Int": 486, "Ele": 486}
    assert all(question.passage.id == question.id.rpartition("_")[0] for question in questions)
    assert all(0.2 < count / 1458 < 0.3 for count in Counter(q.label for q in questions).values())

    report = pd.read_csv(real_data / "onestop" / "interest_areas.csv", keep_default_na=False)
    trial = report[report.unique_trial_id == "l37_1129_2_2_1_Adv_r0"].sort_values("IA_ID")
    (question,) = (q for q in questions if (q.passage.id, q.text) == ("2_2_1_Adv", trial.question.iloc[0]))
    assert question.passage.words_within(question.evidence).tolist() == trial.is_in_aspan.tolist()
