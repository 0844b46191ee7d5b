import numpy as np
import pytest
import torch
import transformers

from configs.errors import InputError
from lightning_modules.backbone import attention
from lightning_modules.backbone.network import ClsRecorder, evaluating
from lightning_modules.model_files import ModelFiles
from lightning_modules.pretrained import Pretrained

FAMILIES = ["bert", "albert", "roberta", "distilbert", "xlm-roberta"]
gpu = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]


@pytest.fixture(params=["cpu", "gpu kernel on the cpu", pytest.param("cuda", marks=gpu)])
def device(request):
    if request.param == "gpu kernel on the cpu":
        request.getfixturevalue("gpu_kernels")
    return torch.device("cuda" if request.param == "cuda" else "cpu")


def everything(dataset):
    return dataset.batch(np.arange(len(dataset.lengths)))


def plain_call(batch, dtype):
    return attention.LayerCall(batch, attention.key_masks(batch, None, dtype)[0], ("query", "key", "value"))


def stock_pass(folder, batch, bias):
    """The unchanged model with eager attention on the padded batch, and the bias as a 4D mask."""
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(folder, attn_implementation="eager")
    mask = batch.present.long()
    if bias is not None:
        mask = bias[0, 0].masked_fill(~batch.present, -1e9)[:, None, None]
    inputs = {"input_ids": batch.pad(batch.ids, model.config.pad_token_id), "attention_mask": mask}
    if model.config.model_type != "distilbert":
        inputs["token_type_ids"] = batch.pad(batch.types)
    return model, model(**inputs, output_hidden_states=True)


def assert_same_gradients(module, stock):
    theirs = dict(stock.base_model.named_parameters())
    assert len(theirs) == len(list(module.backbone.parameters()))
    for name, weight in module.backbone.model.named_parameters():
        torch.testing.assert_close(weight.grad.cpu(), theirs[name].grad, atol=2e-4, rtol=1e-3, msg=name)


@pytest.mark.parametrize("mask", ["mask=none", "mask.scale=0", "mask.scale=2"])
@pytest.mark.parametrize("family", FAMILIES)
def test_span_logits_and_gradients_equal_the_stock_model(build, tiny, sample, device, family, mask):
    module, dataset = build(sample["span"], "mask=standard_trt", mask, family=family)
    batch = everything(dataset)
    stock, output = stock_pass(tiny(family), batch, module.mask(batch) if mask == "mask.scale=2" else None)
    expected = torch.stack([output.start_logits, output.end_logits], -1)
    expected = expected.masked_fill(~batch.present[..., None], -torch.inf)
    (torch.nn.functional.cross_entropy(expected, batch.targets, reduction="sum") / 2).backward()

    logits = module.to(device)(batch.to(device))
    module.loss(logits, batch.to(device)).backward()
    torch.testing.assert_close(logits.cpu(), expected, atol=1e-4, rtol=1e-4)
    assert_same_gradients(module, stock)
    with evaluating(module):
        torch.testing.assert_close(module(batch.to(device)).cpu(), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", FAMILIES[:4])
def test_choice_from_the_cls_query_alone_equals_the_whole_stock_pass(build, tiny, sample, device, family):
    module, dataset = build(sample["choice"], "mask=augmented_ffd", family=family)
    batch = everything(dataset)
    stock, output = stock_pass(tiny(family), batch, module.mask(batch))
    expected = output.hidden_states[-1][:, 0] @ module.head.weight.detach()[0]
    labels = torch.tensor([question.label for question in sample["choice"]])
    expected_loss = torch.nn.functional.cross_entropy(expected.view(-1, 4), labels, reduction="sum")
    expected_loss.backward()

    logits = module.to(device)(batch.to(device))
    (loss := module.loss(logits, batch.to(device))).backward()
    torch.testing.assert_close((logits.cpu(), loss.cpu()), (expected, expected_loss), atol=1e-4, rtol=1e-4)
    assert_same_gradients(module, stock)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.06)])
@pytest.mark.parametrize("task", ["span", "choice"])
def test_the_bias_shifts_first_layer_log_attention_by_itself(
    build, sample, device, monkeypatch, task, dtype, tolerance, training
):
    """Values that are one-hot in the key make the real kernel's output its attention weights."""
    module, dataset = build(sample[task], "mask=augmented_ffd", "mask.scale=2")
    module.to(device).compute_dtype = dtype
    batch, calls = dataset.batch(np.array([0])).to(device), []
    name = "in_blocks" if device.type == "cpu" else "all_at_once"
    kernel = getattr(attention, name)
    monkeypatch.setattr(attention, name, lambda *given: calls.append(given) or kernel(*given))
    with torch.set_grad_enabled(training):
        module(batch)
        (projected,), call, scaling, _ = calls[0]
        projected, size = projected.clone(), projected.shape[-1]
        projected[:, 2] = torch.eye(len(projected), size)[:, None].to(projected)
        biased = kernel([projected], call, scaling, 0.0)
        plain = kernel([projected], plain_call(batch, dtype), scaling, 0.0)
    assert projected.dtype == dtype
    bias = module.mask(batch)[0, 0, 0, :size]
    rest = (biased.float().log() - plain.float().log())[: batch.lengths[0]] - bias
    assert bias.std() > 0.2
    assert (rest - rest.mean(-1, keepdim=True)).abs().max() < tolerance


