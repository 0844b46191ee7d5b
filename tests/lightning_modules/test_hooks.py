import numpy as np
import pytest
import torch
from scipy.special import rel_entr, softmax

from configs.errors import InputError
from configs.schema.train import MaskConfig
from lightning_modules.hooks import GazeMask
from lightning_modules.mask import Mask

X = np.array([0.0, 4.0, 1.0, 2.0, 0.0])
S = X / 4
POLARISED = softmax(S / S.std())


@pytest.mark.parametrize(
    ("shape", "formula", "expected"),
    [
        *[("standard", formula, S) for formula in ("default", "literal", "released")],
        ("weakened", "default", np.exp(S - 1)),
        ("weakened", "literal", np.exp(S - 1)),
        ("weakened", "released", np.exp(X - 4)),
        ("augmented", "default", POLARISED / POLARISED.max()),
        ("augmented", "literal", softmax(S)),
        ("augmented", "released", softmax(X)),
    ],
)
def test_formulas_ignore_padding_and_survive_all_zeros(shape, formula, expected):
    gaze = torch.tensor([[*X, 0, 0], [0.0] * 7], dtype=torch.float32)
    bias = GazeMask(1, 1, shape, formula)(gaze, torch.arange(7) < torch.tensor([[5], [7]]))
    np.testing.assert_allclose(bias[0, :5], expected, rtol=1e-5)
    assert bias[1].isfinite().all()
    assert len(bias[1].unique()) == 1


def test_the_reported_size_is_that_of_the_bias(build, sample):
    module, dataset = build(sample["span"], "mask=weakened_trt", "mask.scale=3", "mask.layers=[1]")
    batch = dataset.batch(np.arange(3))
    rows = [
        3 * np.exp(gaze[:n] / gaze.max() - 1)
        for gaze, n in zip(batch.gaze.numpy(), batch.lengths, strict=True)
    ]
    size = module.mask.bias_size(batch)
    assert size["bias/span"] == pytest.approx(3 * (1 - np.exp(-1)))
    assert size["bias/sd"] == pytest.approx(np.mean([row.std() for row in rows]), rel=1e-5)


def test_a_learned_mask_starts_as_no_mask_and_learns_only_where_chosen(build, sample):
    module, dataset = build(sample["span"], "mask=learned_trt", "mask.heads=[2]")
    batch = dataset.batch(np.arange(3))
    logits = module(batch)
    torch.testing.assert_close(logits, build(sample["span"])[0](batch))
    module.loss(logits, batch).sum().backward()
    assert (module.mask.hook.gain.grad != 0).tolist() == [[False, False, True, False]] * 2


def test_the_auxiliary_loss_is_the_divergence_from_word_gaze(build, sample):
    module, dataset = build(sample["span"][:1], "mask=auxiliary_trt", "mask.layers=[1]", "mask.heads=[0]")
    batch = dataset.batch(np.array([0]))
    words, gaze = batch.words[0].numpy(), batch.gaze[0].numpy()
    inside = words >= 0
    target = gaze[inside] / np.bincount(words[inside])[words[inside]]
    logits = torch.randn(2, 4, 1, len(words))
    expected = rel_entr(target / target.sum(), softmax(logits[1, 0, 0].numpy()[inside])).sum()
    assert module.mask(batch) is None
    assert module.mask.divergence(batch, logits).item() == pytest.approx(expected, rel=1e-4)


def test_a_layer_that_the_model_lacks_is_refused():
    with pytest.raises(InputError, match=r"mask.layers=\[12\].*0 to 11"):
        Mask(MaskConfig(name="standard_trt", shape="standard", measure="trt", layers=[12]), (12, 12))
