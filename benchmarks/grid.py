"""A grid of 12 short runs from start to verdict, against a stock script that is run once for each job.

    python -m benchmarks.grid DATA [JOBS ...]

DATA holds zuco_sentiment/. The stock jobs are timed at each given number side by side, by default one
for each core, and the fastest counts. Both start with nothing prepared.
"""

import json
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import pandas as pd
from scipy.stats import ttest_ind

from benchmarks.processes import hardware, run

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ARMS, SEEDS = ("none", "standard_trt", "shuffled"), range(4)
CORES = len(os.sched_getaffinity(0))


def ours(folder: Path, gaze: Path) -> float:
    data = "data=classification", f"data.train={folder / 'train.csv'}", f"data.val={folder / 'val.csv'}"
    grid = "mask=none,standard_trt", "mask.control=none,shuffled", f"seed=range({len(SEEDS)})"
    others = (
        f"model.name={MODEL}",
        f"gaze.path={gaze}",
        "snapshots=none",
        "logger=none",
        f"runs_dir={folder}/runs",
    )
    training = run("train.py", "-m", *data, *grid, *others, GAZETUNE_CACHE=str(folder / "cache"))
    return training.seconds + run("analyze.py", "compare", f"runs={folder}/runs").seconds


def stock(folder: Path, gaze: Path, side_by_side: int) -> float:
    def accuracy(arm: str, seed: int) -> float:
        out, files = folder / f"stock-{arm}-{seed}", (folder / "train.csv", folder / "val.csv")
        threads = str(max(1, CORES // side_by_side))
        run(
            "benchmarks/stock_classifier.py",
            MODEL,
            *files,
            "label",
            gaze,
            arm,
            seed,
            out,
            OMP_NUM_THREADS=threads,
        )
        return json.loads((out / "metrics.json").read_text())["accuracy"]

    started = time.perf_counter()
    with ThreadPoolExecutor(side_by_side) as pool:
        jobs = {job: pool.submit(accuracy, *job) for job in product(ARMS, SEEDS)}
    scores = {arm: [jobs[arm, seed].result() for seed in SEEDS] for arm in ARMS}
    for other in ("none", "shuffled"):  # Its verdict.
        ttest_ind(scores["standard_trt"], scores[other], equal_var=False)
    return time.perf_counter() - started


def measure(data: Path, side_by_side: list[int]) -> tuple[float, dict[int, float]]:
    """Our seconds, and the stock script's by the number of its jobs side by side."""
    corpus = data.resolve() / "zuco_sentiment"
    with tempfile.TemporaryDirectory() as scratch:
        folder, gaze = Path(scratch), corpus / "gaze.csv.gz"
        texts = pd.read_csv(corpus / "sentences.csv", dtype=str, keep_default_na=False)
        texts[texts.index % 5 > 0].to_csv(folder / "train.csv", index=False)
        texts[texts.index % 5 == 0].to_csv(folder / "val.csv", index=False)
        peers = {count: stock(folder, gaze, count) for count in side_by_side or [min(CORES, 12)]}
        return ours(folder, gaze), peers


if __name__ == "__main__":
    seconds, peers = measure(Path(sys.argv[1]), list(map(int, sys.argv[2:])))
    print(hardware())
    for count, peer in peers.items():
        print(f"Stock, {count} side by side: {peer:.1f} s")
    print(f"gazetune: {seconds:.1f} s, or {min(peers.values()) / seconds:.2f} times as fast")
