import pytest

from datamodules.corpora.qa import fill_option


@pytest.mark.parametrize(
    ("question", "option", "filled"),
    [
        ("Who came?", "Ann", "Who came? Ann"),
        ("Who came?", "Ann; Bo", "Who came? Ann; Bo"),
        ("He went  _  .", "home", "He went home."),
        ("He went ____ at six.", "home", "He went home at six."),
        ("_  came first.", "Ann", "Ann came first."),
        ("A child who_will read.", "tries", "A child who tries will read."),
        ("Who came?   _", "Ann", "Who came? Ann"),
        ("She said _ .", "stay; wait", "She said stay; wait."),
        ("From  _  to  _  .", "Ann;Bo", "From Ann to Bo."),
        ("It has _ pupils and _ staff.", "1;400; 140", "It has 1;400 pupils and 140 staff."),
        ("From _ to _ .", "nowhere", "From nowhere to _."),
        ("Type _ .", r"C:\1\g<0>\n", r"Type C:\1\g<0>\n."),
        ("Use _ or _ .", "a_b; c", "Use a_b or c."),
        ("", "Ann", "Ann"),
    ],
)
def test_fill_option(question, option, filled):
    assert fill_option(question, option) == filled
