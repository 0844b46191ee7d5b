from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from configs.errors import InputError
from lightning_modules.backbone import flash
from lightning_modules.backbone.attention import key_masks
from lightning_modules.backbone.layer_attention import Reach
from lightning_modules.backbone.model_types import MODEL_TYPES
from lightning_modules.backbone.network import ClsRecorder, evaluating
from lightning_modules.model_files import ModelFiles
from lightning_modules.pretrained import Pretrained

# XLM-RoBERTa shares RoBERTa's declaration, and its vocabulary makes it slow, so only one test takes it.
DISTINCT = [name for name in MODEL_TYPES if name != "xlm-roberta"]
gpu = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]


@pytest.fixture(params=["cpu", "gpu kernel on the cpu", pytest.param("cuda", marks=gpu)])
def device(request):
    if request.param == "gpu kernel on the cpu":
        request.getfixturevalue("gpu_kernels")
    return torch.device("cuda" if request.param == "cuda" else "cpu")


def everything(dataset):
    return dataset.batch(np.arange(len(dataset.lengths)))


def stock_inputs(config, batch, bias):
    """The padded batch. Without a bias the model makes its own masks; with one they are written out here."""
    mask = batch.present.long()
    if bias is not None:
        length = mask.shape[1]
        mask = bias[0, 0].masked_fill(~batch.present, -1e9)[:, None, None].repeat(1, 1, length, 1)
        everywhere = torch.ones(length, length, dtype=torch.bool)
        if config.model_type in ("gpt2", "llama", "gpt_neox"):
            mask = mask.masked_fill(everywhere.triu(1), -1e9)
        if config.model_type == "modernbert":
            far = everywhere.triu(config.local_attention // 2 + 1)
            mask = {"full_attention": mask, "sliding_attention": mask.masked_fill(far | far.T, -1e9)}
    inputs = {"input_ids": batch.pad(batch.ids, config.pad_token_id or 0), "attention_mask": mask}
    if config.model_type in ("bert", "albert"):
        inputs["token_type_ids"] = batch.pad(batch.types)
    return inputs


def stock_pass(folder, batch, bias, **options):
    """The unchanged model, with eager attention."""
    model = transformers.AutoModel.from_pretrained(folder, attn_implementation="eager")
    return model, model(**stock_inputs(model.config, batch, bias), **options)


def span_logits(module, hidden, batch):
    logits = torch.nn.functional.linear(
        hidden, module.head.weight.detach().cpu(), module.head.bias.detach().cpu()
    )
    return logits.float().masked_fill(~batch.present[..., None], -torch.inf)


def assert_same_gradients(module, stock):
    theirs = {name: weight for name, weight in stock.named_parameters() if not name.startswith("pooler")}
    ours = dict(module.backbone.model.named_parameters())
    assert list(ours) == list(theirs)  # In one order too: an optimizer's stored state goes by it.
    for name, weight in ours.items():
        torch.testing.assert_close(weight.grad.cpu(), theirs[name].grad, atol=2e-4, rtol=1e-3, msg=name)


@pytest.mark.parametrize(
    ("family", "mask"),
    [(family, "mask.scale=0") for family in MODEL_TYPES]
    + [(family, "mask.scale=2") for family in DISTINCT]
    + [("bert", "mask=none"), ("llama", "mask=none")],
)
def test_span_logits_and_gradients_equal_the_stock_model(build, tiny, sample, device, family, mask):
    module, dataset = build(sample["span"], "mask=standard_trt", mask, family=family)
    batch = everything(dataset)
    assert min(batch.lengths) > getattr(module.backbone.model.config, "local_attention", 0)
    stock, output = stock_pass(tiny(family), batch, module.mask(batch) if mask == "mask.scale=2" else None)
    expected = span_logits(module, output.last_hidden_state, batch)
    (torch.nn.functional.cross_entropy(expected, batch.targets, reduction="sum") / 2).backward()

    logits = module.to(device)(batch.to(device))
    module.loss(logits, batch.to(device)).sum().sum().backward()
    torch.testing.assert_close(logits.cpu(), expected, atol=1e-4, rtol=1e-4)
    assert_same_gradients(module, stock)
    with evaluating(module):
        torch.testing.assert_close(module(batch.to(device)).cpu(), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", DISTINCT)
def test_choice_from_the_readout_query_alone_equals_the_whole_stock_pass(build, tiny, sample, device, family):
    module, dataset = build(sample["choice"], "mask=augmented_ffd", family=family)
    batch = everything(dataset)
    stock, output = stock_pass(tiny(family), batch, module.mask(batch))
    places = [length - 1 if module.backbone.causal else 0 for length in batch.lengths]
    expected = output.last_hidden_state[range(len(places)), places] @ module.head.weight.detach()[0]
    labels = torch.tensor([question.label for question in sample["choice"]])
    expected_loss = torch.nn.functional.cross_entropy(expected.view(-1, 4), labels, reduction="sum")
    expected_loss.backward()

    logits = module.to(device)(batch.to(device))
    loss = module.loss(logits, batch.to(device)).sum()
    loss.backward()
    torch.testing.assert_close((logits.cpu(), loss.cpu()), (expected, expected_loss), atol=1e-4, rtol=1e-4)
    assert_same_gradients(module, stock)


@pytest.mark.parametrize("mask", ["mask=augmented_ffd", "mask=auxiliary_ffd"])
def test_a_decoder_reads_a_passage_once_for_all_options(build, sample, device, mask):
    module, dataset = build(sample["choice"], mask, family="llama")
    batch, rows = everything(dataset).to(device), []
    module.to(device).backbone.layers[0].register_forward_pre_hook(
        lambda _, given: rows.append(given[0].shape[1])
    )
    shared, apart = module.losses(batch), module.losses(replace(batch, sharing=None))
    torch.testing.assert_close(shared, apart)
    assert rows[0] < 0.45 * rows[1]
    alone = torch.cat([module(dataset.batch(np.array([row])).to(device)) for row in batch.rows])
    torch.testing.assert_close(alone, module(batch), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", ["modernbert", "llama"])
def test_any_token_can_be_the_readout(build, sample, device, family):
    module, dataset = build(sample["span"], family=family)
    backbone, batch = module.to(device).backbone, everything(dataset).to(device)
    chosen = batch.starts + torch.tensor([30, 1, 12], device=device)
    torch.testing.assert_close(backbone(batch, readout_only=True, readout=chosen), backbone(batch)[chosen])


@pytest.mark.parametrize("family", ["bert", "modernbert", "llama"])
def test_an_observer_sees_the_stock_models_attention(build, tiny, sample, family):
    module, dataset = build(sample["span"], "mask=standard_trt", family=family)
    batch, layers = everything(dataset), []
    bias, recorder = module.mask(batch), ClsRecorder(batch)
    expected = stock_pass(tiny(family), batch, bias, output_attentions=True)[1].attentions
    module.backbone(batch, bias, observer=layers.append)
    module.backbone(batch, bias, observer=recorder, readout_only=True)
    assert [layer.depth for layer in layers] == [0, 1]
    for layer, theirs, row in zip(layers, expected, recorder.logits, strict=True):
        for index, length in enumerate(batch.lengths):
            torch.testing.assert_close(layer.weights(index), theirs[index, :, :length, :length])
            place = length - 1 if module.backbone.causal else 0
            torch.testing.assert_close(row[:, index].softmax(-1), theirs[index, :, place])
        torch.testing.assert_close(layer.readout_logits(), row)


@pytest.mark.parametrize("family", DISTINCT)
def test_a_language_models_logits_and_saliency_equal_the_stock_models(build, tiny, sample, tmp_path, family):
    config = transformers.AutoConfig.from_pretrained(tiny(family))
    auto = (
        transformers.AutoModelForCausalLM if MODEL_TYPES[family].causal else transformers.AutoModelForMaskedLM
    )
    stock = auto.from_config(config, attn_implementation="eager").eval()
    stock.save_pretrained(tmp_path)
    batch = build(sample["span"][:1], family=family)[1].batch(np.array([0]))
    inputs = stock_inputs(config, batch, None)
    theirs = stock.get_input_embeddings()(inputs.pop("input_ids"))
    expected = stock(inputs_embeds=theirs, **inputs).logits[0, 20]

    model = Pretrained(ModelFiles.find(str(tmp_path))).language_model()
    with evaluating(model, gradients=True):
        ours = model.embed(batch).requires_grad_()
        logits = model.head(model(batch, embeddings=ours)[20:21])[0]
        logits[7].backward()
    torch.testing.assert_close(logits, expected, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(
        ours.grad, torch.autograd.grad(expected[7], theirs)[0][0], atol=1e-4, rtol=1e-3
    )
    assert all(weight.requires_grad and weight.grad is None for weight in model.parameters())


def test_a_model_without_its_language_head_is_refused(tiny):
    with pytest.raises(InputError, match="without its language-modelling head"):
        Pretrained(ModelFiles.find(str(tiny()))).language_model()


def first_attention(module, batch, monkeypatch):
    """The arguments with which the first layer calls its kernel."""
    kernel, calls = module.backbone.kernels.attend, []
    with monkeypatch.context() as patch:
        patch.setattr(module.backbone.kernels, "attend", lambda *given: calls.append(given) or kernel(*given))
        module(batch)
    return calls[0]


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.06)])
@pytest.mark.parametrize("task", ["span", "choice"])
def test_the_bias_shifts_first_layer_log_attention_by_itself(
    build, sample, device, monkeypatch, task, dtype, tolerance, training
):
    """Values that are one-hot in the key make the real kernel's output its attention weights."""
    module, dataset = build(sample[task], "mask=augmented_ffd", "mask.scale=2")
    module.to(device).compute_dtype = dtype
    batch, kernel = dataset.batch(np.array([0])).to(device), module.backbone.kernels.attend
    with torch.set_grad_enabled(training):
        layer, mask, _ = first_attention(module, batch, monkeypatch)
        rows, heads, size = layer.value.shape
        layer = replace(layer, value=torch.eye(rows, size)[:, None].repeat(1, heads, 1).to(layer.value))
        biased = kernel(layer, mask, 0.0)
        plain = kernel(replace(layer, bias=None), mask.masked_fill(mask.isfinite(), 0), 0.0)
    assert layer.query.dtype == dtype
    bias = module.mask(batch)[0, 0, 0, :size]
    rest = (biased.float().log() - plain.float().log())[: batch.lengths[0]] - bias
    assert bias.std() > 0.2
    assert (rest - rest.mean(-1, keepdim=True)).abs().max() < tolerance


@pytest.mark.parametrize("family", ["roberta", "modernbert", "llama"])
def test_an_input_scores_the_same_alone_and_in_a_batch(build, sample, device, family):
    module, dataset = build(sample["span"], "mask=augmented_trt", "mask.formula=literal", family=family)
    together = module.to(device)(everything(dataset).to(device))
    for row, length in enumerate(dataset.lengths):
        alone = module(dataset.batch(np.array([row])).to(device))
        torch.testing.assert_close(alone[0], together[row, :length], atol=1e-4, rtol=1e-4)


def test_albert_has_twelve_distinct_layers_and_a_mask_touches_only_the_chosen(build, sample):
    def cls_rows(*arguments):
        module, dataset = build(sample["span"][:1], *arguments, family="albert", layers=12)
        batch = everything(dataset)
        recorder = ClsRecorder(batch)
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
        (transformers.MistralConfig(), "is a mistral model"),
        (transformers.LlamaConfig(is_causal=False), "look ahead"),
        (transformers.GPT2Config(add_cross_attention=True), "cross-attention"),
        (transformers.DebertaV2Config(), "is a deberta-v2 model"),
        (transformers.BertConfig(position_embedding_type="relative_key"), "relative positions"),
        (transformers.BertConfig(is_decoder=True), "decoder"),
    ],
)
def test_other_attention_is_refused(tmp_path, config, cause):
    config.save_pretrained(tmp_path)
    with pytest.raises(InputError, match=f"{cause}.*bert, albert, roberta"):
        _ = Pretrained(ModelFiles.find(str(tmp_path))).architecture


