import numpy as np
import pytest

from configs.errors import InputError
from datamodules.corpora.language.frequency_list import listed_frequencies

WORDS = ["The", "cat,", "None", "zyx"]


@pytest.mark.parametrize(
    "text",
    [
        "the\t990\t41\nThe\t9\t1\ncat\t99\t2\nnone\t9\t3\nof course\t5\t1\n",
        "\ufeffMy list\r\nWord;Count\r\n\r\nthe;999\r\ncat;99\r\n;\r\nNone;9\r\n",
        '"word","count"\n"the","999"\n"cat","99"\n"none","9"',
        "the   999\ncat 99\nnone 9.0 \n",
    ],
)
def test_lists_as_people_save_them(tmp_path, text):
    path = tmp_path / "list"
    path.write_bytes(text.encode())
    np.testing.assert_allclose(listed_frequencies(WORDS, path), [3, 2, 1, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 999 the\n2 99 cat\n", "lists only 0%"),
        ("the\t6,057,853\ncat\t99\nnone\t9\n", "line 1"),
        ('word,count\nthe,"6,057,853"\ncat,99\nnone,9\n', "line 2.*thousands"),
        ("the,6,057,853\ncat,3,052\nnone,9\n", "line 2.*thousands"),
        ("the,999\ncat,many\n", "line 2"),
        ("word,count\nthe,\ncat,99\nnone,9\n", "line 2"),
    ],
)
def test_other_forms_are_refused(tmp_path, text, message):
    path = tmp_path / "list"
    path.write_text(text)
    with pytest.raises(InputError, match=message):
        listed_frequencies(WORDS, path)


def test_the_british_national_corpus(real_data):
    assert 10 ** listed_frequencies(["of"], real_data / "bnc" / "bnc-raw.num") == pytest.approx(
        3052832, rel=1e-3
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_accents_in_any_encoding(tmp_path, encoding):
    path = tmp_path / "list"
    path.write_text("été\t99\nà\t9\n", encoding)
    np.testing.assert_allclose(listed_frequencies(["Été", "à"], path), [2, 1])


def test_a_damaged_list_is_read_or_named(tmp_path, damaged):
    for content in damaged(b'word,count\nthe,999\n"cat",99\nnone,9\n'):
        path = tmp_path / "list.csv"
        path.write_bytes(content)
        try:
            assert np.isfinite(listed_frequencies(WORDS, path)).all()
        except InputError as error:
            assert "list.csv" in str(error)
