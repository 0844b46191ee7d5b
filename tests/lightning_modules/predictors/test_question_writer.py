import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast, T5Config, T5ForConditionalGeneration

from configs.errors import InputError
from lightning_modules.predictors import question_writer
from lightning_modules.predictors.question_writer import QuestionWriter


@pytest.fixture
def tiny_writer(tmp_path):
    vocabulary = {word: index for index, word in enumerate(["<pad>", "</s>", "<unk>", *"abcdefghijklmnop"])}
    words = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", eos_token="</s>").save_pretrained(
        tmp_path
    )
    torch.manual_seed(0)
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = T5Config(vocab_size=len(vocabulary), decoder_start_token_id=0, initializer_factor=5.0, **sizes)
    T5ForConditionalGeneration(config).save_pretrained(tmp_path)
    return str(tmp_path)


def test_each_prompt_gets_what_the_model_writes_for_it_alone(tiny_writer, monkeypatch):
    monkeypatch.setattr(question_writer, "BATCH", 2)
    monkeypatch.setattr(question_writer, "compute_dtype", lambda device: torch.float32)
    writer, prompts = QuestionWriter(tiny_writer), ["a", "b c d e f", "g h", "i j k l m n o", "p a c"]
    model = T5ForConditionalGeneration.from_pretrained(tiny_writer)
    alone = [
        model.generate(torch.tensor([writer.tokenizer.encode(p)]), max_new_tokens=40)[0] for p in prompts
    ]
    expected = writer.tokenizer.batch_decode(alone, skip_special_tokens=True)
    assert len(set(expected)) > 2
    assert dict(writer.write(prompts)) == dict(enumerate(expected))


def test_a_model_of_another_kind_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(InputError, match=r"writer=.*sequence-to-sequence"):
        QuestionWriter(str(tmp_path))
