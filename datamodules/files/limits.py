"""How large an input may be, set well above the data sets in use. docs/limits.md lists the same."""

from dataclasses import dataclass

from configs.errors import InputError


class PastLimit(InputError):
    """Input is larger than a limit allows."""


@dataclass
class Limit:
    most: int
    unit: str
    remedy: str = "Use a part of it."

    def check(self, count: int) -> None:
        if count > self.most:
            raise self.error()

    def error(self) -> InputError:
        return PastLimit(f"it is past the limit of {self.most:,} {self.unit}. {self.remedy}")


ROWS = Limit(20_000_000, "rows")
PASSAGE_WORDS = Limit(200_000, "words in a passage", "Divide it into pages or chapters.")
CELL_CHARACTERS = Limit(2_000, "characters in a cell")
SEPARATED_BYTES = Limit(16 << 30, "bytes of separated text")
ROW_BYTES = Limit(4 << 20, "bytes in a row", "Look for an unclosed quotation mark.")
UNPACKED_BYTES = Limit(4 << 30, "bytes once unpacked", "Save it as CSV.")
WORKBOOK_CELLS = Limit(100_000_000, "cells", "Look for a stray cell far from the table, or save it as CSV.")
ZUCO_BYTES = Limit(8 << 30, "bytes in a ZuCo file")
PLAIN_BYTES = Limit(64 << 20, "bytes of plain text")
HELD_BYTES = Limit(1 << 30, "bytes")
"""Of what is held in memory at once: a file that is parsed whole, or the text in a table's used columns."""
QUESTIONS = Limit(2_000_000, "questions")
TEXT_CHARACTERS = Limit(1_000_000, "characters in a passage, question or answer")
