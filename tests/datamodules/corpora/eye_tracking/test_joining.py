import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from configs.errors import InputError
from datamodules.corpora.eye_tracking import join_questions, join_words
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question

TEXT = "The old wolf crossed the frozen river at dawn, and nobody in the village saw it go."
PASSAGE = Passage("wolf", TEXT)
WHO, WHEN = Question("q1", PASSAGE, "Who crossed the river?"), Question("q2", PASSAGE, "When did it cross?")
OTHER = Question("q3", Passage("bread", "Bread needs flour, water, salt and a great deal of time."), "What?")


def recording(id, text=TEXT, **columns):
    words = text.split()
    times = [100.0 + index for index in range(len(words))]
    return pd.DataFrame(
        {"passage": id, "word_index": range(len(words)), "word": words, "trt": times} | columns
    )


def takers(averaged, questions=(WHO, WHEN, OTHER)):
    words = join_questions(averaged.reset_index(drop=True), questions).words
    return dict(zip(words["passage"], words["item"], strict=True))


@pytest.mark.parametrize(
    ("recorded", "written", "sources"),
    [
        ("“It’s", "\"it's", [[2]]),
        ("51-year- old", "51-year-old", [[2, 3]]),
        ("NewYork", "New York", [[2], [2]]),
        ("Contrecceur", "Contrecœur", [[2]]),
        ("stop ,", "stop,", [[2, 3]]),
        ("= stop", "stop", [[3]]),
        ("stop", "now stop", [[], [2]]),
        ("cat", "dog", [[]]),
        ("[?] [?] of", "two words of", [[2], [3], [4]]),
    ],
)
def test_small_differences_are_repaired(recorded, written, sources):
    ours, theirs = (f"one two {middle} six seven eight".split() for middle in (recorded, written))
    join = join_words(ours, theirs)
    linked = [join.corpus[join.passage == index].tolist() for index in range(len(theirs))]
    assert (linked[2:-3], linked[-1]) == (sources, [len(ours) - 1])


def test_a_wrong_passage_names_the_first_word_that_differs():
    with pytest.raises(InputError, match="word 3 is 'woman' in the recording but 'wolf' in the text"):
        join_words(["The", "old", "woman", "baked", "the", "bread", "at", "home"], TEXT.split())


@given(
    cuts=st.sets(st.integers(1, len(TEXT) - 1), max_size=4), closed=st.sets(st.integers(0, 15), max_size=2)
)
def test_time_is_conserved_however_the_words_are_cut(cuts, closed):
    spaces = [i for i, letter in enumerate(TEXT) if letter == " "]
    gone = {spaces[n] for n in closed}
    cuts = {i for i in cuts if all(abs(i - space) > 12 for space in gone)}
    text = "".join(" " * (i in cuts) + letter for i, letter in enumerate(TEXT) if i not in gone)
    averaged = recording("q1", text)
    words = join_questions(averaged, [WHO]).words
    assert words["trt"].notna().all()
    assert words["trt"].sum() == pytest.approx(averaged["trt"].sum())


def test_a_split_word_adds_its_times_and_widths_but_not_its_first_fixations():
    averaged = recording("q1", TEXT.replace("frozen", "fro- zen"), left=10.0, right=40.0, top=0.0, bottom=9.0)
    joined = join_questions(averaged.assign(ffd=averaged["trt"]), [WHO])
    assert joined.words.loc[5, ["word", "trt", "ffd", "left", "right"]].tolist() == [
        "frozen",
        211,
        106,
        10,
        70,
    ]
    assert joined.by_question("trt")["q1"][6] == 107
    assert (joined.same_words, joined.corpus_words) == (16, 18)


def test_a_word_with_no_recording_is_missing_not_zero():
    words = join_questions(recording("q1", TEXT.replace("frozen ", ""), unit="ms"), [WHO]).words
    assert words["word"].tolist() == TEXT.split()
    assert words["trt"].isna().tolist() == [index == 5 for index in range(17)]
    assert set(words["unit"]) == {"ms"}


@pytest.mark.parametrize("id", ["wolf", "screen 7", "q3", "bread"])
def test_plain_reading_serves_every_question_on_its_text(id):
    assert takers(recording(id)) == {"q1": id, "q2": id}


def test_gaze_stays_with_its_own_question():
    assert takers(recording("q1")) == {"q1": "q1"}
    assert takers(recording("wolf", question="when did it cross")) == {"q2": "wolf"}
    assert takers(recording("x", question="Who crosed the river?")) == {"q1": "x"}
    assert takers(recording("x", question="Who crossed the road?")) == {}
    assert takers(recording("q1", question=WHEN.text)) == {"q2": "q1"}


def test_gaze_that_may_belong_to_an_absent_question_is_withheld():
    assert takers(pd.concat([recording("q9"), recording("q3", OTHER.passage.text)])) == {"q3": "q3"}
    assert takers(pd.concat([recording("a"), recording("b")])) == {}
    assert takers(recording("56e77cee00c9c71400d771ab"), [WHO]) == {}
    assert "another question" in join_questions(recording("x", accuracy=1.0), [WHO, WHEN]).unmatched["q1"]
    assert takers(recording("x", accuracy=1.0), [WHO]) == {"q1": "x"}


def test_only_the_nearest_version_of_a_text_takes_the_gaze():
    simpler = Question("q4", Passage("easy", TEXT.replace("frozen", "cold")), WHO.text)
    assert takers(recording("x"), [simpler, WHO]) == {"q1": "x"}


def test_what_found_no_partner_is_listed():
    joined = join_questions(recording("q3"), [OTHER, Question("q5", Passage("p", "Nothing else."))])
    assert "word 1 is 'The' in the recording but 'Bread'" in joined.unmatched["q3"]
    assert (joined.unmatched["q5"], joined.unused, joined.coverage) == ("no recording", ["q3"], 0)


def test_conditions_are_not_pooled():
    with pytest.raises(InputError, match="one of: a, b"):
        join_questions(pd.concat([recording("q1", condition="a"), recording("q1", condition="b")]), [WHO])
