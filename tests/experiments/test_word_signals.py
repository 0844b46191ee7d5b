import sys
import weakref
from dataclasses import replace

import numpy as np
import pytest

from configs.errors import InputError
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question
from experiments import word_signals as module
from experiments.reader import load_reader
from experiments.word_signals import check_signals, is_signal, word_signals
from lightning_modules.backbone.layer_attention import LayerAttention

pytestmark = pytest.mark.usefixtures("tokenizers_loaded_once")

OWN = """
from lightning_modules.signals.base import Signal
from lightning_modules.signals.model import Need

class Ones(Signal):
    def __call__(self, model_pass):
        return 0 * model_pass.hidden[:, 0] + {value}

class Short(Signal):
    def __call__(self, model_pass):
        return model_pass.hidden[1:, 0]

class Greedy(Signal):
    needs = Need.READOUT_ATTENTION

    def __call__(self, model_pass):
        return model_pass.hidden[:, 0]
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZETUNE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def texts(*texts):
    return [Question(f"p{index}", Passage(f"p{index}", text)) for index, text in enumerate(texts)]


@pytest.mark.parametrize("task", ["span", "choice"])
def test_cls_is_the_attention_of_a_snapshot(tiny, sample, task):
    probe, found = word_signals(str(tiny()), sample[task], ["cls"])
    expected_probe, expected = load_reader(tiny(), precision="32-true").attention(sample[task])
    assert probe.words.equals(expected_probe.words)
    assert found["cls"] == pytest.approx(expected, abs=1e-5)


def test_only_passages_and_signals_that_the_cache_lacks_are_read(tiny, messages):
    model = str(tiny("gpt2"))
    _, first = word_signals(model, texts("One two three.", "Four five."), ["surprisal"])
    _, second = word_signals(model, texts("Six.", "Four five.", "One two three.", "Six."), ["surprisal"])
    word_signals(model, texts("Four five."), ["surprisal"])
    word_signals(model, texts("Four five."), ["surprisal", "entropy"])
    assert [line.split()[1] for line in messages().splitlines()] == ["5", "1", "2"]
    assert second["surprisal"][[3, 4, 5, 1, 2]].tolist() == first["surprisal"].tolist()
    assert second["surprisal"][0] == second["surprisal"][-1]


def test_whatever_changes_the_values_misses_the_cache(tiny):
    (question,) = texts("the cat and the dog ran to the old red barn by the sea at dawn we came back")
    variants = [
        ([question], {}),
        ([replace(question, text="Who ran?")], {}),
        ([question], {"random_weights": True, "seed": 1}),
        ([question], {"random_weights": True, "seed": 2}),
        ([question], {"max_length": 16}),
        ([question], {"max_length": 16, "overlap": 2}),
        ([question], {"precision": "bf16-mixed"}),
    ]
    found = [word_signals(str(tiny("gpt2")), own, ["surprisal"], **options)[1] for own, options in variants]
    assert len({values["surprisal"].sum() for values in found}) == len(variants)


@pytest.mark.parametrize("damage", [lambda data: data[:20], lambda data: data[:-1] + b"\x7f"])
def test_a_damaged_cache_file_is_computed_again(tiny, cache, messages, damage):
    arguments = str(tiny("gpt2")), texts("One two three."), ["surprisal"]
    before = word_signals(*arguments)[1]["surprisal"]
    for path in cache.rglob("*.safetensors"):
        path.write_bytes(damage(path.read_bytes()))
    assert word_signals(*arguments)[1]["surprisal"].tolist() == before.tolist()
    assert "is damaged" in messages()


def test_shards_give_what_one_reading_gives(tiny, cache, monkeypatch):
    arguments = str(tiny("gpt2")), texts("One two three.", "Four five.", "Six."), ["received"]
    whole = word_signals(*arguments)[1]["received"]
    monkeypatch.setenv("GAZETUNE_CACHE", str(cache / "other"))
    monkeypatch.setattr(module, "SHARD_WORDS", 3)
    last_layer = word_signals(*arguments, reduce=lambda values: values[:, -1])[1]["received"]
    assert last_layer == pytest.approx(whole[:, -1], abs=1e-5)
    assert len(list((cache / "other").rglob("*.safetensors"))) == 4


def test_a_long_passage_holds_one_layers_attention_at_a_time(tiny, monkeypatch):
    maps, alive, weights = [], [], LayerAttention.weights

    def watched(layer, index):
        alive.append(sum(reference() is not None for reference in maps))
        result = weights(layer, index)
        maps.append(weakref.ref(result))
        return result

    monkeypatch.setattr(LayerAttention, "weights", watched)
    signals = ["received", "rollout", "attention_entropy", "attention_shift"]
    probe, found = word_signals(str(tiny("gpt2")), texts("word " * 100), signals, max_length=32)
    assert len(alive) > 8 and not any(alive)
    assert probe.words["tokens"].min() >= 1 and (found["received"] > 0).all()


def test_empty_words_and_a_word_longer_than_the_window_keep_their_rows(tiny):
    passage = Passage.from_words("p", ["", "A", "", "q7x" * 30, "two words", ""])
    for family, signal in [("gpt2", "surprisal"), ("bert", "rollout")]:
        probe, found = word_signals(str(tiny(family)), [Question("p", passage)], [signal], max_length=16)
        assert probe.words["word"].tolist() == passage.words
        assert (found[signal][[1, 3, 4]] > 0).all() and found[signal][0] == 0


def test_a_signal_that_a_model_cannot_give_is_refused_with_those_it_can(tiny, sample):
    with pytest.raises(InputError, match=r"cannot give surprisal. It can give: cls, received, rollout, sal"):
        check_signals(str(tiny()), ["cls", "surprisal"])
    with pytest.raises(InputError, match=r"cannot give saliency.*attention_shift, surprisal, entropy"):
        check_signals(str(tiny("gpt2")), ["saliency"])
    with pytest.raises(InputError, match="Did you mean surprisal"):
        check_signals(str(tiny("gpt2")), ["suprisal"])
    with pytest.raises(InputError, match="right answer, which passage p0 lacks"):
        check_signals(str(tiny()), ["saliency"], questions=texts("No answer here."))
    assert check_signals(str(tiny()), ["saliency"], questions=sample["span"]) == (2, 4)


def test_a_users_own_signal_is_found_checked_and_read_anew_once_edited(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, questions = str(tiny("gpt2")), texts("Unquestionably sticklebacks swim.")
    for value in (1, 20):
        monkeypatch.delitem(sys.modules, "own_signals", raising=False)
        (tmp_path / "own_signals.py").write_text(OWN.format(value=value))
        probe, found = word_signals(model, questions, ["own_signals.Ones"])
        assert np.array_equal(found["own_signals.Ones"], value * probe.words["tokens"])
    with pytest.raises(InputError, match=r"must give a tensor of \[tokens\]"):
        word_signals(model, questions, ["own_signals.Short"])
    with pytest.raises(InputError, match=r"Add Need\.HIDDEN"):
        word_signals(model, questions, ["own_signals.Greedy"])
    assert is_signal("own_signals.Ones") and not is_signal("cloze.probability")
