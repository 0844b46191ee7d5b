import json
import shutil

import numpy as np
import pandas as pd
import pytest

from analysis.regression.report import check_folder
from analysis.regression.reporting.catalogue import RECIPES
from analysis.regression.reporting.heat_maps import heat_maps
from analysis.style import figure_style
from configs.errors import InputError

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]


def test_every_figure_is_written_three_ways_and_no_table_has_a_gap(report):
    for recipe in RECIPES:
        assert (report / "figures" / f"{recipe.name}.png").read_bytes().startswith(b"\x89PNG")
        assert (report / "figures" / f"{recipe.name}.pdf").read_bytes().startswith(b"%PDF")
        assert (report / "figures" / f"{recipe.name}.csv").exists()
    for path in report.rglob("*.csv"):
        table = pd.read_csv(path, keep_default_na=False, na_values=["", "nan", "inf"])
        assert len(table) and table.notna().all(axis=None), path
        assert "reader0" not in path.read_text()
    assert json.loads((report / "regression.json").read_text())["options"]["target"] == "trt"


def test_a_word_is_no_formula_in_a_csv_file(report):
    words = set(pd.read_csv(report / "figures" / "figure_2.csv")["word"])
    assert "'=1+1" in words and "=1+1" not in words


def test_only_an_earlier_report_is_ever_replaced(report, tmp_path):
    check_folder(report)
    with pytest.raises(InputError, match=r"passages.csv exists"):
        check_folder(report, [report / "passages.csv"])
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(InputError, match=r"scores.csv exists"):
        check_folder(tmp_path)


def test_heat_maps_show_the_chosen_heads():
    unmasked, masked = np.random.default_rng(0).random((2, 4, 3, 5, 5))
    recipe = heat_maps(list("abcde"), unmasked, masked, "", layers=[3], heads=[2])
    with figure_style():
        above, below, _ = recipe.draw(recipe.numbers(None)).axes
    assert above.get_title() == "Layer 3, head 2: unmasked"
    np.testing.assert_array_equal(above.images[0].get_array(), unmasked[2, 1])
    np.testing.assert_array_equal(below.images[0].get_array(), masked[2, 1])
    with pytest.raises(InputError, match="heat_heads= names 4"):
        heat_maps(list("abcde"), unmasked, masked, "", heads=[4])


def test_the_passage_view_in_a_browser(report, synthetic):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        problems, requests = [], []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((report / "report.html").as_uri())

        def shades(side):
            alphas = "words => words.map(word => +word.style.backgroundColor.split('/')[1].slice(0, -1))"
            found = np.array(page.eval_on_selector_all(f"#{side} span", alphas))
            return pytest.approx(found / found.max(), abs=0.005)

        assert page.locator("h2").first.inner_text() == "Answer"
        assert page.locator("#human span").all_inner_texts() == synthetic.questions[0].passage.words
        assert page.inner_text("#question").startswith("<b>Question</b> 0?")
        assert page.evaluate("window.hacked") is None
        mean = synthetic.snapshots[-1].attention[:40, -1].mean(axis=1)
        assert mean / mean.max() == shades("model")

        choices = {"passage": "q3: <b>Question</b> 3?", "layer": "1", "head": "2", "step": "3"}
        for name, label in (choices | {"condition": "question_last"}).items():
            page.select_option(f"[name={name}]", label=label)
        head = synthetic.snapshots[1].attention[120:160, 0, 1]
        assert head / head.max() == shades("model")
        rows = synthetic.gaze.query("passage == 'q3' and condition == 'question_last' and correct == 1")
        gaze = rows.groupby("word_index")["trt"].mean().to_numpy()
        assert gaze / gaze.max() == shades("human")
        assert page.locator("#human .relevant").count() == 6

        assert page.eval_on_selector_all("img", "all => all.filter(i => i.naturalWidth).length") == len(
            RECIPES
        )
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert not problems
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
