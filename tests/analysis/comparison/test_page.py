"""The page in a browser, and its figures."""

import shlex
import tarfile

import pytest
from matplotlib.text import Text

from analysis.comparison.reporting.figures import curve_plot, curves, forest_plot
from analysis.style import PAGE_WIDTH, PHONE_WIDTH, figure_style
from configs.schema.compare import CompareConfig, Logger
from experiments.commands.compare import compare
from experiments.terminal import options
from tests.analysis.comparison.made_up import FORMAT_1_RUNS, made_up, report_of, store

GAINS = {"augmented_trt": 0.5, "standard_trt": 0.0, "weakened_trt": -0.4, "<b>odd</b>": 0.05}


def sweep(limit):
    shared = {"others": {"data.train_limit": limit}, "seen": 40}
    runs = made_up("none", **shared) + made_up("standard_trt", gain=1, control="oracle", **shared)
    for name, gain in GAINS.items():
        runs += made_up(name, gain=gain * 100 / (limit or 1000), **shared)
        runs += made_up(name, control="shuffled", **shared)
    return runs


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    root = tmp_path_factory.mktemp("my runs")
    store(root, sweep(100) + sweep(None))
    return CompareConfig(runs=[str(root)], metric="f1", logger=Logger.none)


@pytest.fixture(scope="module")
def path(config):
    return compare(config).folder / "comparison.html"


def test_the_page_holds_wide_narrow_dark_and_printed(path, check_page):
    check_page(path)


def test_the_page_of_runs_that_were_really_trained_holds_too(tmp_path, check_page):
    with tarfile.open(FORMAT_1_RUNS) as archive:
        archive.extractall(tmp_path)
    check_page(compare(CompareConfig(runs=[str(tmp_path)], logger=Logger.none)).folder / "comparison.html")


def test_the_page_names_the_study_and_says_how_it_was_made(config, path, open_page):
    page = open_page(path)
    assert page.title() == "Did gaze help tiny on quiz?"
    assert "Gaze helped: augmented_trt raises F1" in page.locator(".claim").first.inner_text()
    assert "Dunnett" in page.locator("blockquote").inner_text()
    assert options.parse(CompareConfig, shlex.split(page.locator("pre").inner_text())[3:]) == config
    linked = {link.get_attribute("href") for link in page.locator(".files a").all()}
    assert linked == {file.name for file in path.parent.glob("[!.]*")} - {path.name}
    assert "<b>odd</b>" in page.locator("table").first.inner_text()


def test_only_an_interval_that_stands_alone_is_labelled_95(path, open_page):
    table = open_page(path).locator("table").first
    levels = table.locator('td[data-heading="Interval\'s level"]').all_inner_texts()
    assert levels[-1] == "95%"  # The oracle.
    assert "98.8%" in levels  # A control: 5% shared among four masks.
    assert all(float(level[:-1]) > 98 for level in levels[:-1] if level.endswith("%"))
    assert "95%" not in table.locator("thead").inner_text()


def test_a_table_sorts_by_value_and_filters(path, open_page):
    block = open_page(path).locator(".table").first
    block.get_by_role("button", name="Difference").click()
    cells = block.locator("td:nth-child(3)").all_inner_texts()
    values = [float(cell.split()[0].replace("−", "-")) for cell in cells]
    assert values == sorted(values)
    block.get_by_role("searchbox").fill("worse")
    assert block.locator("tbody tr:visible td:first-child").all_inner_texts() == ["weakened_trt"]


def test_the_curve_plots_each_gain_from_the_smallest_training_set_up():
    report = report_of(sweep(None), sweep(200), sweep(50))
    (axes,) = report.figures["low_resource"].axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["50", "200", "all"]
    (line,) = (line for line in axes.lines if line.get_label() == "augmented_trt")
    rows = report.tables["differences"].query("mask == 'augmented_trt' and against == 'none'")
    assert list(line.get_ydata()) == rows.sort_values("train_limit")["difference"].tolist()


@pytest.mark.parametrize("width", [PAGE_WIDTH, PHONE_WIDTH])
def test_no_label_is_clipped_however_long(width):
    name, arms = "a_mask_with_a_very_long_name_" * 4, []
    for limit in 10, 20:
        others = {"model.name": "sentence-transformers/all-MiniLM-L6-v2" * 3, "data.train_limit": limit}
        arms += [made_up("none", others=others), made_up(name, others=others)]
    comparisons = report_of(*arms, metric="log_likelihood").comparisons
    for figure in forest_plot(comparisons, width), curve_plot(curves(comparisons), width):
        with figure_style():
            figure.draw_without_rendering()
            drawn = figure.get_tightbbox()
        assert 0 <= drawn.x0 < drawn.x1 <= width
        assert 0 <= drawn.y0 < drawn.y1 <= figure.get_figheight()
        assert any(name in text.get_text().replace("\n", "") for text in figure.findobj(Text))
