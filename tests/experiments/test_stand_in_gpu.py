"""Every path that moves data, on a stand-in for a GPU that computes on the CPU but keeps CUDA's rules."""

import json
from types import SimpleNamespace

import pandas as pd
import pytest
import torch
from lightning.pytorch.accelerators import CUDAAccelerator
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

import gazetune
from datamodules.corpora.qa import locate
from datamodules.corpora.qa.sources import SAMPLE
from lightning_modules import hardware

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="test_devices.py uses the real one")

CUDA = torch.device("cuda", 0)
FACTS = {"device": CUDA, "is_cuda": True, "is_cpu": False}
MAY_MIX = {"__getitem__", "__setitem__", "__set__", "copy_", "_has_compatible_shallow_copy_type"}


def on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def place_on_gpu(values):
    for value in tree_leaves(values):
        if isinstance(value, Tensor):
            value.untyped_storage().on_gpu = True
    return values


class StandInGpu(TorchFunctionMode):
    """A tensor is on the GPU if its storage bears a mark."""

    products = 0

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = dict(options or {}), function.__name__
        tensors = [leaf for leaf in tree_leaves((arguments, options)) if isinstance(leaf, Tensor)]
        is_there = any(map(on_gpu, tensors))
        if name in ("to", "cpu"):
            return self._move(name, *arguments, **options)
        if name == "__get__" and is_there and function.__self__.__name__ in FACTS:
            return FACTS[function.__self__.__name__]
        if name in ("pin_memory", "numpy", "__array__") and is_there:
            raise RuntimeError(f"{name} of a CUDA tensor")
        if name == "pin_memory":
            return arguments[0].clone()
        if is_there and name not in MAY_MIX and any(each.ndim and not on_gpu(each) for each in tensors):
            raise RuntimeError(f"{name} got tensors on two devices")
        if options.get("device") is not None:
            is_there, options["device"] = torch.device(options["device"]).type == "cuda", "cpu"
        self.products += is_there and name == "linear"
        result = function(*arguments, **options)
        return place_on_gpu(result) if is_there and name != "copy_" else result

    @staticmethod
    def _move(name, tensor, *arguments, **options):
        if arguments and isinstance(arguments[0], Tensor):
            device, dtype = CUDA if on_gpu(arguments[0]) else torch.device("cpu"), arguments[0].dtype
        else:
            device, dtype, *_ = torch._C._nn._parse_to(*["cpu"] * (name == "cpu"), *arguments, **options)
        goes_there = on_gpu(tensor) if device is None else device.type == "cuda"
        moved = tensor.to(dtype or tensor.dtype, copy=goes_there != on_gpu(tensor))
        return place_on_gpu(moved) if goes_there else moved


@pytest.fixture
def gpu(monkeypatch, gpu_kernels):
    """Use as `with gpu:`. It counts the linear layers that ran on it."""
    stand_in = StandInGpu()
    monkeypatch.setattr(hardware, "choose_device", lambda accelerator="auto": CUDA)
    monkeypatch.setattr(torch.cuda, "set_device", lambda device: None)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **unused: False)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda index: SimpleNamespace(total_memory=1e9))
    monkeypatch.setattr(CUDAAccelerator, "is_available", staticmethod(lambda: True))
    monkeypatch.setattr(CUDAAccelerator, "parse_devices", staticmethod(lambda devices: [0]))
    for step in ("setup", "setup_device", "teardown"):
        monkeypatch.setattr(CUDAAccelerator, step, lambda *unused: None)
    return stand_in


def test_the_stand_in_keeps_cudas_rules(gpu):
    with gpu:
        there = torch.ones(2).to("cuda")
        assert ((there + 1).device, there.cpu().numpy().tolist()) == (CUDA, [1, 1])
        for fault in (there.pin_memory, there.numpy, lambda: there + torch.ones(2)):
            with pytest.raises(RuntimeError):
                fault()


@pytest.mark.parametrize("recipe", ["mask=learned_trt", "data=sample_choice mask=auxiliary_ffd"])
def test_training_validation_snapshots_and_answers(gpu, train, recipe):
    with gpu:
        run = train(
            *recipe.split(),
            "trainer.max_steps=2",
            "trainer.val_check_interval=1",
        )
        in_training = gpu.products
        scores = gazetune.evaluate(runs=run, questions=SAMPLE / "validation.json")
        options = ["Noon", "Dawn"] if "choice" in recipe else []
        answers = gazetune.answer(run=run, passage="noon", question="When?", options=options)
    assert 0 < in_training < gpu.products
    assert json.loads((run / "metrics.json").read_text())["questions"] == 13
    assert (len(scores), answers["answer"].item() in ("noon", "A", "B")) == (1, True)


def test_predictors_and_regress(gpu, train, tiny, tmp_path):
    """The gaze is made up: 40 ms a letter."""
    passages = [question.passage for question in locate("sample", "train").read().questions[:56:7]]
    rows = [(p.id, index, word, 40 * len(word)) for p in passages for index, word in enumerate(p.words)]
    gaze = tmp_path / "gaze.csv"
    pd.DataFrame(rows, columns=["passage", "word_index", "word", "trt"]).to_csv(gaze, index=False)
    (tmp_path / "text.txt").write_text("The ferry leaves at noon.")
    counts = []
    with gpu:
        run = train("data=cmcl", f"data.train={gaze}", "trainer.max_steps=2")
        counts.append(gpu.products)
        assert len(gazetune.predict(text=tmp_path / "text.txt", checkpoint=run)) == 5
        counts.append(gpu.products)
        signals = [
            "cls",
            "received",
            "rollout",
            "attention_entropy",
            "attention_shift",
            "surprisal",
            "entropy",
        ]
        gazetune.signals(text=tmp_path / "text.txt", model=tiny("gpt2"), signals=signals, out=None)
        gazetune.regress(corpus=gaze, model=tiny(), target="trt", permutations=19, out=tmp_path / "report")
    assert 0 < counts[0] < counts[1] < gpu.products
