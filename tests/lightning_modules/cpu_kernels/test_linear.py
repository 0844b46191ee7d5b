from contextlib import nullcontext

import pytest
import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from lightning_modules.cpu_kernels import convolution
from lightning_modules.cpu_kernels.linear import Linear, reusing_weights

SHAPES = [(1, 16, 8), (37, 8, 16), (200, 256, 128), (200, 128, 128)]


@pytest.fixture(autouse=True, params=["convolution", "matrix product"])
def kernel(request, monkeypatch):
    torch.manual_seed(0)
    can_run = [torch.float32] if torch.cpu.get_capabilities()["architecture"] == "x86_64" else []
    can_run += [torch.bfloat16] if convolution.is_fast(torch.bfloat16) else []
    monkeypatch.setattr(
        convolution, "is_fast", lambda dtype: request.param == "convolution" and dtype in can_run
    )


def assert_close(ours, theirs, half):
    tolerance = 0.02 if half else 1e-4
    torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("scope", [nullcontext, reusing_weights])
@pytest.mark.parametrize("half", [False, True])
@pytest.mark.parametrize(("rows", "inputs", "outputs"), SHAPES)
@pytest.mark.parametrize("kind", ["linear", "without bias", "GPT-2's"])
def test_outputs_and_gradients_equal_torchs(kind, rows, inputs, outputs, half, scope):
    stock = Conv1D(outputs, inputs) if kind == "GPT-2's" else nn.Linear(inputs, outputs, kind == "linear")
    values, direction = torch.randn(1, rows, inputs, requires_grad=True), torch.randn(outputs, rows).T[None]
    with torch.autocast("cpu", torch.bfloat16, enabled=half), scope():
        both = Linear(stock)(values), stock(values)
    sources = [values, *stock.parameters()]
    assert_close(*([output, *torch.autograd.grad(output, sources, direction)] for output in both), half)


@pytest.mark.parametrize("gradients", [False, True])
@pytest.mark.parametrize("approximate", ["none", "tanh"])
@pytest.mark.parametrize("kind", [nn.Linear, Conv1D])
def test_each_gelu_keeps_its_own_formula(kind, approximate, gradients):
    """The two differ by up to 0.0005."""
    stock, gelu, values = kind(16, 16), nn.GELU(approximate), 10 * torch.randn(50, 16)
    with torch.set_grad_enabled(gradients):
        torch.testing.assert_close(Linear(stock, gelu)(values), gelu(stock(values)))


@pytest.mark.parametrize("half", [False, True])
def test_reused_weights_serve_any_number_of_rows(half):
    stock = nn.Linear(256, 384)
    layer = Linear(stock)
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=half), reusing_weights():
        for rows in (3, 1000, 1, 64):
            values = torch.randn(rows, 256)
            assert_close(layer(values), stock(values), half)


def test_weights_are_read_afresh_after_their_reuse_even_if_it_ended_in_an_error():
    stock = nn.Linear(16, 16)
    layer, values = Linear(stock), torch.randn(5, 16)
    with torch.no_grad(), pytest.raises(KeyboardInterrupt), reusing_weights():
        layer(values)
        raise KeyboardInterrupt
    nn.init.normal_(stock.weight)
    with torch.no_grad(), reusing_weights():
        torch.testing.assert_close(layer(values), stock(values))


def test_a_use_without_gradients_does_not_cost_a_later_one_its_own():
    layer, values = Linear(nn.Linear(16, 16)), torch.randn(5, 16)
    with reusing_weights():
        with torch.no_grad():
            layer(values)
        (layer(values) + layer(values)).sum().backward()
    torch.testing.assert_close(layer.weight.grad, 2 * values.sum(0).expand(16, -1))
