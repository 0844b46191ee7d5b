from collections import Counter
from itertools import pairwise

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datamodules.corpora.building.answer_spans import pick_answers
from datamodules.corpora.building.trials import cut_trials


def pick(words, most=9):
    (trial,) = cut_trials(pd.DataFrame({"passage": "a", "word": words}), 299, Counter())
    return pick_answers(trial, most)


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("She met Mr. John Cavendish on 7 June 1914.", ["Mr. John Cavendish", "7 June 1914"]),
        ("They went to Paris, Rome (and Oslo).", ["Paris", "Rome", "Oslo"]),
        ("It was sold for $4,000 after fifteen years.", ["$4,000", "fifteen years"]),
        ("Suddenly the old boathouse collapsed, I think.", ["old boathouse"]),
        ("Marie Curie was not there then.", ["Marie Curie"]),
        ("He was in Paris, and PARIS was not in Peru.", ["Peru"]),
        ("To Paris!", []),
    ],
)
def test_answers_are_names_numbers_and_phrases_that_occur_once(text, answers):
    assert [candidate.answer.text for candidate in pick(text.split())] == answers


def test_names_come_first_and_then_rare_phrases():
    words = ["He", "took", "the", "car", "and", "the", "harpsichord", "to", "London."]
    assert [candidate.answer.text for candidate in pick(words, 2)] == ["harpsichord", "London"]


def test_a_candidate_quotes_its_own_sentence():
    (candidate,) = pick(["It", "rained.", "We", "all", "left", "Oslo", "then"])
    assert candidate.quotes() == {
        "answer": "Oslo",
        "sentence": "We all left Oslo then.",
        "before": "We all left ",
        "after": " then.",
    }


@given(
    st.lists(st.sampled_from(["the", "in", "Oslo", "Bay,", "(12)", "red", "ship.", "—", "a b"]) | st.text())
)
def test_any_words_give_true_spans_that_do_not_overlap(words):
    picked = pick(["So", *words])
    for trial, (text, start, end), (first, last) in picked:
        assert text == trial.passage.text[start:end] == text.strip() != ""
        assert first <= start < end <= last
    assert all(one.answer.end <= other.answer.start for one, other in pairwise(picked))
