import pytest

from configs.errors import InputError
from datamodules.corpora.eye_tracking import corpus_passages

HEAD = (
    "RECORDING_SESSION_LABEL,TRIAL_INDEX,item,CURRENT_FIX_INDEX,CURRENT_FIX_INTEREST_AREA_ID,"
    "CURRENT_FIX_INTEREST_AREA_LABEL,CURRENT_FIX_DURATION\n"
)
PATH = [
    (1, "The", 100),
    (1, "The", 50),
    (3, "wolf", 200),
    (".", ".", 70),
    (3, "wolf", 30),
    (2, "old", 150),
    (5, "home", 80),
]
ITEM = {"passage": "item"}


def report(path=PATH, reader="a"):
    rows = [f"{reader},1,p,{n},{id},{word},{time}\n" for n, (id, word, time) in enumerate(path, 1)]
    return "".join(reversed(rows))


@pytest.fixture(params=["lines", "table"])
def text(request, tmp_path):
    words = ["The", "old", "wolf", "ran", "home", "again"]
    table = "passage,word_index,word\n" + "".join(f"2,{i},{word}\n" for i, word in enumerate(words))
    lines = f"The other passage\n\n{' '.join(words)}\n"
    (tmp_path / "text.txt").write_text(lines if request.param == "lines" else table)
    return str(tmp_path / "text.txt")


def test_measures_worked_by_hand(read, text):
    corpus = read(HEAD + report(), text=text, first_pass_only=False)
    assert set(corpus.table["passage"]) == {"2"}
    assert corpus.table[
        ["word", "trt", "ffd", "gd", "gpt", "nfix", "first_pass_skip"]
    ].to_numpy().tolist() == [
        ["The", 150, 100, 150, 150, 2, 0],
        ["old", 150, 150, 150, 150, 1, 1],
        ["wolf", 230, 200, 200, 380, 2, 0],
        ["ran", 0, 0, 0, 0, 0, 1],
        ["home", 80, 80, 80, 80, 1, 0],
        ["again", 0, 0, 0, 0, 0, 1],
    ]
    assert corpus.repairs == {"fixations outside every word": 1}


def test_a_reader_whose_areas_are_shifted(read, text):
    path = [(1, "The", 100), (2, "old", 90), (3, "wo", 60), (4, "lf", 50), (6, "home", 80)]
    assert read(HEAD + report(path), text=text).table["trt"].tolist() == [100, 90, 110, 0, 80, 0]


def test_without_the_text_readers_fill_in_for_each_other(average):
    averaged = average(
        HEAD + report([(1, "The", 100), (3, "wolf", 200)]) + report([(4, "ran", 80)], "b"), columns=ITEM
    )
    assert averaged[["word", "trt"]].to_numpy().tolist() == [
        ["The", 50],
        ["[?]", 0],
        ["wolf", 100],
        ["ran", 40],
    ]
    with pytest.raises(InputError, match="text=FILE"):
        corpus_passages(averaged)


def test_a_report_that_cannot_be_placed_is_refused(read, text):
    with pytest.raises(InputError, match=r"columns\.passage=ITEM"):
        read(HEAD + report())
    with pytest.raises(InputError, match=r"word 2 is 'big' in the recording but '(old|other)"):
        read(HEAD + report([(1, "The", 100), (2, "big", 90), (3, "bear", 90)]), text=text)
    with pytest.raises(InputError, match="is no word number from 0 to the limit of 200,000"):
        read(HEAD + report([(9_000_000, "The", 100)]), columns=ITEM)
