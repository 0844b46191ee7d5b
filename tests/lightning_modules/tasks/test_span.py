import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchmetrics.functional.text import squad

from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Answer, Question
from lightning_modules.tasks.span import best_spans
from lightning_modules.tasks.span_metrics import span_metrics


def score(predicted, *gold):
    metrics = span_metrics()
    metrics.update([predicted], [gold])
    return {name: value.item() for name, value in metrics.compute().items()}


@given(st.integers(0, 10**6), st.integers(2, 12), st.integers(1, 15))
def test_decoding_equals_trying_every_span(seed, length, longest):
    logits = torch.randn(1, length, 2, generator=torch.Generator().manual_seed(seed))
    lead = seed % (length - 1)
    spans = [(i, j) for i in range(lead, length - 1) for j in range(i, min(i + longest, length - 1))]
    expected = max(spans, key=lambda span: logits[0, span[0], 0] + logits[0, span[1], 1])
    allowed = (torch.arange(length) >= lead) & (torch.arange(length) < length - 1)
    _, first, last = best_spans(logits, allowed[None], longest)
    assert (first.item(), last.item()) == expected


@pytest.mark.parametrize("family", ["bert", "albert", "roberta"])
def test_an_answer_in_the_last_of_3000_words_is_found(build, family):
    text = "The river ran on past the mill and the farm. " * 300 + "Zanzibar"
    question = Question("q", Passage("p", text), "Where?", (Answer("Zanzibar", len(text) - 8, len(text)),))
    module, dataset = build([question], family=family)
    batch = dataset.batch(dataset.rows(0))
    assert len(batch.rows) > 10
    assert (batch.targets[:-1] == 0).all()
    perfect = torch.zeros(*batch.present.shape, 2).scatter_(1, batch.targets[:, None], 10.0)
    results = module.conclude(dict(enumerate(module.keep(perfect, batch).numpy())), dataset)
    assert results.predictions == {"q": "Zanzibar"}
    assert set(results.metrics.values()) == {100}


def test_scores_worked_by_hand():
    gold = Answer("the red fox", 10, 21), Answer("fox", 18, 21)
    assert score(Answer("Red fox jumps", 14, 27), *gold) == pytest.approx(
        {"exact_match": 0, "f1": 80, "recall": 100 * 7 / 11, "comprehensiveness": 0}
    )
    assert score(Answer("fox!", 50, 54), *gold) == {
        "exact_match": 100,
        "f1": 100,
        "recall": 0,
        "comprehensiveness": 0,
    }
    assert score(Answer("saw the red fox", 6, 21), *gold)["comprehensiveness"] == 100


def test_an_empty_prediction_earns_no_f1_for_an_article():
    assert score(Answer("", 0, 0), Answer("The", 0, 3))["f1"] == 0


@given(*[st.lists(st.sampled_from(["Cat", "cat,", "dog", "the", "an", "U.S."]), max_size=4)] * 2)
def test_exact_match_and_f1_agree_with_torchmetrics(predicted, gold):
    predicted, gold = " ".join(predicted), " ".join([*gold, "dog"])
    target = {"id": "q", "answers": {"text": [gold], "answer_start": [0]}}
    expected = squad({"id": "q", "prediction_text": predicted}, target)
    ours = score(Answer(predicted, 0, 1), Answer(gold, 0, 1))
    np.testing.assert_allclose([ours[name] for name in expected], list(expected.values()), rtol=1e-5)
