"""Rows from a spreadsheet, where a cell holds no list and so each option has a column."""

from pathlib import Path
from string import ascii_lowercase

from configs.errors import InputError
from datamodules.corpora.qa.limits import MAX_QUESTIONS, check_limit
from datamodules.corpora.qa.rows import PASSAGE_KEYS, Row, as_row, at, text_in

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls")

_COLUMNS = (
    *("id", "passage_id", "example_id", *PASSAGE_KEYS, "question"),
    *("answer", "answer_start", "is_impossible", "question_type", "level", "evidence"),
)
_LISTS = ("answers", "options")
_OPTIONS = [(f"option_{letter}", letter) for letter in ascii_lowercase]


def spreadsheet_rows(path: Path) -> list[Row]:
    from datamodules.corpora.tables import read_table

    table = read_table(path, [*_COLUMNS, *_LISTS, *(name for names in _OPTIONS for name in names)])
    with at(path):
        check_limit(len(table), MAX_QUESTIONS, "questions")
        if lists := [name for name in _LISTS if name in table]:
            raise InputError(
                f"a cell cannot hold the list '{lists[0]}'. Use the columns answer and option_a, option_b "
                "and so on, or save the data as JSON Lines or Parquet."
            )
        return [_row(cells, number) for number, cells in table.to_dict("index").items()]


def _row(cells: dict[str, str], number: int) -> Row:
    # A passage keeps its leading space, since answer_start counts it.
    row = as_row({name: cell if name in PASSAGE_KEYS else cell.strip() for name, cell in cells.items()})
    options = [text_in(row, *names) for names in _OPTIONS]
    while options and not options[-1]:
        options.pop()
    if "" in options:
        raise InputError(
            f"row {number} lacks {_OPTIONS[options.index('')][0]} but has later ones. Fill it in."
        )
    return row | {"options": options} if options else row
