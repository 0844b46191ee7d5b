import pytest

from datamodules.corpora.passages import Passage
from datamodules.corpora.question_types import question_types, tag_question
from datamodules.corpora.questions import Question


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Why did Ann leave?", "Cause"),
        ("Ann left BECAUSE  _  .", "Cause"),
        ("When did Ann leave?", "Fact"),
        ("What is the title of Ann's book?", "Fact"),
        ("What was the purpose of the tunnel?", "Fact"),
        ("What does the passage say about tunnels?", "Fact"),
        ("It can be inferred that Ann left because _ .", "Inference"),
        ("What can we learn from the last line?", "Inference"),
        ("What is the passage  mainly about?", "Theme"),
        ("The main idea of the text is _ .", "Theme"),
        ("Which would be the best title?", "Title"),
        ("Why did the author write this passage?", "Purpose"),
        ("The writer’s main purpose is to _ .", "Purpose"),
        (" ", ""),
    ],
)
def test_tag_question(text, expected):
    assert tag_question(text) == expected


def test_the_data_wins_and_the_source_is_named():
    passage = Passage("p", "Text.")
    given, bare, alone = (
        Question("1", passage, "Why?", type="Theme"),
        Question("2", passage, "Why?"),
        Question("3", passage),
    )
    assert question_types([given, alone]) == (["Theme", ""], "the data")
    assert question_types([bare]) == (["Cause"], "the rule-based tagger")
    assert question_types([given, bare]) == (["Theme", "Cause"], "the data and the rule-based tagger")
