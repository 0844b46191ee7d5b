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


def test_a_language_without_a_word_list_is_told_from_english():
    croatian = "Trajekt polazi u podne jer kapetan prije toga želi doručkovati sa svojom obitelji."
    assert why_not_in("hr", [croatian.split()]) is None
    assert "'en' than 'hr'" in why_not_in("hr", [TEXTS["en"].split()])


@pytest.mark.parametrize("known", ["en", "zh"])
def test_undivided_text_is_refused_however_much_else_there_is(known):
    texts = [*[TEXTS[known].split()] * 50, [TEXTS["zh"].replace(" ", "")]]
    assert "'渡轮每天" in why_not_in(known, texts)
