"""The scores, predictions and figures that a finished run leaves behind."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from datamodules.corpora.questions import Question
from datamodules.files.storage import write_json
from datamodules.files.tables import write_table
from datamodules.stored.runs import METRICS, TRAINING_PASSAGES
from experiments.runs.datasets import Datasets
from experiments.runs.scores import key_texts, store_scores
from experiments.runs.tracking import Tracker
from lightning_modules.hooks import LearnedMask
from lightning_modules.tasks.base import TaskModule


def store(folder: Path, module: TaskModule, datasets: Datasets, tracker: Tracker) -> dict[str, float]:
    evaluation, tables, figures = module.evaluation, {}, {}
    passages = None
    if datasets.training_passages is not None:
        passages = key_texts(datasets.training_passages)
        write_table(pd.DataFrame({"passage": passages}), folder / TRAINING_PASSAGES)
    metrics = store_scores(folder, evaluation, datasets.validation, passages)
    if evaluation.scores is not None:
        questions = datasets.validation.chosen_questions
        tables["predictions"] = _prediction_table(questions, evaluation.predictions).join(evaluation.scores)
    hook = module.mask.hook
    if isinstance(hook, LearnedMask):
        gains = (hook.gain * module.mask.chosen * module.mask.scale).detach().cpu().numpy()
        tables["gains"], figures["gain_map"] = _store_gains(folder, gains)
    tracker.log({f"val/{name}": value for name, value in metrics.items()}, datasets.steps)
    tracker.attach(tables, figures)
    write_json(folder / METRICS, metrics)
    return metrics


def _prediction_table(questions: list[Question], predictions: dict[str, str]) -> pd.DataFrame:
    """For W&B, so without ids: one taken from an eye-tracker's trial names can name a participant."""

    def in_words(question: Question) -> str:
        predicted = predictions[question.id]
        return question.options[ord(predicted) - ord("A")] if question.options else predicted

    rows = [
        (question.text, question.answer_text or question.category, in_words(question))
        for question in questions
    ]
    return pd.DataFrame(rows, columns=["question", "answer", "prediction"])


def _store_gains(folder: Path, gains: NDArray[np.float32]) -> tuple[pd.DataFrame, Path]:
    from analysis.gains import gain_map
    from analysis.style import save_figure

    layers, heads = np.indices(gains.shape)
    table = pd.DataFrame({"layer": layers.ravel(), "head": heads.ravel(), "gain": gains.ravel()})
    write_table(table, folder / "gains.csv")
    return table, save_figure(gain_map(gains), folder, "gains")
