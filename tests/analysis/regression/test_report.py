import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis.regression.report import check_folder, write_report
from analysis.regression.reporting.catalogue import RECIPES, FigureRecipe
from analysis.regression.reporting.heat_maps import heat_maps
from analysis.style import figure_style
from configs.errors import InputError


def draw(results, name):
    (recipe,) = (recipe for recipe in RECIPES if recipe.name == name)
    with figure_style():
        return recipe.draw(recipe.numbers(results))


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
        above, below, _ = recipe.draw(recipe.numbers(None)).figure.axes
    assert above.get_title() == "Layer 3, head 2: unmasked"
    np.testing.assert_array_equal(above.images[0].get_array(), unmasked[2, 1])
    np.testing.assert_array_equal(below.images[0].get_array(), masked[2, 1])
    with pytest.raises(InputError, match="heat_heads= names 4"):
        heat_maps(list("abcde"), unmasked, masked, "", heads=[4])


def test_a_failure_while_writing_leaves_the_earlier_report_whole(results, report, monkeypatch):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in report.rglob("*")}

    def fill_the_disk(table):
        raise OSError(28, "No space left on device")

    before, fewer_rows = contents(), {name: table.head(1) for name, table in results.tables.items()}
    failing = FigureRecipe("figure_2", "Figure 2", lambda _: pd.DataFrame({"r": [0.0]}), fill_the_disk)
    monkeypatch.setattr("analysis.regression.report.RECIPES", [failing])
    with pytest.raises(InputError, match="No space left"):
        write_report(replace(results, tables=fewer_rows), report)
    assert contents() == before


def test_a_dot_is_filled_only_where_its_own_interval_clears_zero(results):
    """The permutation test may find what the interval for new passages does not."""
    tables = results.tables | {"regression": results.tables["regression"].assign(p=0.001, q=0.001)}
    figure = draw(replace(results, tables=tables), "figure_3ab").figure
    kinds = []
    for axes in figure.axes:
        intervals = [line for line in axes.lines if line.get_linewidth() == 1]
        dots = [line for line in axes.lines if len(line.get_xdata()) == 1]
        for interval, dot in zip(intervals, dots, strict=True):
            kinds.append((dot.get_markerfacecolor() != "white", interval.get_xdata()[0] > 0))
    assert {(True, True), (False, False)} <= set(kinds) and (True, False) not in kinds


def test_captions_name_only_what_is_drawn(results):
    tables = {name: table for name, table in results.tables.items() if name not in ("ceiling", "scores")}
    for name, phrase in {"figure_1b": "Blue", "figure_answer": "ceiling", "figure_5": "task score"}.items():
        assert phrase in draw(results, name).caption
        assert phrase not in draw(replace(results, tables=tables), name).caption


def test_times_and_lengths_stay_positive(results):
    (axes,) = draw(results, "figure_s1").figure.axes
    assert axes.get_xlim()[0] > 0 and axes.get_ylim()[0] == 0
    assert results.tables["accuracy"][["low", "high"]].stack().between(0, 100).all()


def test_the_page_keeps_the_promises_of_every_report(report, check_page):
    check_page(report / "report.html")


def test_the_page_says_what_was_studied_and_how(report, open_page):
    page = open_page(report / "report.html")
    assert page.title() == "How well do run and other predict gaze in <i>lab</i>/gaze.csv?"
    facts = dict(zip(*(page.locator(f".facts {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True))
    assert facts["Gaze measure"] == "total fixation time" and facts["Readers"] == "3"
    assert page.locator(".claim").first.inner_text().startswith("Beyond the baseline, run's attention")
    explained = set(page.locator(".terms dt").all_inner_texts())
    assert {"twin", "noise ceiling", "attention", "surprisal", "probe set"} <= explained
    assert "1,920 words in 48 passages" in page.inner_text("blockquote")
    assert page.inner_text("pre") == "python analyze.py regress run=run"
    assert not re.search(r"\b1 (trials|passages|words|texts|readers)|q = 0\.000", page.inner_text("main"))
    assert page.eval_on_selector_all("img", "all => all.filter(i => i.naturalWidth).length") == len(RECIPES)

    rows = page.locator("section:has(> #data) tbody tr").all()
    counts = np.array(
        [row.locator(".number").evaluate_all("c => c.map(c => +c.dataset.value)") for row in rows]
    )
    assert counts[0].tolist() == [7680, 192, 4] and counts[:-1].sum(axis=0).tolist() == counts[-1].tolist()


def test_a_table_sorts_by_value_and_filters_by_words(report, open_page):
    table = open_page(report / "report.html").locator(".table").first
    scores = pd.read_csv(report / "new_passages.csv")

    def shown_r():
        cells = table.locator("tr:visible td[data-heading^='r [']")
        return cells.evaluate_all("cells => cells.map(cell => +cell.dataset.value)")

    for ascending in True, False:
        table.get_by_role("button", name="r [95% interval]").click()
        assert shown_r() == pytest.approx(scores["r"].sort_values(ascending=ascending).tolist(), abs=1e-5)
    table.get_by_label("Filter rows").fill("SURPRISAL question_last")
    wanted = scores.query("features == 'surprisal' and condition == 'question_last'")
    assert shown_r() == pytest.approx(sorted(wanted["r"], reverse=True), abs=1e-5)
    assert table.locator("output").inner_text().startswith(f"{len(wanted)} of {len(scores)} rows")
