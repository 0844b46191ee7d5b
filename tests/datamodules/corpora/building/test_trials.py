from collections import Counter

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from datamodules.corpora.building.trials import cut_trials, text_families, validation_sources


def table_of(**texts):
    rows = [(id, word) for id, text in texts.items() for word in text.split(" ")]
    return pd.DataFrame(rows, columns=["passage", "word"])


def cut(table, max_words=299):
    dropped = Counter()
    return cut_trials(table, max_words, dropped), +dropped


def test_cuts_fall_at_sentence_ends_and_not_after_titles():
    trials, dropped = cut(table_of(a="He met Mr. Smith there. They left at once.", b="It rained."), 6)
    assert {trial.passage.id: trial.passage.text for trial in trials} == {
        "a/1": "He met Mr. Smith there.",
        "a/2": "They left at once.",
        "b/1": "It rained.",
    }
    assert trials[2].rows.tolist() == [9, 10]
    assert not dropped


def test_the_sentence_column_decides_where_a_passage_has_it():
    table = table_of(a="one two three four five", b="six seven. eight nine")
    trials, _ = cut(table.assign(sentence=[0, 0, 0, 1, 1] + [np.nan] * 4), 3)
    assert [trial.passage.text for trial in trials] == [
        "one two three",
        "four five",
        "six seven.",
        "eight nine",
    ]


def test_what_is_dropped_is_counted():
    trials, dropped = cut(table_of(a="It  rained. No end comes to this one", b="It rained.", c=""), 4)
    assert [(trial.passage.text, trial.rows.tolist()) for trial in trials] == [("It rained.", [0, 2])]
    assert dropped == {
        "empty words dropped": 2,
        "sentences of over 4 words dropped": 1,
        "trials dropped as repeats of an earlier one's text": 1,
    }


@given(st.lists(st.integers(1, 299), min_size=1, max_size=20))
def test_trials_hold_every_word_once_in_whole_sentences(lengths):
    sentences = np.repeat(np.arange(len(lengths)), lengths)
    words = [f"w{index}" for index in range(len(sentences))]
    trials, _ = cut(pd.DataFrame({"passage": "a", "word": words, "sentence": sentences}))
    assert [word for trial in trials for word in trial.passage.words] == words
    assert max(len(trial.rows) for trial in trials) < 300
    assert sum(len(set(trial.sentences)) for trial in trials) == len(lengths)


def test_versions_of_one_text_form_a_family():
    text = "the river rose through the night and by morning the whole lower town stood under water"
    table = table_of(a=text, b="the river rose no further", c=text.title().replace("Water", "Vvater."))
    assert text_families(cut(table)[0]) == [{"a", "c"}, {"b"}]


@given(st.lists(st.integers(0, 30), min_size=1, max_size=30), st.integers(0, 9))
def test_the_split_comes_near_a_fifth_and_leaves_no_side_empty(counts, seed):
    questions = Counter({f"p{index}": count for index, count in enumerate(counts)})
    trials, _ = cut(table_of(**{id: f"text {id}" for id in questions}))
    held_out = sum(questions[id] for id in validation_sources(trials, questions, seed))
    if len(+questions) < 2:
        assert held_out == 0
    else:
        assert 0 < held_out < sum(counts)
        assert abs(held_out - sum(counts) / 5) <= max(counts)


def test_the_split_keeps_a_family_together_whatever_the_seed():
    shared = " ".join(f"w{index}" for index in range(12))
    texts = {f"p{index}": f"text {index}" for index in range(8)} | {
        "x": f"{shared} end",
        "y": f"start {shared}",
    }
    trials, _ = cut(table_of(**texts))
    splits = [validation_sources(trials, Counter(list(texts)), seed) for seed in range(30)]
    assert {len(split) for split in splits} == {2}
    assert {len(split & {"x", "y"}) for split in splits} == {0, 2}