@pytest.mark.parametrize(("family", "rate"), [("bert", []), ("llama", ["model.dropout=0.1"])])
def test_attention_keeps_the_models_dropout_rate(build, sample, device, monkeypatch, family, rate):
    """With uniform attention and values of 1, an output is the kept share of n weights over 1 - rate."""
    module, dataset = build(sample["span"][:1], *rate, family=family)
    batch = dataset.batch(np.array([0])).to(device)
    layer, mask, dropout = first_attention(module.to(device).train(), batch, monkeypatch)
    tokens = len(batch.ids)
    ones = torch.ones(tokens, 64, 8, device=device)
    torch.manual_seed(0)
    layer = replace(layer, query=ones, key=ones, value=ones, reach=Reach())
    output = module.backbone.kernels.attend(layer, mask, dropout)
    assert output.mean().item() == pytest.approx(1, abs=0.002)
    assert output.var().item() == pytest.approx(0.1 / 0.9 / tokens, rel=0.1)


@pytest.mark.parametrize("family", ["bert", "distilbert", "gpt2"])
def test_every_dropout_of_the_stock_model_is_kept(build, tiny, sample, family):
    def rates(model):
        return sorted(part.p for part in model.modules() if isinstance(part, torch.nn.Dropout) and part.p)

    stock = transformers.AutoModelForQuestionAnswering.from_pretrained(tiny(family))
    assert rates(build(sample["span"], family=family)[0]) == rates(stock) != []


