"""`analyze.py inspect`: what was understood of a corpus."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from configs.errors import InputError
from configs.schema.inspect import InspectConfig
from datamodules.corpora.eye_tracking import (
    Corpus,
    Joined,
    average_readers,
    join_questions,
    read_corpus,
    write_word_table,
)
from datamodules.corpora.qa import read_questions
from datamodules.files.tables import check_table_name
from experiments.terminal.console import console, print_table

EXAMPLES = 5


def run(config: InspectConfig) -> None:
    if config.out:
        _check_output(Path(config.out).expanduser(), config)
    asked = read_questions(Path(config.questions), answers_required=False) if config.questions else None
    corpus = read_corpus(config.corpus, config)
    averaged = average_readers(corpus.table, config)
    print_table(("", ""), _facts(corpus, config))
    means = [
        (condition or "all", rows["passage"].nunique(), len(rows), *rows[list(corpus.measures)].mean())
        for condition, rows in averaged.groupby("condition")
    ]
    print_table(("Condition", "Passages", "Words", *corpus.measures), means, "Means over words")
    _print_repairs(corpus.repairs)
    if asked:
        for condition, rows in averaged.groupby("condition"):
            _print_join(join_questions(rows, asked.questions), len(asked.questions), condition)
    if config.out:
        write_word_table(corpus.table, Path(config.out).expanduser())
        console.print(f"Wrote {len(corpus.table):,} rows to {config.out}")


def _check_output(out: Path, config: InspectConfig) -> None:
    check_table_name(out)
    for given in filter(None, (*config.corpus, config.text, config.questions)):
        path = Path(given).expanduser()
        if path.is_dir() and out.resolve().is_relative_to(path.resolve()):
            raise InputError(f"out={out} would be read as a part of {given}. Choose another folder.")
        if path.is_file() and out.exists() and out.samefile(path):
            raise InputError(f"out={out} is an input. Choose another name.")


def _facts(corpus: Corpus, config: InspectConfig) -> Iterator[tuple[str, str]]:
    table, by_reader = corpus.table, "reader" in corpus.table
    yield "Layout", ", ".join(corpus.layouts)
    yield "Rows", f"{len(table):,}"
    yield "Readers", f"{table['reader'].nunique():,}" if by_reader else "not named: the rows are averages"
    yield "Passages", f"{table['passage'].nunique():,}"
    yield (
        "Measures",
        f"{', '.join(corpus.measures)} ({_distinct(table['source'])}; {_distinct(table['unit'])})",
    )
    if by_reader:
        measures = table[list(corpus.measures)].dropna(how="all")
        rule = "counted as 0" if config.skips_as_zero else "left out of mean durations"
        yield "Skip rate", f"{1 - (measures > 0).any(axis=1).mean():.1%} never fixated; {rule}"
    if "first_pass_skip" in table:
        rule = "have ffd, gd and gpt of 0" if config.first_pass_only else "keep their values if read later"
        yield "First pass", f"{table['first_pass_skip'].mean():.1%} skipped; they {rule}"
    if "correct" in table:
        yield (
            "Answers",
            "only correct readers are averaged" if config.correct_only else "all readers are averaged",
        )
    yield "Begins", " ".join(table["word"].head(12))


def _print_join(joined: Joined, questions: int, condition: str) -> None:
    rows = [
        ("Questions with gaze", f"{questions - len(joined.unmatched):,} of {questions:,}"),
        ("Same word", f"{joined.coverage:.2%} of {joined.corpus_words:,} recorded words"),
    ]
    if joined.unused:
        more = ", ..." * (len(joined.unused) > EXAMPLES)
        rows.append(
            ("Passages not used", f"{len(joined.unused):,}: {', '.join(joined.unused[:EXAMPLES])}{more}")
        )
    reasons = Counter(joined.unmatched.values())
    rows += [(f"{count:,} without gaze", reason) for reason, count in reasons.most_common(EXAMPLES)]
    print_table(("", ""), rows, f"Join to the questions{f' ({condition})' if condition else ''}")
    _print_repairs(joined.repairs)


def _print_repairs(repairs: Counter[str]) -> None:
    rows = [(f"{count:,}", phrase) for phrase, count in repairs.most_common()]
    print_table(("", ""), rows or [("none", "")], "Repairs")


def _distinct(column: pd.Series) -> str:
    return ", ".join(sorted(column.unique()))
