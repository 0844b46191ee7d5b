"""Reading a text file."""

import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from configs.errors import InputError
from datamodules.corpora.passages import Passage
from datamodules.files.errors import at, reading
from datamodules.files.limits import PASSAGE_WORDS, PLAIN_BYTES


def read_lines(path: Path) -> list[str]:
    import ftfy

    with reading(path, PLAIN_BYTES):
        with suppress(UnicodeDecodeError):
            if "\0" not in (text := ftfy.guess_bytes(path.read_bytes())[0]):
                return unicodedata.normalize("NFC", text.replace("\ufeff", "")).splitlines()
        raise InputError("it is not plain text. Save it as UTF-8 text.")


def read_passages(path: Path) -> list[Passage]:
    """The stretches between empty lines, numbered from 1."""
    texts = [text for text in re.split(r"\n\s*\n", "\n".join(read_lines(path))) if text.strip()]
    with at(path):
        if not texts:
            raise InputError("it holds no words.")
        PASSAGE_WORDS.check(max(len(text.split(maxsplit=PASSAGE_WORDS.most)) for text in texts))
    return [Passage(str(number), text) for number, text in enumerate(texts, start=1)]
