import pytest
from hypothesis import given
from hypothesis import strategies as st

from configs.errors import InputError
from datamodules.corpora.passages import Passage
from datamodules.corpora.plain_text import read_passages

TEXT = "The café\nclosed.\n\nBo left.\n"


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        TEXT.replace("\n", " \r\n").encode(),
        TEXT.replace("é", "e\u0301").encode(),
    ],
)
def test_every_saved_form_gives_the_same_words(tmp_path, content):
    path = tmp_path / "text.txt"
    path.write_bytes(content)
    assert [passage.words for passage in read_passages(path)] == [["The", "café", "closed."], ["Bo", "left."]]


def test_a_damaged_text_is_read_or_named(tmp_path, damaged):
    for content in (*damaged(TEXT.encode()), *damaged(TEXT.encode("utf-16"))):
        path = tmp_path / "text.txt"
        path.write_bytes(content)
        try:
            assert all(len(passage.spans) == len(passage.words) > 0 for passage in read_passages(path))
        except InputError as error:
            assert "text.txt" in str(error)


@given(st.lists(st.tuples(st.integers(0, 25), st.integers(0, 9)), max_size=4))
def test_the_words_within_spans_are_those_that_overlap_one(starts_and_lengths):
    passage, spans = Passage("p", TEXT), [(start, start + length) for start, length in starts_and_lengths]
    expected = [any(first < end and last > start for start, end in spans) for first, last in passage.spans]
    assert passage.words_within(spans).tolist() == expected
