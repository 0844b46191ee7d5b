"""Writing an analysis: its tables, its figures and one page that holds them all."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from analysis.pages.page import Page, Picture, write_page
from analysis.pages.tables import Table
from analysis.regression.reporting import heat_maps, sentences
from analysis.regression.reporting.catalogue import RECIPES, FigureRecipe, Unsupported, last_step
from analysis.regression.results import RegressionResults
from analysis.style import figure_style, save_figure
from analysis.words.targets import TARGETS
from configs.schema.regress import Chance
from datamodules.files.outputs import check_outputs
from datamodules.files.storage import write_text
from datamodules.files.tables import write_table

FORMAT = 1
PAGE, RECORD, FIGURES = "report.html", "regression.json", "figures"
TABLES = {
    "regression": "gaze predicted by each feature set",
    "contrasts": "differences between those scores",
    "variance": "unique and shared variance",
    "ceiling": "the noise ceiling",
    "accuracy": "readers' right answers, in percent",
    "layers": "each layer predicted by textual features and by relevance",
    "layer_changes": "each layer's change in fine-tuning",
    "scores": "task scores on the probe set, in percent",
    "heads": "",
    "passages": "",
}
"""What each table holds. Those with no description are too long for the page."""
FILES = [PAGE, *(f"{name}.csv" for name in TABLES)] + [
    f"{FIGURES}/{name}.{suffix}"
    for name in (*(recipe.name for recipe in RECIPES), heat_maps.NAME)
    for suffix in ("png", "pdf", "csv")
]


def check_folder(out: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse a folder in which the report would replace anything but an earlier report."""
    check_outputs(out, FILES, RECORD, inputs)


def write_report(
    results: RegressionResults, out: str | Path, extra: Sequence[FigureRecipe] = ()
) -> dict[str, Path]:
    """Write everything into `out`, in place of any earlier report, and return each figure's PNG by name."""
    check_folder(out := Path(out))
    figures, left_out = {}, defaultdict(list)
    record = {"format": FORMAT, "options": asdict(results.study.options), "notes": results.notes}
    write_text(out / RECORD, json.dumps(record, indent=2))
    for name in FILES:
        (out / name).unlink(missing_ok=True)
    for name, table in saved_tables(results).items():
        write_table(table, out / f"{name}.csv")
    for recipe in (*RECIPES, *extra):
        try:
            numbers = recipe.numbers(results)
        except Unsupported as reason:
            left_out[str(reason)].append(recipe.title)
            continue
        write_table(numbers, out / FIGURES / f"{recipe.name}.csv")
        with figure_style():
            figures[recipe] = save_figure(recipe.draw(numbers), out / FIGURES, recipe.name)
    study, options = results.study, results.study.options
    passages = study.words["passage"].nunique()
    write_page(
        out / PAGE,
        "regression.html",
        Page("How human-like is the attention?"),
        summary=f"{', '.join(model.name for model in results.models)}, on {passages:,} passages "
        f"({study.words['text'].nunique():,} texts, {len(study.words):,} words).",
        warnings=sentences.warnings(results),
        findings=sentences.findings(results),
        view=results.view.data(),
        passages=passages,
        target=TARGETS[options.target],
        figures=[Picture(png, recipe.title, recipe.caption, recipe.title) for recipe, png in figures.items()],
        tables=[
            Table(last_step(t), TABLES[name]) for name, t in saved_tables(results).items() if TABLES[name]
        ],
        left_out=left_out,
        notes=[*results.notes, _method(results)],
    )
    return {recipe.name: png for recipe, png in figures.items()}


def saved_tables(results: RegressionResults) -> dict[str, pd.DataFrame]:
    """The tables with a file of their own. The others are the numbers of figures."""
    return {name: results.tables[name] for name in TABLES if name in results.tables}


def _method(results: RegressionResults) -> str:
    options = results.study.options
    method = f"Fits are by least squares on z-scores within passages, in {options.folds} folds by text."
    if results.study.conditions:
        kind = (
            "circular shifts"
            if options.chance == Chance.circular
            else "word shuffles, which overstate effects,"
        )
        method += f" Chance is {options.permutations} {kind} of gaze within passages."
    method += " Layers and heads count from 1: layer 1 here is layer 0 of mask.layers, and so for heads."
    return f"{method} Tables on this page show the last step; their files hold every step."
