"""How reading and averaging a word table grow with its size, and what a join to many questions costs.

python -m benchmarks.corpora GECO.csv.gz

The table's first column must be `reader`. The larger table repeats it under new readers' names.
"""

import argparse
import gzip
import random
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import pandas as pd

from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking import average_readers, corpus_passages, join_questions, read_corpus
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def load(path: Path) -> tuple[int, pd.DataFrame]:
    table = read_corpus([path], CorpusOptions()).table
    return len(table), average_readers(table, CorpusOptions())


def repeat(source: Path, target: Path, times: int) -> None:
    header, _, rows = gzip.decompress(source.read_bytes()).rstrip().partition(b"\n")
    with gzip.open(target, "wb", compresslevel=1) as file:
        file.write(header)
        for copy in range(times):
            file.write((b"\n" + rows).replace(b"\n", b"\n%d-" % copy))


def many_questions(averaged: pd.DataFrame, count: int = 100_000) -> list[Question]:
    """Five to a passage: the corpus's own passages under other ids, and the rest drawn from its words."""
    rng, words = random.Random(0), averaged["word"].tolist()
    texts = [passage.text for passage in corpus_passages(averaged)]
    texts += [" ".join(rng.choices(words, k=120)) for _ in range(count // 5 - len(texts))]
    passages = [Passage(f"text {number}", text) for number, text in enumerate(texts)]
    return [Question(f"{passage.id}/{n}", passage, "Why?") for passage in passages for n in range(5)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--times", type=int, default=10)
    arguments = parser.parse_args()

    (rows, averaged), small = timed(lambda: load(arguments.table))
    print(f"{rows:,} rows: {small:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        repeat(arguments.table, larger := Path(folder) / "larger.csv.gz", arguments.times)
        (rows, _), large = timed(lambda: load(larger))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{rows:,} rows: {large:.2f} s, {large / small:.1f} times as long; peak {peak:.1f} GB")
    questions = many_questions(averaged)
    joined, seconds = timed(lambda: join_questions(averaged, questions))
    found = len(questions) - len(joined.unmatched)
    print(f"Join by text to {len(questions):,} questions, {found:,} with gaze: {seconds:.2f} s")


if __name__ == "__main__":
    main()
