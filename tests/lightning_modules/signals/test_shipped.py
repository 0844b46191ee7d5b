"""Each signal against the stock model with eager attention, worked with NumPy."""

from dataclasses import replace
from functools import cache, reduce

import numpy as np
import pytest
import torch
import transformers
from scipy.special import softmax
from scipy.stats import entropy

from configs.errors import InputError
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question
from experiments.word_signals import word_signals

pytestmark = pytest.mark.usefixtures("tokenizers_loaded_once")

DECODERS = "gpt2", "llama", "gpt_neox", "opt"
load_tokenizer = cache(transformers.AutoTokenizer.from_pretrained)


class Stock:
    """The stock model, and one passage as its input."""

    def __init__(self, folder, text, auto=transformers.AutoModel, question=""):
        self.model = auto.from_pretrained(folder, attn_implementation="eager").eval()
        self.tokenizer = tokenizer = load_tokenizer(folder)
        self.causal = self.model.config.model_type in DECODERS
        options = {"split_special_tokens": True, "return_offsets_mapping": True}
        if self.causal:
            lead = [tokenizer.bos_token_id, *(tokenizer(question + "\n")["input_ids"] if question else [])]
            own = tokenizer(text, **options)
            ids, offsets = lead + own["input_ids"], own["offset_mapping"]
            self.places, self.types = np.arange(len(lead), len(ids)), {}
        else:
            own = tokenizer(*filter(None, [question, text]), **options)
            self.places = np.flatnonzero([part == bool(question) for part in own.sequence_ids()])
            ids, offsets = own["input_ids"], np.array(own["offset_mapping"])[self.places]
            self.types = (
                {"token_type_ids": torch.tensor([own["token_type_ids"]])} if "token_type_ids" in own else {}
            )
        self.ids = torch.tensor([ids])
        self.words = np.array([text[:end].count(" ") for _, end in offsets])

    def by_word(self, values):
        """From [all the input's tokens, ...]."""
        return np.add.reduceat(np.asarray(values)[self.places], np.unique(self.words, return_index=True)[1])

    @torch.no_grad()
    def attention(self):
        """[layers, heads, queries, keys]"""
        return torch.cat(self.model(self.ids, output_attentions=True, **self.types).attentions).numpy()

    @torch.no_grad()
    def probabilities(self):
        return softmax(self.model(self.ids).logits[0].double().numpy(), axis=1)


def of_first(folder, passages, signals, **options):
    """The first passage's values, from a batch with the others."""
    found = word_signals(str(folder), passages, signals, **options)[1]
    return {name: values[: len(passages[0].passage.words)] for name, values in found.items()}


@pytest.mark.parametrize(
    ("family", "question"),
    [("bert", ""), ("bert", "Who waits?"), ("modernbert", ""), ("llama", "Who waits?")],
)
def test_cls_received_and_rollout_equal_eager_attention(tiny, passages, family, question):
    passages = [replace(passages[0], text=question), *passages[1:]]
    found = of_first(tiny(family), passages, ["cls", "received", "rollout"])
    stock = Stock(tiny(family), passages[0].passage.text, question=question)
    maps, readout = stock.attention(), -1 if stock.causal else 0

    received = maps[:, :, stock.places].sum(2)
    if stock.causal:
        received /= (stock.places[:, None] >= np.arange(maps.shape[-1])).sum(0)
    steps = [(layer.mean(0) + np.eye(maps.shape[-1])) / 2 for layer in maps]
    rollout = reduce(np.matmul, reversed(steps))[readout]
    assert found["cls"] == pytest.approx(stock.by_word(maps[:, :, readout].transpose(2, 0, 1)), abs=2e-5)
    assert found["received"] == pytest.approx(stock.by_word(received.transpose(2, 0, 1)), abs=1e-4)
    assert found["rollout"] == pytest.approx(stock.by_word(rollout), abs=2e-5)


def test_attention_entropy_and_shift_follow_their_definitions(tiny, passages):
    found = of_first(tiny("gpt2"), passages, ["attention_entropy", "attention_shift"])
    stock = Stock(tiny("gpt2"), passages[0].passage.text)
    maps = stock.attention()
    spread, shift = np.zeros((2, maps.shape[-1], *maps.shape[:2]))
    for token in range(1, maps.shape[-1]):
        shift[token] = np.abs(maps[:, :, token] - maps[:, :, token - 1]).sum(-1)
        if token > 1:
            spread[token] = entropy(maps[:, :, token, :token], base=token, axis=-1)
    assert found["attention_entropy"] == pytest.approx(stock.by_word(spread), abs=1e-4)
    assert found["attention_shift"] == pytest.approx(stock.by_word(shift), abs=1e-4)


def word_prices(stock):
    """Pimentel and Meister's word probability, and the entropy before each word."""
    p, ids = stock.probabilities(), stock.ids[0].numpy()
    pieces = stock.tokenizer.convert_ids_to_tokens(range(len(stock.tokenizer)))
    spaced = np.zeros(p.shape[1], bool)
    spaced[: len(pieces)] = [piece[0] in "Ġ " for piece in pieces]
    end = p[:, stock.tokenizer.eos_token_id]
    boundary = p[:, spaced].sum(1) + end
    surprisals, entropies = [], []
    for word in np.unique(stock.words):
        own = stock.places[stock.words == word]
        before = boundary[own[0] - 1] if word else p[own[0] - 1, ~spaced].sum()
        surprisals.append(-np.log(p[own - 1, ids[own]].prod() * boundary[own[-1]] / before))
        entropies.append(entropy(p[own[0] - 1]))
    return surprisals, entropies


