"""Made-up runs, whose answers are right more often with a larger `gain`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.comparison.contrasts import compare_family
from analysis.comparison.inputs.grouping import group_runs
from analysis.comparison.reporting.report import ComparisonReport
from configs.schema.compare import Passages
from datamodules.files.storage import digest
from datamodules.stored.runs import FoundRuns, Run

FORMAT_1_RUNS = Path(__file__).parents[2] / "experiments/format-1-runs.tar.xz"
"""Real run folders, which version 0.1 wrote."""
EASE = np.random.default_rng(0).normal(size=400)
SHARED = {"data.name": "quiz", "data.task": "span", "model.name": "tiny", "gaze.name": "measured", "lr": 2e-5}


def made_up(name, seeds=range(3), gain=0.0, others=None, questions=range(400), seen=0, noise=0.1, **mask):
    """A run a seed. Four questions share a passage, and the first `seen` lie on training passages."""
    if name != "none":
        mask = {"control": "none", "scale": 1.0, "layers": None} | mask
    settings = SHARED | (others or {}) | {f"mask.{key}": value for key, value in mask.items()}
    numbers = np.array(questions)
    index = pd.Index([f"q{number:03}" for number in numbers], name="question")
    runs = []
    for seed in seeds:
        own = settings | {"mask.name": name, "seed": seed}
        rng = np.random.default_rng(int(digest(own)[:8], 16))
        margin = EASE[numbers] + gain + rng.normal(0, noise, len(numbers))
        right = 100.0 * (margin > 0)
        scores = pd.DataFrame({"exact_match": right, "f1": np.maximum(right, 10)}, index)
        metrics = scores.mean().to_dict()
        scores.insert(0, "passage", [f"p{number // 4}" for number in numbers])
        scores["log_likelihood"] = -np.logaddexp(0, -margin)
        details = {"seen": numbers < seen, "type": "Fact", "gold": "yes"}
        details |= {"prediction": np.where(right, "yes", "no"), "probability": 1 / (1 + np.exp(-abs(margin)))}
        folder = Path(f"{name}-seed{seed}-{digest(own)[:6]}")
        runs.append(Run(folder, own, metrics, scores, pd.DataFrame(details, index)))
    return runs


def in_folds(name, folds=range(4), others=None, **options):
    runs = []
    for fold in folds:
        own = [number for number in range(400) if number // 4 % 4 == fold]
        settings = (others or {}) | {"data.folds": 4, "data.fold": fold}
        runs += made_up(name, others=settings, questions=own, **options)
    return runs


def report_of(*arms, metric=None, passages=Passages.unseen, folder=Path()):
    families, left_out = group_runs(FoundRuns([run for arm in arms for run in arm]))
    return ComparisonReport(
        [compare_family(each, metric, passages) for each in families], [*left_out], folder
    )


def store(root, runs):
    """Write the runs as training does, with their rows in no order. Returns their folders."""
    for run in runs:
        folder = root / run.folder
        folder.mkdir(parents=True)
        (folder / "run.json").write_text(json.dumps({"format": 2, "settings": run.settings}))
        (folder / "metrics.json").write_text(json.dumps(run.metrics))
        rows = run.scores.join(run.details).reset_index().sample(frac=1, random_state=run.seed)
        rows.to_parquet(folder / "scores.parquet", index=False)
    return [root / run.folder for run in runs]
