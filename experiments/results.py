"""What a finished run leaves behind, and its closing table."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from datamodules.corpora.question_types import question_types
from datamodules.corpora.runs import METRICS, SCORES
from datamodules.corpora.storage import atomic
from datamodules.corpora.tables import write_table
from experiments.console import console, print_table
from experiments.run_folder import RunFolder
from experiments.tracking import Tracker

if TYPE_CHECKING:
    from experiments.datasets import Datasets
    from lightning_modules.task import TaskModule


def store(
    folder: RunFolder, module: "TaskModule", datasets: "Datasets", tracker: Tracker
) -> dict[str, float]:
    results, validation = module.results, datasets.validation
    metrics, tables, figures = dict(results.metrics), {}, {}
    if results.scores is not None:
        questions = validation.chosen_questions
        for group, members in _groups(datasets).items():
            metrics |= {f"{name}/{group}": value for name, value in results.scores[members].mean().items()}
            metrics[f"questions/{group}"] = int(members.sum())
        metrics["questions"] = len(questions)
        passages = [f"{key:016x}" for key in validation.passage_keys[validation.chosen]]
        ids = pd.DataFrame({"question": [question.id for question in questions], "passage": passages})
        with atomic(folder.path / SCORES) as scratch:
            ids.join(results.scores).to_parquet(scratch, index=False)
        shown = [(q.id, q.text, q.answer_text, results.predictions[q.id]) for q in questions]
        tables["predictions"] = pd.DataFrame(shown, columns=["id", "question", "answer", "prediction"]).join(
            results.scores
        )
    if (
        gain := getattr(module.guidance.hook, "gain", None)
    ) is not None and gain.shape == module.encoder.size:
        gains = (gain * module.guidance.chosen * module.guidance.scale).detach().cpu().numpy()
        tables["gains"], figures["gain_map"] = _store_gains(folder.path, gains)
    folder.write_json("predictions.json", results.predictions)
    tracker.log({f"val/{name}": value for name, value in metrics.items()}, datasets.steps)
    tracker.attach(tables, figures)
    folder.write_json(METRICS, metrics)
    return metrics


def show(metrics: dict[str, float], folder: Path) -> None:
    """A column for each score, and a row for all questions and for each group of them."""
    rows: dict[str, dict[str, float]] = {}
    for key, value in metrics.items():
        name, _, group = key.partition("/")
        rows.setdefault(group.replace("tagged/", "rule-tagged ").replace("/", " ") or "all", {})[name] = value
    names = list(rows["all"])
    print_table(["", *names], ([group, *(row[name] for name in names)] for group, row in rows.items()))
    console.print(f"Run folder: {folder}", soft_wrap=True)


def _groups(datasets: "Datasets") -> dict[str, NDArray[np.bool_]]:
    validation = datasets.validation
    groups: dict[str, NDArray[np.bool_]] = {}
    if (train := datasets.train) is not None:
        seen = np.isin(validation.passage_keys[validation.chosen], train.passage_keys[train.chosen])
        groups |= {"seen": seen, "unseen": ~seen} if seen.any() else {}
    questions = validation.chosen_questions
    labels = {
        "level": [question.level for question in questions],
        "type": [question.type for question in questions],
    }
    if validation.layout.inputs_compete and not all(labels["type"]):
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
