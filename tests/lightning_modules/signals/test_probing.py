import numpy as np
import pytest
import torch
import transformers

from datamodules.corpora.passages import Passage
from datamodules.corpora.qa import fill_option, locate
from datamodules.corpora.questions import Question
from experiments.compose import model_name
from experiments.reader import load_reader


def eager_attention(name, question):
    """[words, layers, heads] from the stock tokenizer and model, with none of our alignment."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModel.from_pretrained(name, attn_implementation="eager")
    text = question.passage.text
    if question.options:
        texts = text, fill_option(question.text, question.answer_text)
    else:
        texts = (question.text, text) if question.text else (text,)
    inputs = tokenizer(*texts, return_offsets_mapping=True, return_token_type_ids=True, return_tensors="pt")
    offsets = inputs.pop("offset_mapping")[0].tolist()
    with torch.no_grad():
        rows = torch.stack(model(**inputs, output_attentions=True).attentions)[:, 0, :, 0].numpy()
    words = np.zeros((len(text.split()), *rows.shape[:2]), np.float32)
    for token, ((start, end), part) in enumerate(zip(offsets, inputs.sequence_ids(), strict=True)):
        if part == texts.index(text):
            # Counting the words up to a token's end; white space goes with the word after it.
            upto = text[: max(end, start + 1)]
            words[min(len((upto + "x" * upto[-1].isspace()).split()), len(words)) - 1] += rows[..., token]
    return words


def assert_equals_eager(name, questions):
    probe, attention = load_reader(name, precision="32-true").attention(questions)
    assert probe.words["word"].tolist() == [word for q in questions for word in q.passage.text.split()]
    expected = np.concatenate([eager_attention(name, question) for question in questions])
    np.testing.assert_allclose(attention, expected, atol=1e-5)


@pytest.mark.parametrize("family", ["bert", "albert", "roberta"])
@pytest.mark.parametrize("task", ["span", "choice", "passage"])
def test_snapshots_equal_eager_attention_summed_by_word(tiny, sample, tmp_path, family, task):
    # Saved without its span head, the model takes each question in that question's own format.
    transformers.AutoModel.from_pretrained(tiny(family)).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(tiny(family)).save_pretrained(tmp_path)
    odd = Passage("odd", "Zero \u200b width, no\xa0break,\ncafé… and 🙂 too.")
    assert_equals_eager(
        tmp_path, sample.get(task, [Question("odd", odd), Question("one", Passage("one", "Hi"))])
    )


@pytest.mark.slow
@pytest.mark.parametrize("model", ["bert", "albert", "roberta"])
def test_so_they_do_for_the_real_models_on_race(real_data, model):
    questions = locate("race", "validation", path=real_data / "race", level="middle").read().questions
    assert_equals_eager(model_name(model), [q for q in questions if len(q.passage.words) < 200][:30:10])


def test_cut_words_are_missing_and_a_word_without_tokens_is_zero(tiny):
    passage = Passage.from_words("p", ["One", "", "two", *["unbelievable"] * 30])
    probe, attention = load_reader(tiny(), max_length=16).attention([Question("q", passage)])
    missing = probe.words["missing"].to_numpy()
    assert 3 < missing.argmax() == (~missing).sum() < 33
    assert np.isnan(attention[missing]).all()
    assert (attention[1] == 0).all()
    assert (attention[[0, 2, 3]] > 0).all()
    assert probe.words["tokens"][:3].tolist() == [1, 0, 1]


def test_full_maps_equal_eager_attention(tiny, sample):
    question = sample["span"][0]
    tokens, maps = load_reader(tiny(), precision="32-true").attention_maps(question, biased=False)
    inputs = transformers.AutoTokenizer.from_pretrained(tiny())(
        question.text, question.passage.text, return_tensors="pt"
    )
    model = transformers.AutoModel.from_pretrained(tiny(), attn_implementation="eager")
    assert tokens == inputs.tokens()
    np.testing.assert_allclose(
        maps, torch.cat(model(**inputs, output_attentions=True).attentions).detach(), atol=1e-5
    )


def test_random_weights_follow_the_seed(tiny, sample):
    trained, first, again, other = (
        load_reader(tiny(), random_weights=seed is not None, seed=seed or 1).attention(sample["span"])[1]
        for seed in (None, 1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert not np.allclose(first, trained)