@pytest.mark.parametrize("family", FAMILIES[:4])
def test_an_input_scores_the_same_alone_and_in_a_batch(build, sample, device, family):
    module, dataset = build(sample["span"], "mask=augmented_trt", "mask.formula=literal", family=family)
    together = module.to(device)(everything(dataset).to(device))
    for row, length in enumerate(dataset.lengths):
        alone = module(dataset.batch(np.array([row])).to(device))
        torch.testing.assert_close(alone[0], together[row, :length], atol=1e-4, rtol=1e-4)


def test_albert_has_twelve_distinct_layers_and_a_mask_touches_only_the_chosen(build, sample):
    def cls_rows(*arguments):
        module, dataset = build(sample["span"][:1], *arguments, family="albert", layers=12)
        recorder = ClsRecorder(batch := everything(dataset))
        module(batch, recorder)
        return recorder.logits[:, :, 0].softmax(-1)

    plain, masked = cls_rows(), cls_rows("mask=standard_trt", "mask.layers=[7]", "mask.heads=[1,-1]")
    assert len(plain.flatten(1).unique(dim=0)) == 12
    changed = (plain != masked).any(-1)
    assert not changed[:7].any()
    assert changed[7].tolist() == [False, True, False, True]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (transformers.ModernBertConfig(), "is a modernbert model"),
        (transformers.DebertaV2Config(), "is a deberta-v2 model"),
        (transformers.BertConfig(position_embedding_type="relative_key"), "relative positions"),
        (transformers.BertConfig(is_decoder=True), "decoder"),
    ],
)
def test_other_attention_is_refused(tmp_path, config, cause):
    config.save_pretrained(tmp_path)
    with pytest.raises(InputError, match=f"{cause}.*bert, albert, roberta"):
        _ = Pretrained(ModelFiles.find(str(tmp_path))).architecture


def test_attention_keeps_the_models_dropout_rate(build, sample, device):
    """With uniform attention and values of 1, an output is the kept share of n weights over 1 - rate."""
    batch = build(sample["span"][:1])[1].batch(np.array([0])).to(device)
    zeros = torch.zeros(1, 64, tokens := len(batch.ids), 8, device=device)
    call, module = plain_call(batch, torch.float32), torch.nn.Module()
    torch.manual_seed(0)
    for name in call.projections:
        module.add_module(name, layer := torch.nn.Linear(512, 512, device=device))
        torch.nn.init.constant_(layer.bias, float(name == "value"))
    output, _ = attention.attend(module, zeros, zeros, zeros, None, scaling=1, dropout=0.1, call=call)
    assert output.mean().item() == pytest.approx(1, abs=0.002)
    assert output.var().item() == pytest.approx(0.1 / 0.9 / tokens, rel=0.1)


@pytest.mark.parametrize("family", ["bert", "distilbert"])
def test_every_dropout_of_the_stock_model_is_kept(build, tiny, sample, family):
    def rates(model):
        return sorted(part.p for part in model.modules() if isinstance(part, torch.nn.Dropout) and part.p)

    stock = transformers.AutoModelForQuestionAnswering.from_pretrained(tiny(family))
    assert rates(build(sample["span"], family=family)[0]) == rates(stock) != []


@pytest.mark.parametrize("family", ["bert", "albert"])
def test_gradients_in_bf16_are_as_close_to_fp32_as_the_stock_models(build, tiny, sample, device, family):
    module, dataset = build(sample["span"], family=family)
    batch, gradients = everything(dataset), []
    for half in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            stock, output = stock_pass(tiny(family), batch, None)
        logits = torch.stack([output.start_logits, output.end_logits], -1).float()
        module.loss(logits.masked_fill(~batch.present[..., None], -torch.inf), batch).backward()
        gradients.append(torch.cat([weight.grad.flatten() for weight in stock.base_model.parameters()]))
    module.to(device).compute_dtype = torch.bfloat16
    module.loss(module(batch.to(device)), batch.to(device)).backward()
    ours = torch.cat([weight.grad.flatten().cpu() for weight in module.backbone.parameters()])
    exact, theirs = gradients
    assert (ours - exact).norm() < 1.5 * (theirs - exact).norm()
