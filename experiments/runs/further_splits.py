"""Scoring a finished run on a further file, with its own mask and settings."""

from dataclasses import asdict
from pathlib import Path

from configs.schema.answer import GazeChanges
from datamodules.files.records import read_parquet
from datamodules.files.storage import atomic, digest, write_json
from datamodules.stored.runs import (
    FORMAT,
    METRICS,
    RECORD,
    SPLIT_RECORD,
    TRAINING_PASSAGES,
    read_metrics,
    read_record,
    split_folder,
)
from experiments.gaze_sources import gaze_source
from experiments.reader import LoadedModel
from experiments.runs.data_files import source_of
from experiments.runs.scores import store_scores


def score_file(
    run: Path, model: LoadedModel, file: str, name: str, gaze: GazeChanges | None = None
) -> dict[str, float]:
    """Store the scores in the run's folder as the split `name`, and return the metrics."""
    source = source_of(file, model.config.data)
    content = source.checksum()
    changes = {}
    if gaze is not None and gaze != GazeChanges():
        own = asdict(model.config.gaze)
        model.config.gaze = gaze.applied_to(model.config.gaze)
        changes = {
            f"gaze.{key}": value
            for key, value in asdict(model.config.gaze).items()
            if value != own[key] and key not in ("path", "text", "checkpoint", "weights")
        }
        changes["gaze.scored"] = digest(gaze_source(model.config).content)[:16]
    folder = split_folder(run, name, content, changes)
    if folder.exists():
        return read_metrics(folder)

    dataset = model.preparation().split(name, source, content, None, keep_questions=True)
    evaluation = model.evaluate(dataset)
    known = (run / TRAINING_PASSAGES).exists()
    passages = read_parquet(run / TRAINING_PASSAGES)["passage"].tolist() if known else None
    with atomic(folder) as scratch:
        metrics = store_scores(scratch, evaluation, dataset, passages)
        write_json(scratch / METRICS, metrics)
        if dataset.dropped:
            write_json(scratch / "dropped.json", dataset.dropped)
        settings = changes | {"data.scored": content[:16]}
        write_json(scratch / SPLIT_RECORD, {"format": FORMAT, "name": name, "settings": settings})
    return metrics


def precision_of(run: Path) -> str:
    return read_record(run / RECORD).get("precision", "auto")
