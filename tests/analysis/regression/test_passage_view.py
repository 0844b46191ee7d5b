"""The passage view of a real report, in a browser."""

from dataclasses import replace

import numpy as np
import pytest

from analysis.regression import report as writing
from analysis.regression.models import Model
from analysis.regression.results import analyze
from analysis.regression.study import prepare_study
from configs.schema.regress import RegressionOptions


@pytest.fixture
def page(report, open_page):
    return open_page(report / "report.html")


def values(page, side):
    shown = page.locator(f"#{side} small").all_inner_texts()
    return pytest.approx([float(text.replace(",", "")) for text in shown], rel=0.006)


def choose(page, **choices):
    for name, value in choices.items():
        page.select_option(f"[name={name}]", value)


def test_words_stay_text_and_show_their_values_with_a_scale(page, synthetic):
    assert page.locator("#human .word span").all_inner_texts() == synthetic.questions[0].passage.words
    assert "<b>Question</b> 0?" in page.inner_text("#question") and page.evaluate("window.hacked") is None
    assert synthetic.snapshots[-1].attention[:40, -1].mean(axis=1).tolist() == values(page, "model")

    choose(page, passage="q3", layer="1", head="2", step="3", condition="question_last")
    assert synthetic.snapshots[1].attention[120:160, 0, 1].tolist() == values(page, "model")
    rows = synthetic.gaze.query("passage == 'q3' and condition == 'question_last' and correct == 1")
    gaze = rows.groupby("word_index")["trt"].mean()
    assert gaze.tolist() == values(page, "human")
    assert page.inner_text("#human .scale").split() == ["0", f"{gaze.max():.0f}", "ms"]
    shares = page.locator("#human .word").evaluate_all(
        "all => all.map(w => +w.style.getPropertyValue('--share'))"
    )
    assert shares == pytest.approx((gaze / gaze.max()).tolist(), abs=0.001)
    assert page.locator("#human .relevant").count() == 6


def test_a_choice_outlasts_another_model_another_signal_and_a_reload(page, synthetic):
    choose(page, passage="q3", layer="1", head="2", model="other")
    assert page.inner_text("#model h3") == "other: attention, layer 1, head 2"
    page.click("[aria-label='Next signal']")
    assert (10 * synthetic.cue[120:160]).tolist() == values(page, "model")
    assert page.inner_text("#model .scale").endswith("nats") and page.is_hidden("[name=layer]")

    choose(page, model="run")
    page.click("[aria-label='Previous step']")
    page.click("nav a >> text=Tables")
    page.reload()
    assert page.inner_text("#model h3") == "run: attention, step 3, layer 1, head 2"
    assert page.input_value("[name=passage]") == "q3"


def test_shading_is_printed(report, open_page):
    word = open_page(report / "report.html", "print").locator("#human .word").first
    style = word.evaluate("w => [getComputedStyle(w).printColorAdjust, getComputedStyle(w).backgroundColor]")
    assert style[0] == "exact" and style[1].startswith("rgba(230, 159, 0, 0.")


def test_what_has_no_value_says_why(synthetic, tmp_path, open_page, monkeypatch):
    monkeypatch.setattr(writing, "RECIPES", [])
    gaze = synthetic.gaze.query("not (passage == 'q1' and condition == 'question_first')")
    options = RegressionOptions(permutations=1, resamples=100, passages=["q1"])
    cut = synthetic.words["word_index"] >= 33
    probe = replace(synthetic.probe, words=synthetic.probe.words.assign(missing=cut))
    model = Model.from_signals("m", probe, {"huge": np.where(cut, np.nan, 1e9 * (1 + synthetic.cue))})
    study = prepare_study(synthetic.questions, synthetic.corpus(tmp_path, gaze), options)
    writing.write_report(analyze(study, [model]), tmp_path / "out")

    page = open_page(tmp_path / "out/report.html")
    assert page.input_value("[name=condition]") == "question_last"
    assert page.locator("#model .missing").count() == 7
    choose(page, condition="question_first")
    assert (
        page.inner_text("#human .scale")
        == "The corpus has no usable gaze for this passage under question_first."
    )
