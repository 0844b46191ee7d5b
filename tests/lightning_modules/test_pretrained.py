"""Loading a model folder that someone else made."""

import json
import os
import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file

from configs.errors import InputError
from experiments.reader import load_reader
from lightning_modules.model_files import ModelFiles
from lightning_modules.pretrained import Pretrained


@pytest.fixture
def folder(tiny, tmp_path):
    return shutil.copytree(tiny(), tmp_path / "model")


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def test_pickled_weights_load_but_cannot_run_code(folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    weights = {name: weight.clone() for name, weight in load_file(folder / "model.safetensors").items()}
    (folder / "model.safetensors").unlink()
    torch.save(weights | {"extra": Trap()}, folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="hold code, which is never run"):
        load_reader(folder)
    assert not (tmp_path / "ran").exists()
    torch.save(weights, folder / "pytorch_model.bin")
    assert torch.equal(load_reader(folder).module.head.weight.cpu(), weights["qa_outputs.weight"])


def test_code_in_the_folder_is_not_imported(folder, sample, tmp_path):
    (folder / "own.py").write_text(f"import os; os.mkdir({str(tmp_path / 'ran')!r})")
    edit(folder / "config.json", auto_map={"AutoConfig": "own.A", "AutoModelForQuestionAnswering": "own.B"})
    edit(folder / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.C", "own.C"]})
    assert len(load_reader(folder).answer(sample["span"])) == 3
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "key", ["attn_implementation", "_attn_implementation", "_attn_implementation_internal"]
)
def test_a_config_cannot_name_a_kernel_to_download(folder, key):
    """Only the config is loaded, so a failure here fetches nothing."""
    edit(folder / "config.json", **{key: "someone/kernel"})
    assert Pretrained(ModelFiles.find(str(folder))).architecture._attn_implementation == "eager"


def test_hub_kernels_are_never_asked_for(folder, monkeypatch):
    asked = []
    monkeypatch.setattr(
        transformers.PreTrainedModel, "set_use_kernels", lambda self, use, *a, **k: asked.append(use)
    )
    load_reader(folder)
    assert asked == [False]


def test_a_quantized_model_is_refused(folder):
    edit(folder / "config.json", quantization_config={"quant_method": "none"})
    with pytest.raises(InputError, match="is quantized"):
        load_reader(folder)


@pytest.mark.parametrize("content", ["", "{}", "[1]"])
@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors", "gazetune.json"])
def test_a_damaged_file_is_a_short_error(folder, sample, name, content):
    (folder / name).write_text(content)
    with pytest.raises(InputError, match=folder.name):
        load_reader(folder).answer(sample["span"])
