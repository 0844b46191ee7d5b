import numpy as np
import pytest
import transformers
from hypothesis import given
from hypothesis import strategies as st

from configs.errors import InputError
from datamodules.batching.tokens import Tokenizer, align
from datamodules.corpora.passages import Passage, word_spans
from datamodules.corpora.qa import fill_option
from datamodules.corpora.questions import Answer, Question

FAMILIES = ["bert", "albert", "roberta", "xlm-roberta"]
WORDS = [
    "plain",
    "\u200b",
    "naïve",
    "e\u0301te\u0301",
    "wait…",
    "🙂",
    "(x)",
    "o\u200bk",
    "1,000",
    "“Hi”",
    "日本",
    "ﬁne",
]


@pytest.fixture(scope="module", params=FAMILIES)
def tokenizers(request, tiny):
    stock = transformers.AutoTokenizer.from_pretrained(tiny(request.param))
    return stock, Tokenizer(stock.backend_tokenizer)


@given(st.text(st.sampled_from("ab \t\n\xa0\u2003\u200b\x1c\u3000🙂"), max_size=12))
def test_word_spans_are_those_of_split(text):
    assert [text[start:end] for start, end in word_spans(text)] == text.split()


@given(
    st.lists(
        st.tuples(st.sampled_from(WORDS), st.sampled_from([" ", "\xa0", "  ", "\n"])), min_size=1, max_size=8
    )
)
def test_every_word_keeps_its_own_tokens(tokenizers, parts):
    stock, ours = tokenizers
    passage = Passage("p", "".join(word + gap for word, gap in parts))
    tokens = ours([Passage("before", "Some other text"), passage], spans=True)
    ids, words, spans = (array[tokens.bounds[1] :] for array in (tokens.ids, tokens.words, tokens.spans))
    assert ids.tolist() == stock(passage.text, add_special_tokens=False)["input_ids"]

    def letters(token_ids):
        return "".join(stock.decode(token_ids).split())

    for index, word in enumerate(passage.words):
        assert letters(ids[words == index].tolist()) == letters(
            stock(word, add_special_tokens=False)["input_ids"]
        )
    assert (passage.spans[words, :1] <= spans).all()
    assert (spans <= passage.spans[words, 1:]).all()


@given(st.lists(st.text(st.sampled_from("ab  ,\n\x1c\u0301é日🙂"), max_size=12), min_size=1, max_size=4))
def test_many_texts_get_the_words_that_the_tokenizers_own_offsets_give(tokenizers, texts):
    stock, ours = tokenizers
    passages = [Passage("", text) for text in texts if text.strip()] + [Passage("", "a ab a")]
    encodings = [stock.backend_tokenizer.encode(each.text, add_special_tokens=False) for each in passages]
    offsets = np.array([pair for encoding in encodings for pair in encoding.offsets])
    words, spans = align(offsets, np.array([len(encoding) for encoding in encodings]), passages)
    tokens = ours(passages, spans=True)
    assert tokens.ids.tolist() == [id for encoding in encodings for id in encoding.ids]
    assert (tokens.words.tolist(), tokens.spans.tolist()) == (words.tolist(), spans.tolist())


def test_special_tokens_in_a_passage_stay_text(tokenizers):
    stock, ours = tokenizers
    ids = ours([Passage("p", " ".join(stock.all_special_tokens))]).ids
    assert set(ids) & set(stock.all_special_ids) <= {stock.unk_token_id}
    assert "pad" in stock.decode(ids.tolist()).lower().replace(" ", "")


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("task", ["span", "choice"])
def test_ids_and_types_are_the_tokenizers_own_for_the_pair(build, tiny, sample, family, task):
    question = sample[task][0]
    batch = build([question], family=family)[1].batch(np.array([0]))
    pair = question.text, question.passage.text
    if task == "choice":
        pair = question.passage.text, fill_option(question.text, question.options[0])
    expected = transformers.AutoTokenizer.from_pretrained(tiny(family))(*pair, return_token_type_ids=True)
    assert batch.ids.tolist() == expected["input_ids"]
    assert batch.types.tolist() == expected["token_type_ids"]


@pytest.mark.parametrize("family", FAMILIES[:3])
def test_the_targets_are_the_answers_tokens(build, tiny, sample, family):
    batch = build(sample["span"], family=family)[1].batch(np.arange(3))
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny(family))
    for question, ids, (first, last) in zip(sample["span"], batch.pad(batch.ids), batch.targets, strict=True):
        found = tokenizer.decode(ids[first : last + 1])
        assert found.lower().replace(" ", "") == question.answer_text.lower().replace(" ", "")


@pytest.mark.parametrize("question_words", [5, 260, 1000])
def test_windows_cover_a_long_passage_whatever_the_question(build, question_words):
    question = Question("q", Passage("p", "word " * 3000), "why " * question_words, (Answer("word", 0, 4),))
    dataset = build([question])[1]
    starts, ends = dataset.inputs.windows["start"], dataset.inputs.windows["end"]
    assert (starts[0], ends[-1], dataset.lengths.max()) == (0, 3000, 384)
    assert set(ends[:-1] - starts[1:]) == {128 if question_words == 5 else 94}


@pytest.mark.parametrize("family", FAMILIES[:3])
def test_options_are_kept_and_the_passage_is_cut_at_one_whole_word(build, tiny, family):
    options = "no", "a far longer option than all the others", "back\\slash", "yes", "fifth"
    question = Question(
        "q", Passage("p", "Antidisestablishmentarianism " * 200), "It is _ .", options=options, label=4
    )
    dataset = build([question], "max_length=64", family=family)[1]
    batch, passage = dataset.batch(dataset.rows(0)), dataset.inputs.passages
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny(family))
    for option, ids in zip(options, batch.ids.split(batch.lengths), strict=True):
        assert option.replace(" ", "") in tokenizer.decode(ids).replace(" ", "") or "\\" in option
    (end,) = set(dataset.inputs.windows["end"])
    assert passage.words[end] == passage.words[end - 1] + 1
    assert max(batch.lengths) <= 64
    assert batch.targets.tolist() == [[0, 0], [1, 0], [2, 0], [3, 0], [4, 1]]


def test_a_passage_is_tokenized_once(build, sample):
    question = sample["choice"][0]
    assert len(build([question] * 3)[1].inputs.passages.bounds) == 2


def test_a_passage_with_nothing_to_read_is_named(build):
    with pytest.raises(InputError, match="question q7"):
        build([Question("q7", Passage("p", "\u200b"), "Why?")])
