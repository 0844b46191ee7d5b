import pickle
import random
import subprocess
import sys

import numpy as np
import pytest

from configs.errors import InputError
from datamodules.corpora.qa import locate, read_questions


def row(id, **change):
    return {
        "id": id,
        "context": "Ada wrote it.",
        "contexttrt": [210.0, 0.0, 95.5],
        "question": "Who wrote?",
        "questiontrt": [3.0, 6.0],
        "answers": {"answer_start": [0], "text": ["Ada"]},
    } | change


def dataset(*rows):
    import datasets

    return datasets.Dataset.from_list(list(rows))


def test_gaze_follows_its_question_past_a_dropped_row(save):
    rows = row("a", contexttrt=[1.0]), row("b"), row("c", questiontrt=[1.0]), row("d", questiontrt=[1.0, 2.0])
    found = read_questions(save(pickle.dumps(dataset(*rows)), "train.pkl"))
    assert [question.id for question in found.questions] == list(found.trt) == ["b", "d"]
    assert found.trt["b"].passage.tolist() == [210, 0, 95.5]
    assert found.trt["d"].question.tolist() == [1, 2]
    assert found.repairs == {"questions dropped because their gaze does not fit their text": 2}


def test_a_selection_of_rows_is_honoured(save):
    selection = dataset(row("a"), row("b"), row("c")).select([2, 0])
    assert [q.id for q in read_questions(save(pickle.dumps(selection), "a.pkl")).questions] == ["c", "a"]


@pytest.mark.parametrize("value", [-1.0, float("nan"), float("inf"), 1e300, None])
def test_impossible_gaze_is_refused_by_name(value, save):
    with pytest.raises(InputError, match=r"a\.pkl: question b: 'contexttrt' is .* at word 1"):
        read_questions(save(pickle.dumps(dataset(row("a"), row("b", contexttrt=[1.0, value, 1.0]))), "a.pkl"))


def test_a_pickle_cannot_call_other_functions(save, tmp_path):
    marker = tmp_path / "made"
    with pytest.raises(InputError, match=r"asks for os\.mkdir, which is not allowed"):
        read_questions(save(f"cos\nmkdir\n(V{marker}\ntR.", "a.pkl"))
    assert not marker.exists()


def test_other_and_cut_pickles_are_refused(save):
    whole, rng = pickle.dumps(dataset(row("a"))), random.Random(0)
    for data in [pickle.dumps([1]), *(whole[: rng.randrange(len(whole))] for _ in range(50))]:
        with pytest.raises(InputError, match="damaged or no gaze_qa file"):
            read_questions(save(data, "a.pkl"))


def test_reading_does_not_import_datasets(save, request):
    path = save(pickle.dumps(dataset(row("a"))), "a.pkl")
    code = "import sys, datamodules.corpora.qa as qa; qa.read_questions(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, path], cwd=request.config.rootpath).split()
    assert b"pyarrow" in modules
    assert b"datasets" not in modules


def test_the_release(real_data):
    train, validation = (
        locate("gaze_qa", s, path=real_data / "gaze_qa").read() for s in ("train", "validation")
    )
    assert (len(train.questions), len(validation.questions)) == (1638, 411)
    seen = {question.passage.text for question in train.questions}
    assert sum(question.passage.text in seen for question in validation.questions) == 288
    assert train.repairs + validation.repairs == {
        "questions dropped because their gaze does not fit their text": 2,
        "answers matched to their passage in another letter case": 382,
        "answers moved to their text": 17,
    }
    for found in (train, validation):
        for question in found.questions:
            ((text, start, end),) = question.answers
            assert question.passage.text[start:end].lower() == text.lower().strip()
            assert found.trt[question.id].passage.shape == (len(question.passage.words),)
            assert found.trt[question.id].question.dtype == np.float32


def test_a_wild_memo_index_is_refused_before_unpickling(save):
    with pytest.raises(InputError, match="memo index is out of range"):
        read_questions(save(b"Nr" + (1_000_000).to_bytes(4, "little") + b".", "a.pkl"))


def test_a_damaged_pickle_is_read_or_named(save, damaged):
    for content in damaged(pickle.dumps(dataset(row("a"), row("b")).select([1, 0]))):
        try:
            assert read_questions(save(content, "a.pkl")).trt
        except InputError as error:
            assert "a.pkl" in str(error)
