import pytest
import torch
from scipy import stats

from lightning_modules.cpu_kernels.dropout import draw_kept, dropout


@pytest.mark.parametrize("rate", [0.001, 0.1, 0.25, 0.9])
def test_the_rate_is_exact_and_the_units_are_independent(rate):
    """Eight million units tell 0.1 from 25/256 and from 26/256."""
    torch.manual_seed(0)
    dropped = draw_kept(torch.Size([2000, 4001]), rate) == 0
    assert stats.binomtest(int(dropped.sum()), dropped.numel(), rate).pvalue > 0.001
    assert dropped.sum(1).float().var() == pytest.approx(4001 * rate * (1 - rate), rel=0.1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_survivors_are_scaled_in_both_passes_and_the_seed_decides(dtype):
    torch.manual_seed(1)
    values = torch.randn(999, 1001).to(dtype).T.requires_grad_()
    torch.manual_seed(1)
    first, second = dropout(values, 0.1), dropout(values, 0.1)
    first.sum().backward()
    torch.testing.assert_close(first, values * (values.grad != 0) / 0.9)
    assert values.grad.unique().tolist() == pytest.approx([0, 1 / 0.9], rel=0.002)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.01, abs=0.0005)
    torch.manual_seed(1)
    assert torch.equal(dropout(values, 0.1), first)
