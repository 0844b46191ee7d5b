"""The newer families through whole runs, and their presets at full size."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from datamodules.batching.preparation import Preparation
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import QuestionSet
from datamodules.corpora.snapshots import load_snapshots
from experiments.compose import compose
from experiments.gaze_sources import gaze_source
from experiments.reader import load_reader
from lightning_modules.model_files import ModelFiles
from lightning_modules.pretrained import Pretrained
from lightning_modules.signals.probing import probed_rows


@pytest.mark.parametrize(
    ("family", "data"),
    [
        ("llama", "sample_choice"),
        ("modernbert", "sample"),
        pytest.param("gpt2", "sample", marks=pytest.mark.slow),
        pytest.param("gpt_neox", "sample_choice", marks=pytest.mark.slow),
    ],
)
def test_a_runs_last_snapshot_is_the_stock_attention_of_its_saved_model(train, tiny, family, data):
    run = train(f"model.name={tiny(family)}", f"data={data}", "mask=augmented_trt", "snapshots.size=3")
    snapshots, loaded = load_snapshots(run), load_reader(run)
    first, *_, last = snapshots
    assert np.nanmax(abs(last.attention - first.attention)) > 1e-3

    dataset = loaded.dataset(QuestionSet(snapshots.probe.questions[:1]), biased=False)
    batch = dataset.batch(probed_rows(dataset))
    stock = transformers.AutoModel.from_pretrained(run / "model", attn_implementation="eager")
    with torch.no_grad():
        maps = torch.cat(stock(batch.ids[None], output_attentions=True).attentions)
    rows, words = maps[:, :, 0 if family == "modernbert" else -1], batch.words[0]
    expected = torch.stack([rows[..., words == word].sum(-1) for word in range(words.max() + 1)])
    np.testing.assert_allclose(last.attention[: len(expected)], expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["gpt2", "smollm", "pythia", "modernbert"])
def test_a_preset_with_a_zero_bias_equals_the_stock_model_beyond_any_window(sample, preset):
    config = compose([f"model={preset}", "mask=standard_trt", "mask.scale=0"])
    pretrained, question = Pretrained(ModelFiles.find(config.model.name)), sample["span"][0]
    question = replace(question, passage=Passage.from_words("long", question.passage.words * 4), answers=())
    preparation = Preparation(pretrained.input_format(config), gaze_source(config))
    batch = preparation.questions(QuestionSet([question])).batch(np.array([0]))
    assert len(batch.ids) > getattr(pretrained.architecture, "local_attention", 0)

    module = pretrained.module(config).eval()
    stock = transformers.AutoModel.from_pretrained(
        config.model.name, attn_implementation="eager", dtype=torch.float32
    )
    results = []
    for model, logits in (
        (module.backbone.model, module(batch)),
        (stock, module.head(stock(batch.ids[None]).last_hidden_state)),
    ):
        gradients = torch.autograd.grad(module.loss(logits, batch).sum(), list(model.parameters()))
        results.append([logits, torch.cat([gradient.flatten() for gradient in gradients])])
    tolerance = 1e-2 if preset == "pythia" else 1e-4  # Its stock gradient in fp32 is 0.3% off that in fp64.
    for ours, theirs in zip(*results, strict=True):
        assert (ours - theirs).norm() < tolerance * theirs.norm()


def test_pythia_is_trained_in_fp32_unless_half_precision_is_asked_for(train, tiny):
    run = train(
        f"model.name={tiny('gpt_neox')}", "trainer.precision=auto", "trainer.max_steps=1", "snapshots=none"
    )
    assert json.loads((run / "run.json").read_text())["precision"] == "32-true"
    assert load_reader(run, accelerator="cpu").module.compute_dtype == torch.float32
    assert load_reader(run, precision="bf16").module.compute_dtype == torch.bfloat16
