import pytest
import torch

from lightning_modules.linear import Linear


@pytest.mark.parametrize("half", [False, True])
@pytest.mark.parametrize(
    ("rows", "inputs", "outputs"), [(1, 16, 8), (37, 8, 16), (200, 256, 128), (200, 128, 128)]
)
def test_outputs_and_gradients_equal_torchs(rows, inputs, outputs, half):
    torch.manual_seed(0)
    stock, values = torch.nn.Linear(inputs, outputs), torch.randn(1, rows, inputs, requires_grad=True)
    direction, results = torch.randn(outputs, rows).T[None], []
    for layer in (stock, Linear.sharing(stock)):
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            output = layer(values)
        results.append([output, *torch.autograd.grad(output, [values, *stock.parameters()], direction)])
    tolerance = 0.02 if half else 1e-4
    torch.testing.assert_close(*results, atol=tolerance, rtol=tolerance)
