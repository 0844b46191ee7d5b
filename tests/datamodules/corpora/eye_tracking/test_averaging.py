import numpy as np
import pytest

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking import (
    CMCL_MEASURES,
    corpus_passages,
    predicted_table,
    read_corpus,
    write_word_table,
)
from datamodules.corpora.passages import Passage

SKIPS = "reader,passage,word_index,word,trt,nfix\na,p,0,x,200,2\nb,p,0,x,0,0\nc,p,0,x,,\nd,q,0,y,90,1\n"
TASK = """reader,condition,correct,passage,word_index,word,trt
a,first,1,p,1,y,100
a,first,1,p,0,x,200
b,first,0,p,0,x,400
b,first,0,p,1,y,500
c,after,1,p,0,x,700
c,after,0,q,0,z,800
"""


def test_skipped_is_not_absent(average):
    columns = ["trt", "nfix", "fixprop", "readers"]
    assert average(SKIPS).loc[0, columns].tolist() == [100, 1, 0.5, 2]
    assert average(SKIPS, skips_as_zero=False).loc[0, columns].tolist() == [200, 1, 0.5, 2]


def test_conditions_stay_apart_and_wrong_answers_stay_out(average, read):
    rows = average(TASK)[["condition", "word", "trt", "accuracy"]].to_numpy().tolist()
    assert rows == [["after", "x", 700, 1], ["first", "x", 200, 0.5], ["first", "y", 100, 0.5]]
    assert average(TASK, correct_only=False)["trt"].tolist() == [700, 800, 300, 300]
    assert read(TASK).repairs["passages with no correct reader left out of averages"] == 1


def test_one_condition_is_chosen(average):
    assert average(TASK, condition="After")["trt"].tolist() == [700]
    with pytest.raises(InputError, match="Choose from: after, first"):
        average(TASK, condition="before")


def test_passages_keep_the_corpus_words(average):
    (passage,) = corpus_passages(
        average("passage,word_index,word,trt\np,0,New York,200\np,1,,90\np,2,is,80\n")
    )
    assert (passage.id, passage.words) == ("p", ["New York", "", "is"])


def test_predictions_read_back_as_predictions(tmp_path):
    values = np.arange(15).reshape(3, 5) / 2
    write_word_table(predicted_table([Passage("p", "a b"), Passage("q", "c")], values), tmp_path / "p.csv")
    table = read_corpus([tmp_path / "p.csv"], CorpusOptions()).table
    assert table[list(CMCL_MEASURES)].to_numpy().tolist() == values.tolist()
    assert table.loc[2, ["passage", "word_index", "source", "unit"]].tolist() == ["q", 0, "predicted", "cmcl"]


@pytest.mark.parametrize("step", [1, -1])
def test_the_box_does_not_depend_on_the_order_of_the_rows(average, step):
    rows = ["ann,p,0,x,200,10\n", "bob,p,0,x,100,50\n"][::step]
    assert average("reader,passage,word_index,word,trt,left\n" + "".join(rows))["left"].tolist() == [10]
