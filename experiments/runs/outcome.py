"""The scores, predictions and figures that a finished run leaves behind."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from datamodules.corpora.question_types import question_types
from datamodules.corpora.questions import Question
from datamodules.files.storage import atomic
from datamodules.files.tables import write_table
from datamodules.stored.runs import METRICS, SCORES
from experiments.runs.datasets import Datasets
from experiments.runs.folder import RunFolder
from experiments.runs.tracking import Tracker
from lightning_modules.hooks import LearnedMask
from lightning_modules.tasks.base import TaskModule


def store(folder: RunFolder, module: TaskModule, datasets: Datasets, tracker: Tracker) -> dict[str, float]:
    evaluation, validation = module.evaluation, datasets.validation
    metrics, tables, figures = dict(evaluation.metrics), {}, {}
    if evaluation.scores is not None:
        questions = validation.chosen_questions
        for group, members in _groups(datasets).items():
            metrics |= {f"{name}/{group}": value for name, value in evaluation.scores[members].mean().items()}
            metrics[f"questions/{group}"] = int(members.sum())
        metrics["questions"] = len(questions)
        passages = [f"{key:016x}" for key in validation.passage_keys[validation.chosen]]
        ids = pd.DataFrame({"question": [question.id for question in questions], "passage": passages})
        with atomic(folder.path / SCORES) as scratch:
            ids.join(evaluation.scores).to_parquet(scratch, index=False)
        tables["predictions"] = _prediction_table(questions, evaluation.predictions).join(evaluation.scores)
    if isinstance(hook := module.mask.hook, LearnedMask):
        gains = (hook.gain * module.mask.chosen * module.mask.scale).detach().cpu().numpy()
        tables["gains"], figures["gain_map"] = _store_gains(folder.path, gains)
    folder.write_json("predictions.json", evaluation.predictions)
    tracker.log({f"val/{name}": value for name, value in metrics.items()}, datasets.steps)
    tracker.attach(tables, figures)
    folder.write_json(METRICS, metrics)
    return metrics


def _prediction_table(questions: list[Question], predictions: dict[str, str]) -> pd.DataFrame:
    """For W&B, so without ids: one taken from an eye-tracker's trial names can name a participant."""

    def in_words(question: Question) -> str:
        predicted = predictions[question.id]
        return question.options[ord(predicted) - ord("A")] if question.options else predicted

    rows = [(question.text, question.answer_text, in_words(question)) for question in questions]
    return pd.DataFrame(rows, columns=["question", "answer", "prediction"])


def _groups(datasets: Datasets) -> dict[str, NDArray[np.bool_]]:
    validation = datasets.validation
    groups: dict[str, NDArray[np.bool_]] = {}
    if (train := datasets.train) is not None:
        # NumPy 2.0's other method overflows on keys this large.
        seen = np.isin(
            validation.passage_keys[validation.chosen], train.passage_keys[train.chosen], kind="sort"
        )
        groups |= {"seen": seen, "unseen": ~seen} if seen.any() else {}
    questions = validation.chosen_questions
    labels = {
        "level": [question.level for question in questions],
        "type": [question.type for question in questions],
    }
    if validation.input_format.inputs_compete and not all(labels["type"]):
        del labels["type"]
        labels["tagged"] = question_types(questions)[0]
    for kind, values in labels.items():
        groups |= {f"{kind}/{value}": np.array(values) == value for value in sorted(set(values) - {""})}
    return {name: members for name, members in groups.items() if members.any()}


def _store_gains(folder: Path, gains: NDArray[np.float32]) -> tuple[pd.DataFrame, Path]:
    from analysis.gains import gain_map
    from analysis.style import save_figure

    layers, heads = np.indices(gains.shape)
    table = pd.DataFrame({"layer": layers.ravel(), "head": heads.ravel(), "gain": gains.ravel()})
    write_table(table, folder / "gains.csv")
    return table, save_figure(gain_map(gains), folder, "gains")
