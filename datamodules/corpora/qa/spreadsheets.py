"""Rows from a spreadsheet, where a cell holds no list and so each option has a column."""

from itertools import chain
from pathlib import Path

from configs.errors import InputError
from datamodules.corpora.qa.fields import Row, as_row
from datamodules.corpora.qa.rows import OPTION_KEYS, PASSAGE_KEYS
from datamodules.files.errors import at
from datamodules.files.limits import QUESTIONS

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls")

_COLUMNS = (
    *(*PASSAGE_KEYS, "question", "answer", "answer_start", "id", "passage_id", "example_id"),
    *("is_impossible", "question_type", "level", "evidence"),
)
_LISTS = ("answers", "options")


def spreadsheet_rows(path: Path) -> list[Row]:
    from datamodules.files.tables import read_table

    table = read_table(path, [*_COLUMNS, *_LISTS, *chain.from_iterable(OPTION_KEYS)])
    with at(path):
        QUESTIONS.check(len(table))
        lists = [name for name in _LISTS if name in table]
        if lists:
            raise InputError(
                f"a cell cannot hold the list '{lists[0]}'. Use the columns answer and option_a, option_b "
                "and so on, or save the data as JSON Lines or Parquet."
            )
    # A passage keeps its leading space, since answer_start counts it.
    for name in table.columns.difference(PASSAGE_KEYS):
        table[name] = table[name].str.strip()
    return list(map(as_row, table.to_dict("records")))
