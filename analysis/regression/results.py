"""The whole analysis: a study and its models in, tables out. One snapshot is in memory at a time."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.regression.inputs.names import ATTENTION, NO_MODEL, TOKENS, twin_of
from analysis.regression.models import Model, Values
from analysis.regression.permutations import Permutations
from analysis.regression.scoring.contrasts import PassageScores
from analysis.regression.scoring.examples import example_shadings, passage_order
from analysis.regression.scoring.gaze_regression import GazeRegression
from analysis.regression.scoring.head_regression import HeadRegression
from analysis.regression.scoring.profiles import describe_readers
from analysis.regression.scoring.selection import Selection, select_words
from analysis.regression.study import Study
from configs.errors import InputError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RegressionResults:
    study: Study
    models: Sequence[Model]
    tables: dict[str, pd.DataFrame]
    """By name, as docs/regression.md lists them. A table that the data cannot support is absent."""
    order: list[str]
    """The ids of the passages, in the order in which to show them."""
    texts: int
    """How many different texts were analysed, in the reading condition that has fewest."""
    notes: list[str]


def analyze(study: Study, models: Sequence[Model] = ()) -> RegressionResults:
    """Predict gaze from every signal and feature set, and each attention head from the text.

    Every model is scored on the same words and folds, so that their scores pair up.

    Args:
        study: From `prepare_study`.
        models: Each with a name of its own. A study of the corpus's own columns needs none.

    Returns:
        The `tables`, such as `regression` and `contrasts`, and all else that `write_report` needs.
    """
    names = [NO_MODEL, *(model.name for model in models)]
    if len(set(names)) < len(names):
        raise InputError(f"Give each model a name of its own, other than '{NO_MODEL}'.")
    if not (models or study.conditions):
        raise InputError("There is nothing to analyse. Give a model, a corpus, or both.")
    selection = select_words(study, models)
    order = passage_order(study, selection.text)

    analysis = _Analysis(study, models, selection)
    for model in models:
        analysis.add_snapshots(model)
        analysis.add_last_step(model, order)
    if not models:
        analysis.add_variance(NO_MODEL, {}, np.empty(0, int), order)

    tables = analysis.tables() | {"account": selection.ledger.table()}
    designs = list(selection.conditions.values()) or [selection.text]
    texts = min(len(set(design.texts)) for design in designs)
    return RegressionResults(study, models, tables, order, texts, study.notes + selection.notes)


class _Analysis:
    """Gathers the parts of each table, model by model."""

    def __init__(self, study: Study, models: Sequence[Model], selection: Selection) -> None:
        self.study, designs = study, selection.conditions
        permutations = Permutations(study.options.permutations, study.options.chance, study.options.seed)
        self.regressions = {
            name: GazeRegression(design, study.feature_sets, permutations) for name, design in designs.items()
        }
        self.heads = HeadRegression(selection.text, study.feature_sets)
        self.scores = PassageScores(designs, {model.name: list(model.steps) for model in models})
        self.parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
        for name, regression in self.regressions.items():
            self.scores.add(regression.handcrafted_scores(), name, NO_MODEL)
            for table_name, table in describe_readers(regression.design, study.conditions[name]).items():
                self._add_part(table_name, table, condition=name)

    def add_snapshots(self, model: Model) -> None:
        rows = model.rows_of(self.study.words)
        for snapshot in model.snapshots():
            logger.info("Analysing the attention of %s at step %d.", model.name, snapshot.step)
            self.heads.add(model.name, snapshot, rows)
            self._score(model.name, ATTENTION, snapshot.attention, model, snapshot.step)
            task_scores = pd.DataFrame(snapshot.scores.items(), columns=["metric", "score"])
            self._add_part("scores", task_scores, model=model.name, step=snapshot.step)

    def add_last_step(self, model: Model, order: list[str]) -> None:
        """The model's other signals, and what each signal is set against."""
        if not self.regressions:
            return
        signals, of_twin = model.last_signals(), model.twin.last_signals() if model.twin else {}
        for name, values in signals.items():
            if name != ATTENTION:  # Which was scored with the snapshots.
                logger.info("Analysing the signal %s of %s.", name, model.name)
                self._score(model.name, name, values, model)
            if model.twin and name in of_twin:
                self._score(model.name, twin_of(name), of_twin[name], model.twin)
        self.add_variance(model.name, signals, model.rows_of(self.study.words), order)
        self._score(model.name, TOKENS, model.probe.words["tokens"].to_numpy(np.float32), model)

    def add_variance(
        self, model: str, signals: Mapping[str, Values], rows: NDArray[np.int64], order: list[str]
    ) -> None:
        """And, for the first model, the examples."""
        for name, regression in self.regressions.items():
            variance = regression.variance(regression.design.zscored_signals(signals, rows))
            self._add_part("variance", variance, condition=name, model=model)
        if "examples" not in self.parts:
            self._add_part(
                "examples", example_shadings(self.study, self.regressions, order, model, signals, rows)
            )

    def tables(self) -> dict[str, pd.DataFrame]:
        options = self.study.options
        tables = {
            "regression": self.scores.regression(),
            "new_passages": self.scores.new_passages(),
            "contrasts": self.scores.contrasts(options.resamples, options.seed),
            "heads": self.heads.heads(),
            "layers": self.heads.layers(),
            "layer_changes": self.heads.changes(),
        }
        if self.regressions:
            tables["passages"] = self.scores.passages(self.study.joined)
        for name, parts in self.parts.items():
            tables[name] = pd.concat(parts, ignore_index=True).infer_objects()
        return {name: table for name, table in tables.items() if len(table)}

    def _score(
        self, model: str, features: str, values: Values, source: Model, step: int | None = None
    ) -> None:
        """`values` has the rows of `source`, which is the model or its twin."""
        rows, tokens = source.rows_of(self.study.words), source.probe.words["tokens"].to_numpy(float)
        for name, regression in self.regressions.items():
            design = regression.design
            scores = regression.model_scores(
                features, design.zscored_rows(values, rows), design.zscored_rows(tokens, rows)
            )
            self.scores.add(scores, name, model, step)

    def _add_part(self, name: str, table: pd.DataFrame, **labels: object) -> None:
        self.parts[name].append(table.assign(**labels)[[*labels, *table.columns]])
