"""Writing an analysis: its tables, its figures and one page that holds them all."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from analysis.pages.page import Page, Picture, write_page
from analysis.regression.reporting import description, heat_maps, sentences
from analysis.regression.reporting.catalogue import ANSWER, RECIPES, FigureRecipe, Unsupported
from analysis.regression.reporting.page_tables import account_table, result_tables
from analysis.regression.reporting.passage_view import passage_view
from analysis.regression.results import RegressionResults
from analysis.style import figure_style, save_figure
from datamodules.files.outputs import check_report, writing_report
from datamodules.files.storage import write_text
from datamodules.files.tables import write_table

FORMAT = 1
PAGE, RECORD, FIGURES = "report.html", "regression.json", "figures"
TABLES = {
    "new_passages": "Each score at the last step, tested against 0 for new passages.",
    "contrasts": "Differences between those scores.",
    "regression": "Each score at every step, with the permutation test against chance on these passages.",
    "passages": "The score of each held-out passage.",
    "variance": "Unique and shared variance.",
    "ceiling": "The noise ceiling.",
    "accuracy": "The readers' right answers.",
    "layers": "Each layer predicted by textual features and by relevance, at every step.",
    "heads": "The same for each head.",
    "layer_changes": "Each layer's change in fine-tuning.",
    "scores": "Task scores on the probe set.",
    "account": "The rows that were read, left out and analysed.",
}
"""The tables with a file of their own, and what each holds. The others are the numbers of figures."""


def check_folder(out: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse a folder in which the report would replace anything but an earlier report."""
    check_report(out, _file_names(), PAGE, inputs)


def write_report(
    results: RegressionResults,
    out: str | Path,
    extra: Sequence[FigureRecipe] = (),
    *,
    corpus: str = "the corpus",
    command: str = "",
) -> dict[str, Path]:
    """Write `report.html`, the tables and the figures. If that fails, an earlier report stays whole.

    Args:
        results: From `analyze`.
        out: The folder. An earlier report in it is replaced, and no other file is.
        extra: More figures.
        corpus: What the page calls the corpus.
        command: The command line for the page to show.

    Returns:
        The path of each figure's PNG, by its name.
    """
    out = Path(out).expanduser()
    check_folder(out)
    with writing_report(out, _file_names(), PAGE) as folder:
        record = {
            "format": FORMAT,
            "options": asdict(results.study.options),
            "notes": results.notes,
            "account": results.tables["account"].to_dict("records"),
        }
        write_text(folder / RECORD, json.dumps(record, indent=2, default=str))
        for name, table in saved_tables(results).items():
            write_table(table, folder / f"{name}.csv")
        pictures, undrawn = _draw(results, [*RECIPES, *extra], folder / FIGURES)
        page = Page(
            title=description.title(results, corpus),
            facts=description.facts(results, corpus),
            methods=description.methods(results, corpus),
            command=command,
            files=TABLES,
        )
        _write_page(results, folder / PAGE, page, pictures, undrawn)
    return {name: out / FIGURES / picture.png.name for name, picture in pictures.items()}


def saved_tables(results: RegressionResults) -> dict[str, pd.DataFrame]:
    return {name: results.tables[name] for name in TABLES if name in results.tables}


def _file_names() -> list[str]:
    names = [PAGE, RECORD, f"{FIGURES}/{ANSWER.name}_narrow.png", *(f"{name}.csv" for name in TABLES)]
    for figure in *(recipe.name for recipe in RECIPES), heat_maps.NAME:
        names += [f"{FIGURES}/{figure}.{suffix}" for suffix in ("png", "pdf", "csv")]
    return names


def _draw(
    results: RegressionResults, recipes: Sequence[FigureRecipe], folder: Path
) -> tuple[dict[str, Picture], dict[str, list[str]]]:
    """The saved figures by name, and the titles of the others by the reason why they are absent."""
    pictures, undrawn = {}, defaultdict(list)
    for recipe in recipes:
        try:
            numbers = recipe.numbers(results)
        except Unsupported as reason:
            undrawn[str(reason)].append(recipe.title)
            continue
        write_table(numbers, folder / f"{recipe.name}.csv")
        with figure_style():
            drawing = recipe.draw(numbers)
            png = save_figure(drawing.figure, folder, recipe.name)
            narrow = None
            if drawing.narrow:
                narrow = folder / f"{recipe.name}_narrow.png"
                drawing.narrow.savefig(narrow)
        pictures[recipe.name] = Picture(png, recipe.title, drawing.caption, drawing.alt, narrow)
    return pictures, undrawn


def _write_page(
    results: RegressionResults,
    path: Path,
    page: Page,
    pictures: dict[str, Picture],
    undrawn: dict[str, list[str]],
) -> None:
    write_page(
        path,
        "regression.html",
        page,
        has_gaze=bool(results.study.conditions),
        has_steps=any(len(model.steps) > 1 for model in results.models),
        terms=description.terms(results),
        baseline=description.baseline_members(results),
        warnings=sentences.warnings(results),
        conclusions=sentences.conclusions(results),
        side_conclusions=sentences.side_conclusions(results),
        answer_picture=pictures.get(ANSWER.name),
        pictures=[picture for name, picture in pictures.items() if name != ANSWER.name],
        undrawn=undrawn,
        relevance=results.study.relevance,
        view=passage_view(results),
        passages=len(results.order),
        tables=result_tables(results),
        account=account_table(results),
        notes=results.notes,
    )
