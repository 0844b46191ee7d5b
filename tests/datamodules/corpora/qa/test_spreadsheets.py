import pandas as pd
import pytest

from configs.errors import InputError
from datamodules.corpora.qa import read_questions


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
@pytest.mark.parametrize("option_columns", [("Option A", "option_b", "OPTION-C"), ("A", "B", "C")])
def test_a_spreadsheet_gives_the_same_questions_as_json(suffix, option_columns, save, span_row, choice_row):
    context = span_row["context"]
    table = pd.DataFrame(
        [
            ["q1", context, "When?", 1843, 31, "", "", ""],
            ["q2", context, " Who? ", "b", None, "Bo", "Ada", "Cy"],
            ["q3", context, "Who?", "A", None, "None", "NA", ""],
        ],
        columns=["ID", "Context", "Question", "Answer", "Answer start", *option_columns],
    )
    path = save("", f"questions{suffix}")
    if suffix == ".xlsx":
        table.to_excel(path, index=False)
    else:
        table.to_csv(path, sep="\t" if suffix == ".tsv" else ";", index=False)
    shorter = choice_row | {"id": "q3", "options": ["None", "NA"], "answer": "A"}
    assert read_questions(path) == read_questions(save([span_row, choice_row, shorter]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "context,question,answer,a,b,c\nText.,Who?,A,x,,z\n",
            "question 1 .* lacks option_b but has option C",
        ),
        (
            "context,question,answer,options\nText.,Who?,A,['x' 'y']\n",
            "a cell cannot hold the list 'options'",
        ),
        ("context,question,answer\nText.,Who?,B\n", "question 1 .* no options"),
    ],
)
def test_unclear_options_are_refused(text, message, save):
    with pytest.raises(InputError, match=f"a.csv: {message}"):
        read_questions(save(text, "a.csv"))


def test_a_damaged_spreadsheet_is_read_or_named(save, damaged):
    whole = b'context,question,answer,answer_start,a,b\n"Ada, 36.",Who?,Ada,0,,\nBo ran.,Who?,B,,Al,Bo\n'
    for content in damaged(whole):
        try:
            assert all(question.answer_text for question in read_questions(save(content, "a.csv")).questions)
        except InputError as error:
            assert "a.csv" in str(error)


@pytest.mark.parametrize(("name", "encoding"), [("a.tsv", "utf-8"), ("a.txt", "utf-16")])
def test_excels_tab_separated_text_keeps_paragraphs(save, name, encoding):
    text = 'context\tquestion\tanswer\r\n"Ada said ""no"".\nBo left."\tWho left?\tBo\r\n'
    (question,) = read_questions(save(text.encode(encoding), name)).questions
    assert (question.passage.text, question.answers) == ('Ada said "no".\nBo left.', (("Bo", 15, 17),))


def test_a_spreadsheets_columns_mean_the_same_in_json_and_parquet(save):
    row = {"Passage": "Bo ran.", "Question": "Who?", "Option A": "Al", "B": "Bo", "Answer": "b"}
    table = pd.DataFrame([row | {"Question Type": "Fact"}])
    parquet = save("", "a.parquet")
    table.to_parquet(parquet)
    for path in (parquet, save(table.to_json(orient="records")), save(table.to_csv(), "a.csv")):
        (question,) = read_questions(path).questions
        assert (question.options, question.label, question.type) == (("Al", "Bo"), 1, "Fact")


def test_rs_row_number_column_is_no_option(save):
    assert (
        not read_questions(save("X,context,question,answer\n1,Bo ran.,Who?,Bo\n", "a.csv"))
        .questions[0]
        .options
    )
