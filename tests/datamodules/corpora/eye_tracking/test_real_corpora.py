import pandas as pd
import pytest

from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking import average_readers, corpus_questions, join_questions, read_corpus
from datamodules.corpora.qa import read_questions


def load(path, **options):
    corpus = read_corpus([path], CorpusOptions(**options))
    return corpus, average_readers(corpus.table, CorpusOptions(**options))


@pytest.mark.parametrize(
    ("name", "layout", "rows", "passages"),
    [
        ("onestop/interest_areas_all_columns.csv", "OneStop", 424, 2),
        ("provo", "Provo", 84 * 57, 1),
        ("cmcl2021", "CMCL", 18_395, 600 + 200 + 134),
    ],
)
def test_it_loads(real_data, name, layout, rows, passages):
    corpus, averaged = load(real_data / name)
    assert (corpus.layouts, len(corpus.table), averaged["passage"].nunique()) == ((layout,), rows, passages)


def test_geco_averages_equal_those_of_pandas(real_data):
    averaged = load(real_data / "geco")[1].set_index(["passage", "word_index"]).sort_index()
    raw = pd.read_csv(real_data / "geco/gaze.csv.gz", keep_default_na=False).groupby(
        ["passage", "word_index"]
    )
    assert averaged["trt"].tolist() == pytest.approx(raw["trt"].mean().tolist())
    assert averaged["word"].tolist() == raw["word"].first().tolist()


@pytest.mark.parametrize("with_text", [True, False])
def test_measures_from_fixations_equal_data_viewers(real_data, with_text):
    areas = real_data / "onestop/interest_areas.csv"
    computed = load(real_data / "onestop/fixations.csv", text=str(areas) if with_text else None)[0].table
    both = computed.merge(load(areas)[0].table, on=["reader", "passage", "word_index"])
    assert len(both) == 2 * 1307
    for name in ("trt", "ffd", "gd", "gpt", "nfix", "first_pass_skip"):
        assert both[f"{name}_x"].tolist() == both[f"{name}_y"].tolist(), name


def test_onestop_joins_to_its_questions_and_agrees_on_the_critical_words(real_data):
    corpus, averaged = load(real_data / "onestop/interest_areas.csv")
    questions = {q.id: q for q in read_questions(real_data / "onestop/onestop_qa.json").questions}
    joined = join_questions(averaged, list(questions.values()))
    assert (len(joined.by_question("trt")), len(corpus_questions(corpus)), joined.coverage) == (12, 12, 1)
    for id, critical in joined.by_question("critical").items():
        assert critical.tolist() == questions[id].passage.words_within(questions[id].evidence).tolist()


@pytest.mark.parametrize(("condition", "items"), [("question_first", 94), ("question_after", 79)])
def test_webqamgaze_joins(real_data, condition, items):
    averaged = load(real_data / "webqamgaze/gaze.csv.gz", condition=condition, correct_only=False)[1]
    joined = join_questions(averaged, read_questions(real_data / "webqamgaze/questions.json").questions)
    assert joined.corpus_words == len(averaged)
    assert joined.coverage >= 0.98
    assert joined.words["passage"].nunique() == items
    assert (joined.words["passage"] == joined.words["item"]).all()
