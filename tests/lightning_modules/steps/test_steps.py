"""What makes a step fit for CUDA graphs, shown without a GPU, and the graphs themselves with one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch._subclasses import FakeTensorMode

from callbacks.checkpoints import Checkpoints
from configs.errors import InputError
from datamodules.batching.batch import Sharing
from datamodules.batching.fixed_shapes import FixedShapes
from datamodules.batching.loaders import Stage, TrainingSteps, Worker
from datamodules.corpora.qa import locate
from lightning_modules.backbone import flash
from lightning_modules.steps.compiled import compiled
from lightning_modules.steps.graphed import rates_as_tensors, without_updates

needs_gpu = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]


def steps_of(dataset, batch_size, count):
    return TrainingSteps([Stage(dataset, count)], batch_size, 0, Worker(10**9))


def losses_and_gradients(module, losses, batch):
    found = losses(batch)
    return found, torch.autograd.grad(sum(found.values()), list(module.parameters()))


@pytest.mark.parametrize("mask", ["augmented_trt", "learned_trt", "auxiliary_trt"])
@pytest.mark.parametrize("task", ["span", "choice"])
def test_fillers_change_neither_the_loss_nor_a_gradient(build, sample, gpu_kernels, task, mask):
    module, dataset = build(sample[task], f"mask={mask}")
    steps = steps_of(dataset, 1, 3)
    shapes, (batch,) = FixedShapes.of(steps), steps.at(0)
    filled = replace(shapes, budgets=[shapes.budgets[-1] + 32]).fill(batch)
    assert len(filled.ids) > len(batch.ids)
    results = [losses_and_gradients(module, module.losses, each) for each in (batch, filled)]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_a_warm_up_step_changes_nothing(build, sample):
    module, dataset = build(sample["span"], "mask=learned_trt")
    steps = steps_of(dataset, 2, 3)
    shapes, optimizer = FixedShapes.of(steps), torch.optim.AdamW(module.parameters(), 0.1, fused=True)
    module.whole_step(*steps.at(0), optimizer)

    def everything():
        return [
            part.clone() for weight, state in optimizer.state.items() for part in (weight, *state.values())
        ]

    before = everything()
    with without_updates(optimizer, module.device):
        module.whole_step(shapes.blank(*steps.at(0), shapes.budgets[0]), optimizer)
    torch.testing.assert_close(everything(), before, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("family", "task", "mask"),
    [
        ("bert", "span", "augmented_trt"),
        ("albert", "span", "learned_trt"),
        ("roberta", "choice", "auxiliary_trt"),
        ("modernbert", "choice", "none"),
        ("gpt2", "span", "standard_trt"),
        ("llama", "choice", "augmented_trt"),
    ],
)
@pytest.mark.parametrize("device", ["cuda:0", "cpu"])
def test_a_step_on_fake_tensors_never_reads_a_value_back(
    build, sample, gpu_kernels, monkeypatch, family, task, mask, device
):
    """Fake tensors have no values, so reading one, or a shape that depends on one, raises.

    Autograd needs a driver even for fake CUDA tensors, so the GPU's backward pass runs on fake CPU ones.
    """
    module, dataset = build(sample[task], f"mask={mask}", family=family)
    (batch,), device = steps_of(dataset, 2, 1).at(0), torch.device(device)

    def fake(value):
        if isinstance(value, Sharing):
            return Sharing(*map(fake, value))
        if not isinstance(value, torch.Tensor):
            return value
        tensor = torch.empty(value.shape, dtype=value.dtype, device=device)
        return torch.nn.Parameter(tensor) if value.requires_grad else tensor

    def make_up_gradients(loss):
        for weight in module.parameters():
            weight.grad = torch.empty_like(weight)

    module.backbone.kernels.use_flash = True
    monkeypatch.setattr(flash, "serves", lambda layer: not layer.readout_only)
    if device.type == "cuda":
        monkeypatch.setattr(torch.Tensor, "backward", make_up_gradients)
    with FakeTensorMode(allow_non_fake_inputs=True):
        for part in module.train().modules():
            for name, value in [*part.named_parameters(recurse=False), *part.named_buffers(recurse=False)]:
                setattr(part, name, fake(value))
        batch = replace(batch, **{name: fake(value) for name, value in vars(batch).items()})
        optimizer = torch.optim.AdamW(module.parameters(), fused=True)
        with rates_as_tensors(optimizer, [torch.zeros((), device=device)]):
            losses = module.whole_step(batch, optimizer)
    assert losses["loss"].device == device
    assert len(optimizer.state) == len(list(module.parameters()))


@pytest.mark.slow
@pytest.mark.parametrize(("data", "batch_size", "max_length"), [("squad", 8, 384), ("race", 16, 512)])
def test_an_epoch_takes_at_most_four_graphs_and_little_padding(
    build, real_data, data, batch_size, max_length
):
    questions = locate(data, "train", path=real_data / data).read().questions
    module, dataset = build(questions, f"max_length={max_length}", "mask=standard_trt")
    steps = steps_of(dataset, batch_size, len(dataset) // batch_size)
    shapes, examples, tokens, padded = FixedShapes.of(steps), {}, 0, 0
    for (batch,) in steps:
        filled = shapes.fill(batch)
        examples[tuple(tensor.shape for tensor in filled.tensors())] = filled
        tokens, padded = tokens + len(batch.ids), padded + len(filled.ids)
    graphs = []
    torch.compiler.reset()
    losses = compiled(module.train().losses, lambda graph, inputs: graphs.append(graph) or graph.forward)
    for filled in examples.values():
        assert losses(filled)["loss"].isfinite()
    print(f"{data}: {shapes}, {len(graphs)} compiled, {1 - tokens / padded:.1%} padding")
    assert len(examples) <= 4
    assert len(graphs) <= 4
    assert tokens / padded > 0.9


@pytest.mark.parametrize(
    ("family", "task", "mask"),
    [
        ("bert", "choice", "learned_trt"),
        pytest.param("albert", "span", "auxiliary_trt", marks=pytest.mark.slow),
        pytest.param("modernbert", "span", "augmented_trt", marks=pytest.mark.slow),
        pytest.param("gpt2", "choice", "none", marks=pytest.mark.slow),
        pytest.param("llama", "choice", "augmented_trt", marks=pytest.mark.slow),
    ],
)
def test_one_whole_graph_serves_batches_of_any_size(build, sample, family, task, mask):
    module, dataset = build(sample[task], f"mask={mask}", family=family)
    graphs = []
    torch.compiler.reset()
    losses = compiled(module.losses, lambda graph, inputs: graphs.append(graph) or graph.forward)
    for rows in np.arange(len(dataset.lengths)), np.arange(len(dataset.lengths) // 2, len(dataset.lengths)):
        batch = dataset.batch(rows)
        results = [losses_and_gradients(module, each, batch) for each in (losses, module.losses)]
        torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3)
    assert len(graphs) == 1


FASTER = [
    pytest.param(["trainer.compile=true"], id="compiled on a CPU", marks=pytest.mark.slow),
    pytest.param(["trainer.accelerator=cuda", "trainer.cuda_graphs=true"], id="graphed", marks=needs_gpu),
    pytest.param(
        ["trainer.accelerator=cuda", "trainer.cuda_graphs=true", "trainer.compile=true"],
        id="both",
        marks=needs_gpu,
    ),
]
RECIPE = "mask=learned_trt", "mask.auxiliary=1", "warmup=2", "trainer.log_every_n_steps=1"


@pytest.mark.parametrize("data", ["sample", "sample_choice"])
@pytest.mark.parametrize("faster", FASTER)
def test_a_faster_run_follows_the_plain_one(train, weights, tmp_path, faster, data):
    torch.compiler.reset()
    common = *RECIPE, "model.dropout=0", f"data={data}"
    runs = train(*common, *faster, f"run_dir={tmp_path / 'faster'}"), train(*common)
    curves = [pd.read_csv(run / "history.csv")[["train/loss", "train/auxiliary_loss", "lr"]] for run in runs]
    pd.testing.assert_frame_equal(*curves, rtol=2e-3)
    ours, plain = (torch.cat([weight.flatten() for weight in weights(run).values()]) for run in runs)
    assert (ours - plain).abs().mean() < 1e-6


@pytest.mark.parametrize("faster", FASTER)
def test_a_faster_run_resumes_to_the_same_weights(train, weights, tmp_path, monkeypatch, request, faster):
    torch.compiler.reset()
    request.addfinalizer(lambda: torch.use_deterministic_algorithms(False))
    common = *RECIPE, *faster, "checkpoint_minutes=0", "trainer.deterministic=true", "trainer.precision=bf16"
    unbroken = train(*common, f"run_dir={tmp_path / 'unbroken'}")

    def die_at_step_3(self, trainer):
        if trainer.global_step == 3:
            raise TimeoutError

    with monkeypatch.context() as patch, pytest.raises(TimeoutError):
        patch.setattr(Checkpoints, "stop_if_asked", die_at_step_3)
        train(*common)
    torch.compiler.reset()
    torch.testing.assert_close(weights(train(*common)), weights(unbroken), atol=0, rtol=0)


def test_graphs_that_cannot_be_had_are_refused_with_the_reason(train):
    with pytest.raises(InputError, match="cuda_graphs=true, but the run is not on a GPU"):
        train("trainer.cuda_graphs=true")
