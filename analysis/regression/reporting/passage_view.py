"""The data of the report's passage view: every signal's values, for as many passages as fit."""

import base64
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.regression.inputs.names import ATTENTION
from analysis.regression.models import Model, Values
from analysis.regression.results import RegressionResults
from analysis.regression.study import Study
from analysis.words.targets import TARGETS, unit_of

BUDGET = 6_000_000
"""Bytes of signals in one page, at two a value. All would take over a gigabyte at the paper's size."""
OWN_COLUMNS = "the corpus's own columns"
UNITS = {
    ATTENTION: "attention weight",
    "received": "attention weight",
    "rollout": "attention weight",
    "saliency": "gradient norm",
    "surprisal": "nats",
    "entropy": "nats",
}


class _Series(NamedTuple):
    """One signal of one model, on the words that are shown."""

    model: str
    signal: str
    steps: list[int]
    values: NDArray[np.floating]
    """[steps, layers, heads, words]. A signal with one value a word has one layer and one head."""


def passage_view(results: RegressionResults) -> dict[str, Any]:
    """What the page's script reads."""
    study = results.study
    rows_of = study.words.groupby("passage").indices
    ids = _passages_that_fit(results, [len(rows_of[id]) for id in results.order])
    words = study.words.iloc[np.concatenate([rows_of[id] for id in ids])]
    series = [one for model in results.models for one in _model_series(model, words)]
    series += _own_series(study, words)

    questions = {question.id: question for question in study.questions}
    passages = []
    for id, own in words.groupby("passage", sort=False).indices.items():
        part = words.iloc[own]
        passages.append(
            {
                "id": id,
                "name": _corpus_name(study, part),
                "question": questions[id].text,
                "answer": questions[id].answer_text,
                "words": part["word"].tolist(),
                "relevant": (part["relevance"] > part["relevance"].min()).tolist(),
                "human": [_listed(c.words["target"].reindex(part.index)) for c in study.conditions.values()],
                "series": [_packed(one.values[..., own]) for one in series],
            }
        )
    return {
        "passages": passages,
        "series": [_described(one) for one in series],
        "conditions": list(study.conditions),
        "measure": TARGETS[study.options.target],
        "unit": unit_of(study.options.target, study.unit),
    }


def _passages_that_fit(results: RegressionResults, sizes: list[int]) -> list[str]:
    """At least one, and all that the user asked for."""
    values_a_word = 1 + len(results.study.conditions)
    for model in results.models:
        for name, values in model.last_signals().items():
            values_a_word += values[0].size * (len(model.steps) if name == ATTENTION else 1)
    fitting = np.searchsorted(np.cumsum(sizes) * 2 * values_a_word, BUDGET)
    wanted = set().union(*map(results.study.ids_for, results.study.options.passages))
    return results.order[: max(int(fitting), len(wanted), 1)]


def _model_series(model: Model, words: pd.DataFrame) -> Iterator[_Series]:
    rows = model.rows_of(words)
    if model.at:
        by_step = [_on_rows(snapshot.attention, rows) for snapshot in model.snapshots()]
        yield _Series(model.name, ATTENTION, list(model.steps), np.stack(by_step))
    for name, values in model.signals.items():
        yield _Series(model.name, name, [model.steps[-1]], _on_rows(values, rows)[None])


def _on_rows(values: Values, rows: NDArray[np.int64]) -> Values:
    """[layers, heads, words], with NaN where the model did not see a word."""
    chosen = values[rows, None, None] if values.ndim == 1 else values[rows]
    return np.where(rows >= 0, chosen.transpose(1, 2, 0), np.nan)


def _own_series(study: Study, words: pd.DataFrame) -> Iterator[_Series]:
    """The numeric columns that are signals. Under several conditions, a word has its first value."""
    for name, features in study.feature_sets.items():
        if name in study.options.signals and features == [f"column:{name}"]:
            values = pd.concat(condition.words[features[0]] for condition in study.conditions.values())
            shown = values.groupby(level=0).first().reindex(words.index).to_numpy()
            yield _Series(OWN_COLUMNS, name, [0], shown[None, None, None])


def _corpus_name(study: Study, words: pd.DataFrame) -> str:
    """The passage as the tables name it."""
    for condition in study.conditions.values():
        items = condition.words["item"].reindex(words.index).dropna()
        if len(items):
            return str(items.iloc[0])
    return str(words["passage"].iloc[0])


def _described(series: _Series) -> dict[str, Any]:
    _, layers, heads, _ = series.values.shape
    unit = "" if series.model == OWN_COLUMNS else UNITS.get(series.signal, "")
    return {
        "model": series.model,
        "signal": series.signal,
        "steps": series.steps,
        "layers": layers,
        "heads": heads,
        "unit": unit,
    }


def _listed(values: pd.Series) -> list[float | None]:
    return [None if np.isnan(value) else float(f"{value:.4g}") for value in values]


def _packed(values: NDArray[np.floating]) -> dict[str, Any]:
    """Half-precision numbers, to be multiplied by `scale`: so any unit keeps about three digits."""
    scale = float(np.abs(values[np.isfinite(values)]).max(initial=0)) / 1024 or 1.0
    return {"scale": scale, "values": base64.b64encode((values / scale).astype("<f2").tobytes()).decode()}
