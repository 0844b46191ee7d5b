"""Turning an evaluation into the files that hold a run's scores on one split."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from datamodules.batching.dataset import Dataset
from datamodules.corpora.question_types import question_types
from datamodules.files.storage import atomic, write_json
from datamodules.stored.runs import PREDICTIONS, SCORES
from lightning_modules.tasks.evaluation import Evaluation


def store_scores(
    folder: Path, evaluation: Evaluation, dataset: Dataset, training_passages: list[str] | None
) -> dict[str, float]:
    """Write the predictions and each question's scores. Returns the metrics, also for groups of questions."""
    write_json(folder / PREDICTIONS, evaluation.predictions)
    metrics = dict(evaluation.metrics)
    if evaluation.scores is None:
        return metrics
    questions = dataset.chosen_questions
    table = pd.DataFrame(
        {"question": list(evaluation.predictions), "passage": key_texts(dataset.passage_keys[dataset.chosen])}
    ).join(evaluation.scores)
    groups = {}
    if training_passages is not None:
        table["seen"] = table["passage"].isin(training_passages)
        groups = {"seen": table["seen"], "unseen": ~table["seen"]} if table["seen"].any() else {}
    table["type"] = [question.type for question in questions]
    table["gold"] = [dataset.input_format.gold(question) for question in questions]
    table["prediction"] = list(evaluation.predictions.values())
    table["probability"] = evaluation.probabilities
    with atomic(folder / SCORES) as scratch:
        table.to_parquet(scratch, index=False)

    percents = evaluation.scores.drop(columns="log_likelihood")
    for group, members in (groups | _kinds_of_question(dataset)).items():
        if members.any():
            metrics |= {f"{name}/{group}": value for name, value in percents[members].mean().items()}
            metrics[f"questions/{group}"] = int(members.sum())
    return metrics | {"questions": len(questions)}


def key_texts(keys: NDArray[np.uint64]) -> list[str]:
    """Passage keys as they are stored."""
    return [f"{key:016x}" for key in keys]


def _kinds_of_question(dataset: Dataset) -> dict[str, NDArray[np.bool_]]:
    questions = dataset.chosen_questions
    labels = {
        "level": [question.level for question in questions],
        "type": [question.type for question in questions],
    }
    if questions[0].options and not all(labels["type"]):
        del labels["type"]
        labels["tagged"] = question_types(questions)[0]
    groups: dict[str, NDArray[np.bool_]] = {}
    for kind, values in labels.items():
        groups |= {f"{kind}/{value}": np.array(values) == value for value in sorted(set(values) - {""})}
    return groups
