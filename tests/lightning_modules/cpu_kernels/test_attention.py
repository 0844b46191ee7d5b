import pytest
import torch

from lightning_modules.backbone.layer_attention import Reach
from lightning_modules.cpu_kernels.attention import BlockAttention, Settings
from lightning_modules.cpu_kernels.blocks import arrange

LENGTHS, HEADS, SPARE = (5, 37, 1, 16, 35), 2, 2
CASES = {
    "whole": (LENGTHS, Reach()),
    "readout": ((1,) * len(LENGTHS), Reach()),
    "causal": (LENGTHS, Reach(causal=True)),
    "window": (LENGTHS, Reach(window=4)),
    "last tokens": ((5, 20, 1, 1, 18), Reach(causal=True)),
}


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr("lightning_modules.cpu_kernels.blocks.QUERIES_IN_A_TILE", 16)
    arrange.cache_clear()


def given(queries):
    torch.manual_seed(0)
    keys = (sum(LENGTHS) + SPARE, HEADS, 3)
    shapes = [(sum(queries) + SPARE, HEADS, 3), keys, keys, (len(LENGTHS), HEADS, 1, 48)]
    return [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]


def attend(query, key, value, bias, queries, reach, rate):
    torch.manual_seed(1)
    mask = bias.masked_fill(torch.arange(48) >= torch.tensor(LENGTHS)[:, None, None, None], -torch.inf)
    hidden = reach.mask(64, mask.dtype, mask.device) if reach.limited else None
    settings = Settings(arrange(LENGTHS, queries, HEADS, reach), 0.7, rate, hidden)
    return BlockAttention.apply(query, key, value, mask, settings)


@pytest.mark.parametrize("case", CASES)
def test_each_input_gets_torchs_own_attention(case):
    counts, reach = CASES[case]
    query, key, value, bias = given(counts)
    outputs = attend(query, key, value, bias, counts, reach, 0.0)[:-SPARE].split(counts)
    queries, keys, values = (
        query[:-SPARE].split(counts),
        key[:-SPARE].split(LENGTHS),
        value[:-SPARE].split(LENGTHS),
    )
    for index, length in enumerate(LENGTHS):
        seen = torch.ones(length, length, dtype=torch.bool)
        seen = seen.tril() if reach.causal else seen.tril(3).triu(-3) if reach.window else seen
        mask = torch.where(seen[-counts[index] :], bias[index, ..., :length], -torch.inf)
        parts = (part[index].transpose(0, 1) for part in (queries, keys, values))
        expected = torch.nn.functional.scaled_dot_product_attention(*parts, mask, scale=0.7)
        torch.testing.assert_close(outputs[index], expected.transpose(0, 1))


@pytest.mark.parametrize("rate", [0.0, 0.3])
@pytest.mark.parametrize("case", CASES)
def test_the_written_backward_pass_equals_finite_differences(case, rate):
    parts = given(CASES[case][0])
    assert torch.autograd.gradcheck(lambda *parts: attend(*parts, *CASES[case], rate), parts, fast_mode=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_keeps_its_rate_and_the_weights_mean(dtype):
    """With equal scores and one-hot values, the output is the weights themselves."""
    torch.manual_seed(0)
    zeros, values = torch.zeros(64, 4, 64, dtype=dtype), torch.eye(64, dtype=dtype)[:, None].repeat(1, 4, 1)
    mask = torch.zeros(1, 4, 1, 64, dtype=dtype)
    weights = BlockAttention.apply(
        zeros, zeros, values, mask, Settings(arrange((64,), (64,), 4, Reach()), 1.0, 0.25)
    ).float()
    assert weights.unique().tolist() == pytest.approx([0, 1 / 64 / 0.75], rel=0.004)
    assert (weights == 0).float().mean() == pytest.approx(0.25, abs=0.01)


def test_long_inputs_of_one_length_do_not_share_a_block():
    lengths = 500, 30, 499, 20, 31
    groups = arrange(lengths, lengths, 12, Reach()).keys.groups
    assert groups == [([1, 3, 4], 32), ([0], 512), ([2], 512)]
