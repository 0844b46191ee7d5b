"""The gaze that an analysis predicts: which rows, which measure, and how the page words it."""

import pandas as pd

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions
from configs.schema.regress import Target
from datamodules.corpora.eye_tracking import Corpus, first_pass_rule
from datamodules.corpora.eye_tracking.account import Account
from datamodules.corpora.eye_tracking.averaging import counted_rows
from datamodules.corpora.eye_tracking.word_table import measures_of

TARGETS = {
    "density": "total fixation time per unit of area",
    "trt": "total fixation time",
    "ffd": "first fixation duration",
    "gd": "first-pass time",
    "gpt": "go-past time",
    "nfix": "number of fixations",
    "fixprop": "share of readers who fixated",
    "rereading": "rereading time",
}


def measure(table: pd.DataFrame, target: Target) -> pd.Series:
    """The target's measure in a word table. Density has yet to be divided by the area."""
    needed = {"density": ["trt"], "rereading": ["trt", "gd"]}.get(target, [str(target)])
    lacking = [name for name in needed if name not in table]
    if lacking:
        raise InputError(
            f"target={target} needs {lacking[0]}, which the corpus lacks. "
            f"Set target to one of: {', '.join(measures_of(table))}."
        )
    return table["trt"] - table["gd"] if target == "rereading" else table[needed[0]]


def unit_of(target: Target, time_unit: str) -> str:
    """The unit of a target, given that of the corpus's durations."""
    return {"density": f"{time_unit} per square pixel", "nfix": "fixations", "fixprop": ""}.get(
        target, time_unit
    )


def measured(corpus: Corpus, options: CorpusOptions) -> tuple[pd.DataFrame, Account]:
    """The corpus's table without its predicted gaze, and the account of what is left."""
    predicted = corpus.table["source"] == "predicted"
    if predicted.all():
        raise InputError(
            "The corpus holds predicted gaze, which is no evidence about readers. Give measured gaze."
        )
    if not predicted.any():
        return corpus.table, corpus.account
    table = corpus.table[~predicted]
    return table, corpus.account.after("predicted gaze", table[counted_rows(table, options)])


def gaze_rules(table: pd.DataFrame, options: CorpusOptions, target: Target) -> str:
    """How the readers' gaze became one value for each word, in sentences for a paper."""
    rules = [f"The gaze measure was the {TARGETS[target]}."]
    if "reader" in table:
        correct_only = options.correct_only and "correct" in table
        who = "the readers who answered correctly" if correct_only else "all readers"
        skips = "counted as 0" if options.skips_as_zero else "left out"
        rules.append(f"It was averaged over {who}, with a skipped word {skips}.")
    if target in ("ffd", "gd", "gpt", "rereading"):
        rules.append(first_pass_rule(table, options))
    return " ".join(rules)
