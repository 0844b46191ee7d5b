import json

import pytest

from datamodules.corpora.language.detection import why_not_in

TEXTS = {
    "en": "The ferry leaves at noon, because the captain wants to have breakfast before he goes to work.",
    "de": "Die Fähre legt mittags ab, weil der Kapitän vorher noch frühstücken möchte.",
    "nl": "De veerboot vertrekt om twaalf uur, omdat de kapitein eerst nog wil ontbijten.",
    "ru": "Паром отходит в полдень, потому что капитан хочет сначала позавтракать.",
    "zh": "渡轮 每天 中午 从 港口 出发， 因为 船长 想 先 吃 早餐。",
}


@pytest.mark.parametrize("known", TEXTS)
def test_a_predictor_takes_only_its_own_language(known):
    assert [code for code, text in TEXTS.items() if why_not_in(known, [text.split()]) is None] == [known]


def test_a_language_is_not_refused_for_its_close_relatives():
    croatian = "Trajekt polazi u podne jer kapetan prije toga želi doručkovati sa svojom obitelji."
    assert why_not_in("hr", [croatian.split()]) is None
    assert "'en' than 'hr'" in why_not_in("hr", [TEXTS["en"].split()])


@pytest.mark.parametrize("known", ["en", "zh"])
def test_undivided_text_is_refused_however_much_else_there_is(known):
    texts = [*[TEXTS[known].split()] * 50, [TEXTS["zh"].replace(" ", "")]]
    assert "'渡轮每天" in why_not_in(known, texts)


FOREIGN = {
    "de": "Der alte Mann ging am Abend in die Stadt, weil er dort seine Tochter besuchen wollte.",
    "fr": "Le vieil homme est allé en ville le soir, parce qu'il voulait y voir sa fille.",
    "es": "El anciano fue a la ciudad por la tarde, porque quería visitar allí a su hija.",
    "ru": "Вечером старик пошёл в город, потому что хотел навестить дочь.",
    "fi": "Vanha mies meni illalla kaupunkiin, koska hän halusi tavata tyttärensä.",
}
ENGLISH = [
    "Hello",
    "Who wrote Die Zauberflöte?",
    "Phosphofructokinase phosphorylates fructose-6-phosphate.",
    "Beijing (北京) is the capital.",
    "See https://example.org/" + "x" * 200 + " now",
    "1914 - 1918",
    "",
]


@pytest.mark.parametrize("code", FOREIGN)
def test_another_language_is_named(code):
    assert f"'{code}' than 'en'" in why_not_in("en", [FOREIGN[code].split()])


@pytest.mark.parametrize("text", ENGLISH)
def test_short_and_odd_english_passes(text):
    assert why_not_in("en", [text.split()]) is None


def test_run_on_english_is_refused():
    assert "no spaces" in why_not_in("en", [[TEXTS["en"].replace(" ", "")]])


def test_a_language_that_the_library_lacks_is_told_from_english():
    assert why_not_in("rm", [FOREIGN["fr"].split() * 2]) is None
    assert "'en' than 'rm'" in why_not_in("rm", [TEXTS["en"].split() * 2])


def test_the_whole_decides_and_not_its_start():
    english, german = TEXTS["en"].split(), FOREIGN["de"].split()
    assert why_not_in("en", [german] * 600 + [english] * 20_000) is None
    assert "'de'" in why_not_in("en", [english] * 600 + [german] * 20_000)


@pytest.mark.parametrize("text", FOREIGN.values())
def test_one_foreign_passage_among_english_ones_is_named(text):
    assert text[:20] in why_not_in("en", [TEXTS["en"].split() * 3] * 200 + [text.split() * 3])


def test_every_squad_article_passes(real_data):
    articles = json.loads((real_data / "squad" / "dev-v1.1.json").read_text(encoding="utf-8"))["data"]
    assert len(articles) == 48
    for article in articles:
        assert why_not_in("en", [paragraph["context"].split() for paragraph in article["paragraphs"]]) is None