@pytest.mark.parametrize(
    ("family", "question"), [("gpt2", ""), ("gpt2", "Who waits?"), ("llama", ""), ("gpt_neox", "")]
)
def test_surprisal_is_corrected_for_word_boundaries(tiny, passages, family, question):
    passages = [replace(passages[0], text=question), *passages[1:]]
    found = of_first(tiny(family), passages, ["surprisal", "entropy"])
    stock = Stock(tiny(family), passages[0].passage.text, transformers.AutoModelForCausalLM, question)
    surprisals, entropies = word_prices(stock)
    assert found["surprisal"] == pytest.approx(surprisals, abs=1e-3)
    assert found["entropy"] == pytest.approx(entropies, abs=1e-3)


def test_a_decoder_of_any_other_family_gives_its_predictions_alone(tiny, passages, tmp_path):
    tokenizer = load_tokenizer(tiny("gpt2"))
    sizes = {"vocab_size": len(tokenizer), "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    transformers.OPTForCausalLM(transformers.OPTConfig(ffn_dim=8, init_std=0.5, **sizes)).save_pretrained(
        tmp_path
    )
    tokenizer.save_pretrained(tmp_path)
    found = of_first(tmp_path, passages, ["surprisal"])
    stock = Stock(tmp_path, passages[0].passage.text, transformers.AutoModelForCausalLM)
    assert found["surprisal"] == pytest.approx(word_prices(stock)[0], abs=1e-3)
    with pytest.raises(InputError, match="It can give: surprisal, entropy"):
        of_first(tmp_path, passages, ["received"])

    masked = transformers.ElectraForCausalLM(transformers.ElectraConfig(initializer_range=0.5, **sizes))
    masked.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="not a whole causal language model"):
        of_first(tmp_path, passages, ["surprisal"])


def test_a_special_token_in_a_passage_stays_text(tiny, passages):
    found = of_first(tiny("gpt2"), passages[1:], ["surprisal"])
    stock = Stock(tiny("gpt2"), passages[1].passage.text, transformers.AutoModelForCausalLM)
    assert stock.tokenizer.eos_token_id not in stock.ids[0, 1:]
    assert found["surprisal"] == pytest.approx(word_prices(stock)[0], abs=1e-3)


def test_a_later_window_gives_each_word_the_overlap_as_context(tiny):
    words = "the cat and the dog ran to the old red barn by the sea at dawn".split() * 2
    passage = Question("p", Passage("p", " ".join(words)))
    found = of_first(tiny("gpt2"), [passage], ["surprisal"], max_length=21, overlap=6)["surprisal"]
    first = Stock(tiny("gpt2"), " ".join(words[:20]), transformers.AutoModelForCausalLM)
    second = Stock(tiny("gpt2"), " " + " ".join(words[14:]), transformers.AutoModelForCausalLM)
    assert found == pytest.approx([*word_prices(first)[0], *word_prices(second)[0][6:]], abs=1e-3)


def test_an_encoders_last_window_is_as_long_as_the_others(tiny):
    words = "the cat and the dog ran to the old red barn by the sea at dawn we came back".split()
    passage = Question("p", Passage("p", " ".join(words)))
    found = of_first(tiny(), [passage], ["cls"], max_length=18)["cls"]
    last = Stock(tiny(), " ".join(words[-16:]))
    expected = last.by_word(last.attention()[:, :, 0].transpose(2, 0, 1))
    assert found[16:] == pytest.approx(expected[-3:], abs=2e-5)


def test_saliency_by_masking_is_the_gradient_at_the_one_hot_input(masked_bert, passages):
    found = of_first(masked_bert, passages, ["saliency"])
    stock = Stock(masked_bert, passages[0].passage.text, transformers.AutoModelForMaskedLM)
    matrix, total = stock.model.get_input_embeddings().weight.detach(), 0
    for place in stock.places:
        masked = stock.ids.clone()
        masked[0, place] = stock.tokenizer.mask_token_id
        one_hot = torch.nn.functional.one_hot(masked, len(matrix)).float().requires_grad_()
        stock.model(inputs_embeds=one_hot @ matrix).logits[0, place, stock.ids[0, place]].backward()
        scores = one_hot.grad[0].norm(dim=1)
        total += scores / scores.max()
    assert found["saliency"] == pytest.approx(stock.by_word(total), rel=1e-3)


def test_saliency_of_a_fine_tuned_model_is_that_of_the_right_answer(tiny, sample):
    question = sample["span"][0]
    found = of_first(tiny(), sample["span"], ["saliency"])
    text = question.passage.text
    stock = Stock(tiny(), text, transformers.AutoModelForQuestionAnswering, question.text)
    encoding, answer = stock.tokenizer(question.text, text), question.answers[0]
    first, last = (encoding.char_to_token(at, sequence_index=1) for at in (answer.start, answer.end - 1))
    embeddings = stock.model.get_input_embeddings()(stock.ids).detach().requires_grad_()
    output = stock.model(inputs_embeds=embeddings, **stock.types)
    (output.start_logits[0, first] + output.end_logits[0, last]).backward()
    assert found["saliency"] == pytest.approx(stock.by_word(embeddings.grad[0].norm(dim=1)), rel=1e-3)
