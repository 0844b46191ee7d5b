"""`analyze.py signals`: a table with a row for each word, its gaze, its features and a model's signals."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from analysis.pages.wording import count, listed
from analysis.words.features import TEXTUAL
from analysis.words.sheet import WordSheet
from configs.errors import InputError
from configs.schema.signals import SignalsConfig
from datamodules.corpora.eye_tracking import MEASURES, Corpus, average_readers, read_corpus, write_word_table
from datamodules.corpora.plain_text import read_passages
from datamodules.corpora.questions import Question
from datamodules.corpora.snapshots import Snapshots, load_snapshots
from datamodules.files.outputs import check_output, writing
from datamodules.files.tables import check_table_name, write_table
from experiments.commands.regress_models import split_step
from experiments.signal_columns import Columns, HeadChoice, SignalSource, given_questions, input_files
from experiments.terminal.console import console, print_table

FIRST = ["passage", "word_index", "word", "reader", "condition", "question_id", "step", *MEASURES, *TEXTUAL]
SHOWN_WORDS, SHOWN_SIGNALS = 5, 4


@dataclass(frozen=True)
class SignalTable:
    words: pd.DataFrame
    signals: list[str]
    """The columns that hold a model's signals."""
    notes: list[str]


def signals(config: SignalsConfig) -> SignalTable:
    """Make the table, and write it to `config.out`."""
    out = Path(config.out).expanduser() if config.out else None
    if out:
        check_table_name(out)
        check_output(out, input_files(config))
    snapshots = load_snapshots(Path(config.run).expanduser()) if config.run else None
    questions = list(snapshots.probe.questions) if snapshots else given_questions(config)
    corpus = read_corpus(config.corpus, config) if config.corpus else None
    sheet = _sheet(corpus, questions, config)

    by_step = {step: compute() for step, compute in _plan(sheet, snapshots, config).items()}
    names = list(next(iter(by_step.values())))
    sheet.make_room([*names, "step"] if snapshots else names)
    tables = []
    for step, columns in by_step.items():
        added = pd.DataFrame(columns | ({"step": step} if snapshots else {}), sheet.words.index)
        table = sheet.words.join(added)
        tables.append(_by_reader(table, corpus, sheet) if corpus and config.readers else table)
    table = _arranged(pd.concat(tables, ignore_index=True), names)
    if out:
        with writing(out) as scratch:
            (write_word_table if corpus else write_table)(table, scratch)
    return SignalTable(table, names, sheet.notes)


def run(config: SignalsConfig) -> SignalTable:
    table = signals(config)
    for note in table.notes:
        console.print(note, style="dim", soft_wrap=True)
    shown = table.words[[*FIRST[:3], *table.signals[:SHOWN_SIGNALS]]].head(SHOWN_WORDS)
    cells = shown.map(lambda cell: f"{cell:.4g}" if isinstance(cell, float) else cell)
    print_table(list(cells), cells.to_numpy(object))
    if config.out:
        console.print(f"Wrote {count(len(table.words), 'row')} to {config.out}", soft_wrap=True)
    return table


def _sheet(corpus: Corpus | None, questions: list[Question] | None, config: SignalsConfig) -> WordSheet:
    if corpus is not None:
        # A table by reader holds everyone, with `correct` beside them.
        averaged = average_readers(
            corpus.table, replace(config, correct_only=False) if config.readers else config
        )
        if config.readers and "reader" not in corpus.table:
            raise InputError("readers=true needs a corpus that names its readers. This one holds averages.")
        return WordSheet.of_corpus(averaged, questions, config)
    if questions is None:
        passages = read_passages(Path(str(config.text)).expanduser(), config.encoding)
        questions = [Question(passage.id, passage) for passage in passages]
    return WordSheet.of_questions(questions, config)


def _plan(
    sheet: WordSheet, snapshots: Snapshots | None, config: SignalsConfig
) -> dict[int, Callable[[], Columns]]:
    """What gives the columns of each step. All that can be refused is refused here, before any work."""
    # A user's own columns are in the table already.
    names = [name for name in config.signals if name not in sheet.own or _is_signal(name, config)]
    if config.model:
        return {0: SignalSource(*split_step(config.model), names, sheet, config).columns}
    if snapshots is None:
        if names:
            raise InputError(f"signals= names {listed(names)}, which the corpus lacks. Give model= or run=.")
        return {0: dict}
    if names in ([], ["cls"]):
        heads = HeadChoice(config, snapshots.at(snapshots.steps[0]).attention.shape[1:], str(config.run))
        if snapshots.probe.biased:
            sheet.notes.append("These snapshots were taken with the gaze bias on, so they echo that gaze.")
        return {step: partial(_stored, snapshots, step, heads, sheet) for step in snapshots.steps}
    if not any(snapshots.folder.glob("model-*")):
        raise InputError(
            f"The snapshots of {config.run} hold only cls. For other signals, give model={config.run} for "
            "its final weights, or train with snapshots.weights=true."
        )
    return {
        step: SignalSource(str(config.run), step, names, sheet, config).columns for step in snapshots.steps
    }


def _is_signal(name: str, config: SignalsConfig) -> bool:
    if not (config.model or config.run):
        return False
    from experiments.word_signals import is_signal

    return is_signal(name)


def _stored(snapshots: Snapshots, step: int, heads: HeadChoice, sheet: WordSheet) -> Columns:
    rows = snapshots.words.groupby("passage").indices
    order = [row for question in sheet.questions for row in rows[question.id]]
    return heads.columns({"cls": heads.reduce(snapshots.at(step).attention)[order]}, sheet)


def _by_reader(table: pd.DataFrame, corpus: Corpus, sheet: WordSheet) -> pd.DataFrame:
    """Each reader's own row, with what the table adds to the corpus for that word."""
    word = ["condition", "passage", "word_index"]
    readings = corpus.table.rename(columns=sheet.own).astype({"condition": str, "passage": str})
    added = [name for name in table if name not in (*readings, "readers", "accuracy", "fixprop")]
    return readings.merge(table[[*word, *added]], on=word)


def _arranged(table: pd.DataFrame, signals: list[str]) -> pd.DataFrame:
    if "condition" in table and (table["condition"] == "").all():
        table = table.drop(columns="condition")
    first = [name for name in FIRST if name in table] + signals
    return table[[*first, *(name for name in table if name not in first)]]
