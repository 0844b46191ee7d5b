"""The bundled sample's files, read as plain JSON so that no reader can repair a fault in them."""

import json
from collections import Counter
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parents[3] / "datamodules" / "corpora" / "sample"
PASSAGE_COUNTS = {"train": 48, "validation": 12}
SPAN_TYPES = {"Cause", "Fact"}
ALL_TYPES = SPAN_TYPES | {"Inference", "Theme", "Title", "Purpose"}

each_split = pytest.mark.parametrize("split", PASSAGE_COUNTS)


def document(split):
    return json.loads((SAMPLE / f"{split}.json").read_text(encoding="utf-8"))


def passages(*splits):
    return [
        passage
        for split in splits
        for article in document(split)["data"]
        for passage in article["paragraphs"]
    ]


def questions(*splits, having="id"):
    return [question for passage in passages(*splits) for question in passage["qas"] if having in question]


@each_split
def test_says_that_it_is_model_written(split):
    assert document(split)["version"] == "1.1"
    assert document(split)["description"].startswith("Model-written")


@each_split
def test_each_passage_has_five_span_and_two_choice_questions(split):
    assert len(passages(split)) == PASSAGE_COUNTS[split]
    for passage in passages(split):
        assert 70 <= len(passage["context"].split()) <= 120
        kinds = Counter(("answers" in question, "options" in question) for question in passage["qas"])
        assert kinds == {(True, False): 5, (False, True): 2}


def test_no_passage_or_id_repeats_within_or_across_splits():
    assert len({passage["context"] for passage in passages(*PASSAGE_COUNTS)}) == 60
    assert len({question["id"] for question in questions(*PASSAGE_COUNTS)}) == 420


@each_split
def test_evidence_is_a_sentence_that_occurs_once(split):
    for passage in passages(split):
        for question in passage["qas"]:
            before, after = passage["context"].split(question["evidence"])
            assert not before or before.endswith((". ", "? ", "! ", "” ", "\n")), question["id"]
            assert not after or question["evidence"].endswith((".", "?", "!", "”")), question["id"]


@each_split
def test_span_answers_lie_at_their_offsets_inside_the_evidence(split):
    for passage in passages(split):
        for question in passage["qas"]:
            evidence_start = passage["context"].index(question["evidence"])
            for answer in question.get("answers", []):
                start, end = answer["answer_start"], answer["answer_start"] + len(answer["text"])
                assert passage["context"][start:end] == answer["text"], question["id"]
                assert evidence_start <= start < end <= evidence_start + len(question["evidence"])
                assert 1 <= len(answer["text"].split()) <= 10


@each_split
def test_every_question_type_is_in_each_split(split):
    assert {question["question_type"] for question in questions(split, having="answers")} == SPAN_TYPES
    assert {question["question_type"] for question in questions(split, having="options")} == ALL_TYPES


def test_choice_questions_are_even_across_types_and_a_fifth_are_cloze():
    choices = questions(*PASSAGE_COUNTS, having="options")
    assert Counter(question["question_type"] for question in choices) == dict.fromkeys(ALL_TYPES, 20)
    assert 20 <= sum("_" in question["question"] for question in choices) <= 28


@each_split
def test_right_letters_are_balanced_over_four_distinct_options(split):
    choices = questions(split, having="options")
    assert all(len(question["options"]) == len(set(question["options"])) == 4 for question in choices)
    assert Counter(question["answer"] for question in choices) == dict.fromkeys("ABCD", len(choices) // 4)


@each_split
@pytest.mark.parametrize("pick", [min, max])
def test_option_length_does_not_give_the_answer_away(split, pick):
    choices = questions(split, having="options")
    right = sum(
        pick(question["options"], key=len) == question["options"]["ABCD".index(question["answer"])]
        for question in choices
    )
    assert right / len(choices) <= 1 / 3
