"""The regression at the size of Zou and Ding's study, on synthetic arrays.

python -m benchmarks.regression fits            # 501 five-fold fits, against scikit-learn
python -m benchmarks.regression make FOLDER     # a synthetic run and corpus, 2.3 GB
python -m benchmarks.regression whole FOLDER    # `analyze.py regress` on them: seconds and peak memory
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from analysis.regression.least_squares import Fit, assign_folds, cross_validate, zscore
from analysis.regression.permutations import Permutations
from benchmarks.processes import run
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question
from datamodules.corpora.snapshots import Probe, Snapshot, save_probe, save_snapshot

TYPES = {"Cause": 200, "Fact": 200, "Inference": 120, "Theme": 100, "Title": 100, "Purpose": 80}
PASSAGES, WORDS, LAYERS, HEADS, READERS, STEPS, FOLDS = sum(TYPES.values()), 300, 12, 12, 25, 16, 5


def timed(work: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    """Seconds of CPU time, which other work on the machine hardly changes."""
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def fits(refits: int) -> None:
    random = np.random.default_rng(0)
    x = np.stack([zscore(random.normal(size=(WORDS, LAYERS * HEADS))) for _ in range(PASSAGES)])
    y = [zscore(own[:, 0] + 2 * random.normal(size=WORDS)) for own in x]
    folds, permutations = assign_folds(range(PASSAGES), FOLDS), Permutations()
    targets = np.stack([permutations.targets(own, text).T for text, own in enumerate(y)])

    def gram() -> np.ndarray:
        every_head = [Fit(range(LAYERS * HEADS))]
        return cross_validate(lambda p: permutations.moments(x[p], y[p], p), {"": folds}, every_head)[""][0].r

    def scikit_learn(targets: np.ndarray) -> np.ndarray:
        r = np.empty((PASSAGES, targets.shape[2]))
        for fold in range(FOLDS):
            train = folds != fold
            model = LinearRegression(copy_X=False).fit(np.vstack(x[train]), np.vstack(targets[train]))
            for p in np.flatnonzero(~train):
                r[p] = np.mean(zscore(model.predict(x[p])) * targets[p], axis=0)
        return r

    ours, r = timed(gram)
    count = r.shape[1]
    print(f"Gram matrices, {count} fits: {ours:.2f} s")
    if refits:
        loop = [timed(lambda k=k: scikit_learn(targets[..., k : k + 1])) for k in range(refits)]
        each, expected = min(seconds for seconds, _ in loop), np.hstack([scores for _, scores in loop])
        print(
            f"scikit-learn, one by one: {each:.2f} s each (best of {refits}), scaled to {each * count:.0f} s"
        )
        print(
            f"  {each * count / ours:.0f} times; largest difference {abs(r[:, :refits] - expected).max():.0e}"
        )
    together, expected = timed(lambda: scikit_learn(targets))
    print(f"scikit-learn, one multi-target fit: {together:.1f} s")
    print(f"  {together / ours:.1f} times; largest difference {abs(r - expected).max():.0e}")


def make(folder: Path) -> None:
    """Random words, random attention and random gaze: only their sizes mean anything."""
    import wordfreq

    random, vocabulary = np.random.default_rng(0), wordfreq.top_n_list("en", 5000)
    questions = []
    for number, kind in enumerate(np.repeat(list(TYPES), list(TYPES.values()))):
        words = [vocabulary[i] + "." * (random.random() < 0.05) for i in random.integers(5000, size=WORDS)]
        passage, start = Passage(f"p{number}", " ".join(words)), int(random.integers(1500))
        questions.append(
            Question(f"q{number}", passage, "Synthetic?", type=str(kind), evidence=((start, start + 150),))
        )
    rows = [(question.id, *word) for question in questions for word in enumerate(question.passage.words)]
    table = pd.DataFrame(rows, columns=["passage", "word_index", "word"])
    snapshots = folder / "run" / "snapshots"
    save_probe(
        snapshots, Probe(questions, table.assign(tokens=1 + table["word"].str.len() // 7, missing=False))
    )
    for step in [0, *2 ** np.arange(STEPS - 1)]:
        attention = random.random((len(table), LAYERS, HEADS), dtype=np.float32)
        save_snapshot(snapshots, Snapshot(int(step), attention, {"accuracy": 25 + 4 * float(np.log1p(step))}))
    readers = [
        table.assign(
            reader=f"r{reader}",
            correct=np.repeat(random.random(PASSAGES) < 0.8, WORDS).astype(int),
            trt=random.integers(500, size=len(table)),
        )
        for reader in range(READERS)
    ]
    pd.concat(readers).to_csv(folder / "gaze.csv", index=False)


def whole(folder: Path) -> None:
    folder = folder.resolve()
    seconds, gigabytes = run("analyze.py", "regress", f"corpus={folder}/gaze.csv", f"run={folder}/run")
    print(f"{seconds:.0f} s, {gigabytes:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["fits", "make", "whole"])
    parser.add_argument("folder", nargs="?", type=Path, default=Path("runs/synthetic"))
    parser.add_argument("--refits", type=int, default=2, help="how many of scikit-learn's 501 fits to time")
    arguments = parser.parse_args()
    if arguments.part == "fits":
        fits(arguments.refits)
    else:
        {"make": make, "whole": whole}[arguments.part](arguments.folder)
