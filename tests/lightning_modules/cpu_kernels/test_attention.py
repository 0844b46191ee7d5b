import pytest
import torch

from lightning_modules.cpu_kernels.attention import BlockAttention, Settings
from lightning_modules.cpu_kernels.blocks import arrange

LENGTHS, HEADS, SPARE = (5, 17, 1, 16, 3), 2, 2


def given(readout_only):
    torch.manual_seed(0)
    rows = sum(LENGTHS) + SPARE
    shapes = [
        (len(LENGTHS) if readout_only else rows, HEADS, 3),
        *[(rows, HEADS, 3)] * 2,
        (len(LENGTHS), HEADS, 1, 32),
    ]
    return [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]


def attend(query, key, value, bias, readout_only, rate):
    torch.manual_seed(1)
    mask = bias.masked_fill(torch.arange(32) >= torch.tensor(LENGTHS)[:, None, None, None], -torch.inf)
    return BlockAttention.apply(
        query, key, value, mask, Settings(arrange(LENGTHS, HEADS, readout_only), 0.7, rate)
    )


@pytest.mark.parametrize("readout_only", [False, True])
def test_each_input_gets_torchs_own_attention(readout_only):
    query, key, value, bias = given(readout_only)
    output, start = attend(query, key, value, bias, readout_only, 0.0), 0
    for index, length in enumerate(LENGTHS):
        keys = slice(start, start + length)
        start += length
        queries = slice(index, index + 1) if readout_only else keys
        parts = (part.transpose(0, 1) for part in (query[queries], key[keys], value[keys]))
        expected = torch.nn.functional.scaled_dot_product_attention(
            *parts, bias[index, ..., :length], scale=0.7
        )
        torch.testing.assert_close(output[queries], expected.transpose(0, 1))


@pytest.mark.parametrize("rate", [0.0, 0.3])
@pytest.mark.parametrize("readout_only", [False, True])
def test_the_written_backward_pass_equals_finite_differences(readout_only, rate):
    assert torch.autograd.gradcheck(lambda *parts: attend(*parts, readout_only, rate), given(readout_only))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_keeps_its_rate_and_the_weights_mean(dtype):
    """With equal scores and one-hot values, the output is the weights themselves."""
    torch.manual_seed(0)
    zeros, values = torch.zeros(64, 4, 64, dtype=dtype), torch.eye(64, dtype=dtype)[:, None].repeat(1, 4, 1)
    mask = torch.zeros(1, 4, 1, 64, dtype=dtype)
    weights = BlockAttention.apply(
        zeros, zeros, values, mask, Settings(arrange((64,), 4, False), 1.0, 0.25)
    ).float()
    assert weights.unique().tolist() == pytest.approx([0, 1 / 64 / 0.75], rel=0.004)
    assert (weights == 0).float().mean() == pytest.approx(0.25, abs=0.01)


def test_long_inputs_of_one_length_do_not_share_a_block():
    groups = arrange((500, 30, 499, 20, 31), 12, False).keys.groups
    assert groups == [([1, 3, 4], 32), ([0], 512), ([2], 512)]
