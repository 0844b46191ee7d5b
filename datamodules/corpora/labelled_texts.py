"""A table of texts and their labels, for classification."""

import re
from dataclasses import dataclass
from pathlib import Path

from configs.errors import InputError
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question, QuestionSet
from datamodules.files.errors import reading
from datamodules.files.limits import QUESTIONS
from datamodules.files.storage import checksum, digest
from datamodules.files.tables import open_table


@dataclass(frozen=True)
class LabelledTexts:
    """A table with the columns `id`, `text` and a label, which has not been read yet."""

    path: Path
    label: str
    """The name of the label's column."""
    labels_required: bool = True

    def checksum(self) -> str:
        with reading(self.path):
            return digest(checksum(self.path), self.label.lower())

    def read(self) -> QuestionSet:
        """Without an `id` column, texts are numbered from 1."""
        with open_table(self.path, ["id", "text", self.label]) as sheet:
            if not sheet.has("text"):
                raise InputError(f"it has no column named text. {sheet.describe()}")
            if self.labels_required and not sheet.has(self.label):
                raise InputError(
                    f"it has no column named {self.label}. Name the label's column with data.label=COLUMN. "
                    + sheet.describe()
                )
            table = sheet.read([name for name in ("id", "text", self.label) if sheet.has(name)])
            QUESTIONS.check(len(table))
            if table.empty:
                raise InputError("it has no rows below its header.")
            questions: dict[str, Question] = {}
            for row, cells in table.to_dict("index").items():
                id = cells.get("id", str(len(questions) + 1)).strip()
                text, label = cells["text"].strip(), plain_label(cells.get(self.label, ""))
                if not id or not text or (self.labels_required and not label):
                    raise InputError(f"row {row} lacks its id, text or {self.label}. Fill or remove it.")
                if id in questions:
                    raise InputError(f"row {row} repeats the id {id}. Give each text its own.")
                questions[id] = Question(id, Passage(id, text), category=label)
        return QuestionSet(list(questions.values()))


def plain_label(cell: str) -> str:
    """In lower case, and a whole number without its decimals: spreadsheets change both."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(cell.lower().split()))
