"""The data of the report's passage view: a byte for each word, head and step, for as many passages as fit."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.regression.models import Model
from analysis.regression.study import Study
from datamodules.corpora.snapshots import Snapshot

BUDGET = 6_000_000
"""Bytes of attention in one page. All of it would take 600 MB at the paper's size."""
PEAK, MISSING = 254, 255


class PassageView:
    """Keeps the first passages of `order`: at least one, and all of the first `wanted`."""

    def __init__(self, study: Study, models: Sequence[Model], order: Sequence[str], wanted: int) -> None:
        self.study, self.steps = study, {model.name: list(model.steps) for model in models}
        self.shapes = {model.name: model.at(model.steps[0]).attention.shape[1:] for model in models}
        per_word = sum(
            len(self.steps[m]) * layers * (heads + 1) for m, (layers, heads) in self.shapes.items()
        )
        words = study.words.groupby("passage").indices
        fitting = np.searchsorted(np.cumsum([len(words[id]) * per_word for id in order]), BUDGET)
        self.words = {id: words[id] for id in order[: max(int(fitting), wanted, 1)]}
        self.shades = {(model, id): bytearray() for model in self.steps for id in self.words}

    def add(self, model: str, snapshot: Snapshot, rows: NDArray[np.int64]) -> None:
        for id, words in self.words.items():
            self.shades[model, id] += shades(snapshot.attention, rows[words]).tobytes()

    def data(self) -> dict[str, Any]:
        """What the page's script reads. A passage's bytes are [steps, layers, 1 + heads, words]."""
        models = [
            {"name": name, "steps": self.steps[name], "layers": layers, "heads": heads}
            for name, (layers, heads) in self.shapes.items()
        ]
        return {
            "models": models,
            "conditions": list(self.study.conditions),
            "passages": [self._passage(id, self.study.words.iloc[words]) for id, words in self.words.items()],
            "peak": PEAK,
        }

    def _passage(self, id: str, words: pd.DataFrame) -> dict[str, Any]:
        question = next(question for question in self.study.questions if question.id == id)
        gaze = [own.words["target"].reindex(words.index) for own in self.study.conditions.values()]
        return {
            "id": id,
            "question": question.text,
            "answer": question.answer_text,
            "words": words["word"].tolist(),
            "relevant": (words["relevance"] > words["relevance"].min()).tolist(),
            "human": [[None if np.isnan(value) else float(f"{value:.4g}") for value in own] for own in gaze],
            "attention": [base64.b64encode(self.shades[model, id]).decode() for model in self.steps],
        }


def shades(attention: NDArray[np.float32], rows: NDArray[np.int64]) -> NDArray[np.uint8]:
    """[layers, 1 + heads, words]: each layer's mean and then its heads, each scaled to its own peak."""
    heads = np.where(rows >= 0, attention[rows].transpose(1, 2, 0), 0)
    weights = np.concatenate([heads.mean(axis=1, keepdims=True), heads], axis=1)
    peaks = np.maximum(weights.max(axis=2, keepdims=True), np.finfo(np.float32).tiny)
    return np.where(rows >= 0, np.rint(weights / peaks * PEAK), MISSING).astype(np.uint8)
