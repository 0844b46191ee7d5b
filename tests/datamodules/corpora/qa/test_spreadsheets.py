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
        ("context,question,answer,a,b,c\nText.,Who?,A,x,,z\n", "row 2 lacks option_b"),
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