@pytest.mark.parametrize("family", ["bert", "albert", "gpt2", "llama"])
def test_gradients_in_bf16_are_as_close_to_fp32_as_the_stock_models(build, tiny, sample, device, family):
    module, dataset = build(sample["span"], family=family)
    batch, gradients = everything(dataset), []
    for half in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            stock, output = stock_pass(tiny(family), batch, None)
        module.loss(
            span_logits(module, output.last_hidden_state.float(), batch), batch
        ).sum().sum().backward()
        own = [weight.grad for weight in stock.parameters() if weight.grad is not None]
        gradients.append(torch.cat([gradient.flatten() for gradient in own]))
    module.to(device).compute_dtype = torch.bfloat16
    module.loss(module(batch.to(device)), batch.to(device)).sum().sum().backward()
    ours = torch.cat([weight.grad.flatten().cpu() for weight in module.backbone.parameters()])
    exact, theirs = gradients
    assert (ours - exact).norm() < 1.5 * (theirs - exact).norm()


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize(
    ("family", "task"), [("bert", "span"), ("modernbert", "span"), ("gpt2", "span"), ("llama", "choice")]
)
def test_flash_attention_equals_the_padded_kernel_in_fp32(build, sample, monkeypatch, family, task, dtype):
    module, dataset = build(sample[task], "mask=standard_trt", "mask.scale=3", family=family, layers=3)
    module.cuda().compute_dtype = dtype
    layer, _, _ = first_attention(module, everything(dataset).to(module.device), monkeypatch)
    layer = replace(layer, reach=layer.reach._replace(window=9 if family == "modernbert" else None))
    assert flash.serves(layer)
    module.backbone.kernels.use_flash = True
    results = []
    for own in dtype, torch.float32:
        parts = {
            name: getattr(layer, name).detach().to(own).requires_grad_() for name in ("query", "key", "value")
        }
        parts["bias"] = layer.bias.detach().requires_grad_()
        mask = key_masks(layer.batch, parts["bias"][None], own)[0]
        output = module.backbone.kernels.attend(replace(layer, **parts), mask, 0.0).float()
        results.append([output, *torch.autograd.grad(output.square().sum(), list(parts.values()))])
    for ours, exact in zip(*results, strict=True):
        assert (ours - exact).norm() < 4 * torch.finfo(dtype).eps * exact.norm()


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_flash_attention_keeps_the_dropout_rate(build, sample, monkeypatch):
    module, dataset = build(sample["span"][:1])
    layer, _, dropout = first_attention(
        module.cuda().train(), everything(dataset).to(module.device), monkeypatch
    )
    ones = torch.ones(len(layer.key), 64, 8, device="cuda", dtype=torch.float16)
    torch.manual_seed(0)
    output = flash.attend(replace(layer, query=ones, key=ones, value=ones), dropout).float()
    assert output.mean().item() == pytest.approx(1, abs=0.004)  # It draws one byte for each weight.
    assert output.var().item() == pytest.approx(0.1 / 0.9 / len(ones), rel=0.1)
