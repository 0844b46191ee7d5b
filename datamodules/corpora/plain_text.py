"""Reading a text file."""

import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from configs.errors import InputError
from datamodules.corpora.passages import Passage
from datamodules.files.errors import at, reading
from datamodules.files.limits import PASSAGE_WORDS, PLAIN_BYTES
from datamodules.files.text_encoding import REMEDY, find_encoding


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    with reading(path, PLAIN_BYTES):
        content = path.read_bytes()
        with suppress(UnicodeError):
            text = content.decode(find_encoding(content, path, encoding))
            if "\0" not in text:
                return unicodedata.normalize("NFC", text.replace("\ufeff", "")).splitlines()
        raise InputError(f"it is not plain text in one encoding. {REMEDY}")


def read_passages(path: Path, encoding: str | None = None) -> list[Passage]:
    """The stretches between empty lines, numbered from 1."""
    texts = [text for text in re.split(r"\n\s*\n", "\n".join(read_lines(path, encoding))) if text.strip()]
    with at(path):
        if not texts:
            raise InputError("it holds no words.")
        PASSAGE_WORDS.check(max(len(text.split(maxsplit=PASSAGE_WORDS.most)) for text in texts))
    return [Passage(str(number), text) for number, text in enumerate(texts, start=1)]
