import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lightning_modules.predictors.lexical import features
from lightning_modules.predictors.lexical.features import lexical_features

FIRST = ["Dr.", "Watson", "opened", "the", "well-worn", "door."]
SECOND = ["Nobody,", "he", "saw,", "was", "in."]


def test_a_passage_is_the_sum_of_its_sentences():
    np.testing.assert_array_equal(lexical_features([FIRST + SECOND]), lexical_features([FIRST, SECOND]))


def test_a_title_does_not_end_a_sentence():
    assert not np.array_equal(lexical_features([FIRST])[1:], lexical_features([FIRST[1:]]))


def test_a_word_sees_one_word_back_and_two_ahead():
    words = ["the"] * 9
    changed = lexical_features([words]) != lexical_features([[*words[:4], "Xylophone", *words[5:]]])
    assert np.flatnonzero(changed.any(axis=1)).tolist() == [2, 3, 4, 5]


@given(st.lists(st.lists(st.sampled_from([*FIRST, "", "…"]) | st.text(), max_size=6), min_size=1, max_size=6))
def test_texts_do_not_affect_each_other(texts):
    together = lexical_features(texts)
    assert len(together) == sum(map(len, texts))
    assert np.all(np.abs(together) <= 5)
    np.testing.assert_array_equal(together, np.concatenate([lexical_features([text]) for text in texts]))


def test_chunks_leave_no_trace(monkeypatch):
    texts = [FIRST, [], SECOND[:3], FIRST + SECOND, ["a"]]
    whole = lexical_features(texts)
    monkeypatch.setattr(features, "CHUNK_WORDS", 4)
    assert len(list(features.feature_chunks(texts))) > 2
    np.testing.assert_array_equal(lexical_features(texts), whole)
