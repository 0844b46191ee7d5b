import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    GPT2Config,
    GPT2LMHeadModel,
    PreTrainedTokenizerFast,
    RobertaConfig,
    RobertaForCausalLM,
)

from configs.errors import InputError
from datamodules.corpora.passages import Passage
from lightning_modules.signals.surprisal import Surprisal

LETTERS = ["<s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
WINDOW = 16


@pytest.fixture(scope="module")
def tokenizer():
    """A token for each byte."""
    backend = Tokenizer(models.BPE({letter: id for id, letter in enumerate(LETTERS)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>")


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    sizes = {"n_positions": WINDOW, "n_embd": 8, "n_layer": 1, "n_head": 2}
    return GPT2LMHeadModel(GPT2Config(vocab_size=len(LETTERS), initializer_range=0.5, **sizes)).eval()


def bits(model, tokenizer, text):
    """Of the whole text, by the model's own loss."""
    ids = torch.tensor([[0, *tokenizer(text, split_special_tokens=True)["input_ids"]]])
    return model(ids, labels=ids).loss.item() * (ids.shape[1] - 1) / np.log(2)


def test_a_word_costs_what_it_adds_to_the_models_own_loss(model, tokenizer):
    (found,) = Surprisal(model, tokenizer)([Passage("p", "a <s> café")])
    totals = [bits(model, tokenizer, text) for text in ("a", "a <s>", "a <s> café")]
    assert np.cumsum(found) == pytest.approx(totals, rel=1e-5)


def test_a_passage_longer_than_the_window_is_read_to_its_end(model, tokenizer):
    text = " ".join("abcdefghijklmnopqrstuvwxyz")
    (found,) = Surprisal(model, tokenizer)([Passage("p", text)])
    assert len(found) == 26 and (found > 0).all()
    assert found[:8].sum() == pytest.approx(bits(model, tokenizer, text[:15]), rel=1e-5)
    # The second window starts half a window before the first one ends.
    ids = torch.tensor([0, *tokenizer(text)["input_ids"]])[WINDOW // 2 : WINDOW + 4]
    nats = torch.nn.functional.cross_entropy(model(ids[None, :-1]).logits[0], ids[1:], reduction="none")
    assert found[9] == pytest.approx(nats[-2:].sum().item() / np.log(2), rel=1e-5)


def test_a_masked_model_or_a_missing_one_is_refused(tokenizer, tmp_path):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    masked = RobertaForCausalLM(RobertaConfig(vocab_size=len(LETTERS), initializer_range=0.5, **sizes))
    with pytest.raises(InputError, match="not a causal language model"):
        Surprisal(masked, tokenizer)
    with pytest.raises(InputError, match="Name a causal language model"):
        Surprisal.load(str(tmp_path))
