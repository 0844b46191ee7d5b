"""The whole analysis: a study and its models in, tables out. One snapshot is in memory at a time."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.regression import profiles
from analysis.regression.contrasts import NO_MODEL, ScoreBook
from analysis.regression.design import Design
from analysis.regression.examples import example_shadings, passage_order
from analysis.regression.gaze import GazeRegression
from analysis.regression.heads import HeadRegression
from analysis.regression.human import FEWEST_WORDS
from analysis.regression.models import Model
from analysis.regression.notes import counted, too_few
from analysis.regression.passage_view import PassageView
from analysis.regression.permutations import Permutations
from analysis.regression.study import Study
from configs.errors import InputError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Results:
    study: Study
    models: Sequence[Model]
    tables: dict[str, pd.DataFrame]
    """By name, as docs/regression.md lists them. A table that the data cannot support is absent."""
    view: PassageView
    notes: list[str]


def analyze(study: Study, models: Sequence[Model]) -> Results:
    """Every model is scored on the same words and folds, so that their scores pair up."""
    if len({NO_MODEL, *(model.name for model in models)}) <= len(models) or not models:
        raise InputError(f"Give one model or more, each with a name of its own other than '{NO_MODEL}'.")
    options, notes = study.options, list(study.notes)
    text = _text_design(study, models, notes)
    designs = _gaze_designs(study, text, notes)
    permutations = Permutations(options.permutations, options.chance, options.seed)
    regressions = {
        name: GazeRegression(own, study.feature_sets, permutations) for name, own in designs.items()
    }
    heads, order = HeadRegression(text, study.feature_sets), passage_order(text, options.passages)
    view = PassageView(study, models, order, len(options.passages))
    book = ScoreBook(designs, {model.name: list(model.steps) for model in models})
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)

    for name, regression in regressions.items():
        book.add(regression.handcrafted_scores(), name, NO_MODEL)
    for model in models:
        rows = model.rows_of(study.words)
        for snapshot in model.snapshots():
            logger.info("Analysing %s at step %d.", model.name, snapshot.step)
            heads.add(model.name, snapshot, rows)
            view.add(model.name, snapshot, rows)
            scores = pd.DataFrame(snapshot.scores.items(), columns=["metric", "score"])
            parts["scores"].append(_labelled(scores, model=model.name, step=snapshot.step))
            for name, regression in regressions.items():
                attention = regression.design.zscored_rows(snapshot.attention, rows)
                book.add(regression.model_scores("attention", attention), name, model.name, snapshot.step)
        for name, regression in regressions.items():
            variance = regression.variance(regression.design.zscored_rows(snapshot.attention, rows))
            parts["variance"].append(_labelled(variance, condition=name, model=model.name))
        if regressions and model is models[0]:
            parts["examples"].append(example_shadings(study, regressions, order, snapshot.attention, rows))
        del snapshot
        _add_baselines(book, regressions, study, model, rows)

    tables = {"heads": heads.heads(), "layers": heads.layers(), "layer_changes": heads.changes()}
    if designs:
        contrasts = book.contrasts(options.resamples, options.seed)
        tables = {
            "regression": book.regression(),
            "contrasts": contrasts,
            "passages": book.passages(),
        } | tables
    for name, design in designs.items():
        for table_name, table in profiles.describe_readers(design, study.conditions[name]).items():
            parts[table_name].append(_labelled(table, condition=name))
    tables |= {name: pd.concat(own, ignore_index=True).infer_objects() for name, own in parts.items()}
    return Results(study, models, {name: table for name, table in tables.items() if len(table)}, view, notes)


def _add_baselines(
    book: ScoreBook,
    regressions: dict[str, GazeRegression],
    study: Study,
    model: Model,
    rows: NDArray[np.int64],
) -> None:
    baselines = {"tokens": (model.probe.words["tokens"].to_numpy(float), rows)}
    if model.twin and regressions:
        twin = next(model.twin.snapshots()).attention, model.twin.rows_of(study.words)
        baselines = {"random_weights": twin} | baselines
    for features, placed in baselines.items():
        for name, regression in regressions.items():
            values = regression.design.zscored_rows(*placed)
            book.add(regression.model_scores(features, values), name, model.name)


def _text_design(study: Study, models: Sequence[Model], notes: list[str]) -> Design:
    """The words that every model attended to."""
    words, counts = study.words, Counter[str]()
    for model in [*models, *(model.twin for model in models if model.twin)]:
        model.check_covers(words, study.options.folds)
        probed = words["passage"].isin(model.probe.words["passage"].unique()).to_numpy()
        seen = model.rows_of(words) >= 0
        counts[f"passages outside the probe set of {model.name} left out"] += words["passage"][
            ~probed
        ].nunique()
        counts[f"words that {model.name} did not see (its length limit cut them) left out"] += sum(
            probed & ~seen
        )
        words = words[seen]
    long_enough = words.groupby("passage")["word"].transform("size") >= FEWEST_WORDS
    counts[f"passages of under {FEWEST_WORDS} words left out"] = words["passage"][~long_enough].nunique()
    notes += counted(counts)
    words = words[long_enough]
    if (texts := words["text"].nunique()) < study.options.folds:
        raise too_few(texts, study.options.folds, "".join(f"{note} " for note in counted(counts)))
    design = Design(words, study.options.folds, study.options.seed)
    notes += _rare_types(design, "")
    return design


def _gaze_designs(study: Study, text: Design, notes: list[str]) -> dict[str, Design]:
    designs, folds, most = {}, study.options.folds, 0
    for name, condition in study.conditions.items():
        words = text.words.join(condition.words, how="inner")
        targets = words.groupby("passage")["target"]
        usable = (targets.transform("size") >= FEWEST_WORDS) & (targets.transform("nunique") > 1)
        phrase = f"passages left out, as their gaze is constant or covers under {FEWEST_WORDS} words"
        notes += counted(Counter({phrase: words["passage"][~usable].nunique()}), name)
        most = max(most, texts := words["text"][usable].nunique())
        if texts < folds:
            notes.append(f"The condition {name} is left out: it has {texts} texts for {folds} folds.")
            continue
        designs[name] = Design(words[usable], folds, study.options.seed)
        if designs[name].rare_types != text.rare_types:
            notes += _rare_types(designs[name], name)
    if study.conditions and not designs:
        raise too_few(most, folds, "The others lack gaze that varies, or boxes with an area. ")
    return designs


def _rare_types(design: Design, condition: str) -> list[str]:
    phrases = {
        f"{name} questions, too few to model alone, count under all only": count
        for name, count in design.rare_types.items()
    }
    return counted(Counter(phrases), condition)


def _labelled(table: pd.DataFrame, **labels: object) -> pd.DataFrame:
    return table.assign(**labels)[[*labels, *table.columns]]
