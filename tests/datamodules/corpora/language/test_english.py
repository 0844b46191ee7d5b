import json

import pytest

from datamodules.corpora.language.english import why_not_english

FOREIGN = [
    ("German", "Der alte Mann ging am Abend in die Stadt, weil er dort seine Tochter besuchen wollte."),
    ("Dutch", "De oude man ging in de avond naar de stad, omdat hij daar zijn dochter wilde bezoeken."),
    ("French", "Le vieil homme est allé en ville le soir, parce qu'il voulait y voir sa fille."),
    ("Spanish", "El anciano fue a la ciudad por la tarde, porque quería visitar allí a su hija."),
    ("Latin alphabet", "Вечером старик пошёл в город, потому что хотел навестить дочь."),
    ("Latin alphabet", "老人晚上进城去了，因为他想看望他的女儿。"),
    ("Latin alphabet", "老人は娘に会いたかったので、夕方に町へ行きました。"),
    ("Latin alphabet", "ชายชราเข้าเมืองในตอนเย็น เพราะเขาอยากไปเยี่ยมลูกสาว"),
    ("no spaces", "Theoldmanwenttotownintheeveningbecausehewantedtoseehisdaughter."),
    ("common in English", "Vanha mies meni illalla kaupunkiin, koska hän halusi tavata tyttärensä. " * 3),
]
ENGLISH = [
    "Hello",
    "Who wrote Die Zauberflöte?",
    "Phosphofructokinase phosphorylates fructose-6-phosphate.",
    "Beijing (北京) is the capital.",
    "See https://example.org/" + "x" * 200 + " now",
    "1914 - 1918",
    "",
]


@pytest.mark.parametrize(("cause", "text"), FOREIGN)
def test_other_languages_are_told_with_their_cause(cause, text):
    assert cause in why_not_english([text.split()])


@pytest.mark.parametrize("text", ENGLISH)
def test_short_and_odd_english_passes(text):
    assert why_not_english([text.split()]) is None


def test_the_whole_decides_and_not_its_start():
    english, german = ["The", "old", "man", "went", "to", "town", "at", "night."], FOREIGN[0][1].split()
    assert why_not_english([german] * 600 + [english] * 20_000) is None
    assert "German" in why_not_english([english] * 600 + [german] * 20_000)


@pytest.mark.parametrize("text", [text for _, text in FOREIGN[:5] + FOREIGN[-1:]])
def test_one_foreign_passage_among_english_ones_is_named(text):
    english = "The old man went to town at night, because he wanted to see his daughter. " * 3
    assert text[:20] in why_not_english([english.split()] * 200 + [text.split() * 3])


def test_every_squad_article_passes(real_data):
    articles = json.loads((real_data / "squad" / "dev-v1.1.json").read_text(encoding="utf-8"))["data"]
    assert len(articles) == 48
    for article in articles:
        assert why_not_english([paragraph["context"].split() for paragraph in article["paragraphs"]]) is None
