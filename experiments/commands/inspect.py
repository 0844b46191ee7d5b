"""`analyze.py inspect`: what was understood of a corpus."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from configs.errors import InputError
from configs.schema.inspect import InspectConfig
from datamodules.corpora.eye_tracking import (
    Corpus,
    Joined,
    average_readers,
    first_pass_rule,
    join_questions,
    own_columns,
    read_corpus,
    write_word_table,
)
from datamodules.corpora.eye_tracking.word_table import present, was_fixated
from datamodules.corpora.qa import read_questions
from datamodules.files.outputs import check_output, writing
from datamodules.files.tables import check_table_name
from experiments.terminal.console import console, print_table

EXAMPLES = 5
OPENING_WORDS = 12


@dataclass(frozen=True)
class Inspection:
    corpus: Corpus
    """Its `table` has a row per reader and word, and its `account` and `repairs` say what reading did."""
    words: pd.DataFrame
    """A row per word, averaged over readers."""
    means: pd.DataFrame
    """For each condition: its passages, its words, and the mean of each measure over those words."""
    joins: dict[str, Joined]
    """With `questions`: the join of each condition to them."""


def inspect(config: InspectConfig) -> Inspection:
    """Read a corpus, and write its word table if `config.out` names a file."""
    out = Path(config.out).expanduser() if config.out else None
    if out:
        _check_output(out, config)
    asked = read_questions(Path(config.questions), answers_required=False) if config.questions else None
    corpus = read_corpus(config.corpus, config)
    words = average_readers(corpus.table, config)
    conditions = words.groupby("condition")
    sizes = conditions.agg(passages=("passage", "nunique"), words=("word", "size"))
    means = sizes.join(conditions[list(corpus.measures)].mean()).reset_index()
    joins = {str(name): join_questions(rows, asked.questions) for name, rows in conditions} if asked else {}
    if out:
        with writing(out) as scratch:
            write_word_table(corpus.table, scratch)
    return Inspection(corpus, words, means, joins)


def run(config: InspectConfig) -> Inspection:
    found = inspect(config)
    corpus = found.corpus
    print_table(("", ""), _facts(corpus, config))
    means = found.means.replace({"condition": {"": "all"}}).itertuples(index=False)
    print_table(("Condition", "Passages", "Words", *corpus.measures), means, "Means over words")
    _print_account(corpus.account.table())
    _print_repairs(corpus.other_repairs)
    for condition, joined in found.joins.items():
        _print_join(joined, condition)
    if config.out:
        console.print(f"Wrote {len(corpus.table):,} rows to {config.out}")
    return found


def _check_output(out: Path, config: InspectConfig) -> None:
    check_table_name(out)
    for given in filter(None, (*config.corpus, config.text, config.questions)):
        path = Path(given).expanduser()
        if path.is_dir() and out.resolve().is_relative_to(path.resolve()):
            raise InputError(f"out={out} would be read as a part of {given}. Choose another folder.")
        if path.is_file() and out.exists() and out.samefile(path):
            raise InputError(f"out={out} is an input. Choose another name.")
    check_output(out)


def _facts(corpus: Corpus, config: InspectConfig) -> Iterator[tuple[str, str]]:
    table, by_reader = corpus.table, "reader" in corpus.table
    yield "Layout", ", ".join(corpus.layouts)
    yield "Rows", f"{len(table):,}"
    yield "Readers", f"{table['reader'].nunique():,}" if by_reader else "not named: the rows are averages"
    yield "Passages", f"{table['passage'].nunique():,}"
    kind = f"{_distinct(table['source'])}; {_distinct(table['unit'])}"
    yield "Measures", f"{', '.join(corpus.measures)} ({kind})"
    if own_columns(table):
        yield "Own columns", ", ".join(own_columns(table))
    if by_reader:
        yield "Skip rate", _skip_rate(table[list(corpus.measures)].dropna(how="all"), config)
    if "first_pass_skip" in table:
        yield "First pass", f"{table['first_pass_skip'].mean():.1%} skipped. {first_pass_rule(table, config)}"
    if "correct" in table:
        yield "Answers", f"{'only correct' if config.correct_only else 'all'} readers are averaged"
    yield "Begins", _opening(table)


def _skip_rate(measures: pd.DataFrame, config: InspectConfig) -> str:
    share = f"{1 - was_fixated(measures).mean():.1%}"
    rule = "counted as 0" if config.skips_as_zero else "left out of mean durations"
    if present(measures, "trt", "nfix", "fixprop"):
        return f"{share} never fixated; {rule}"
    return f"{share} skipped; {rule}. With no total time, the file cannot show whether they were read later"


def _opening(table: pd.DataFrame) -> str:
    """The first words of the first passage."""
    first = table.iloc[0]
    in_first = (table["condition"] == first["condition"]) & (table["passage"] == first["passage"])
    words = table[in_first].drop_duplicates("word_index").sort_values("word_index")["word"]
    return " ".join(words.head(OPENING_WORDS))


def _print_account(account: pd.DataFrame) -> None:
    read, *changes, kept = account.itertuples(index=False)
    if changes:
        rows = [_cells(read, "{:,}"), *(_cells(change, "{:+,}") for change in changes), _cells(kept, "{:,}")]
        print_table(("", "Rows", "Trials", "Readers"), rows, "From the file to the means")


def _cells(row: tuple, form: str) -> list[str]:
    step, *counts = row
    return [step, *(form.format(count) if count else "0" for count in counts)]


def _print_join(joined: Joined, condition: str) -> None:
    matched = joined.words["passage"].nunique()
    rows = [
        ("Questions with gaze", f"{matched:,} of {matched + len(joined.unmatched):,}"),
        ("Same word", f"{joined.coverage:.2%} of {joined.corpus_words:,} recorded words"),
    ]
    if joined.unused:
        examples = ", ".join(joined.unused[:EXAMPLES]) + ", ..." * (len(joined.unused) > EXAMPLES)
        rows.append(("Passages not used", f"{len(joined.unused):,}: {examples}"))
    reasons = Counter(joined.unmatched.values())
    rows += [(f"{count:,} without gaze", reason) for reason, count in reasons.most_common(EXAMPLES)]
    print_table(("", ""), rows, f"Join to the questions{f' ({condition})' if condition else ''}")
    _print_repairs(joined.repairs)


def _print_repairs(repairs: Counter[str]) -> None:
    rows = [(phrase, f"{count:,}") for phrase, count in repairs.most_common()]
    print_table(("", ""), rows or [("none", "")], "Repairs")


def _distinct(column: pd.Series) -> str:
    return ", ".join(sorted(column.unique()))
