"""Reading a text file."""

import re
from pathlib import Path

from configs.errors import InputError
from datamodules.corpora.passages import Passage

MAX_BYTES = 64 << 20


def read_text(path: Path) -> str:
    import ftfy

    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a text file. Split it.")
        text = ftfy.guess_bytes(path.read_bytes())[0].removeprefix("\ufeff")
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not plain text. Save it as UTF-8 text.") from error
    if "\0" in text:
        raise InputError(f"{path} is not plain text. Save it as UTF-8 text.")
    return text


def read_passages(path: Path) -> list[Passage]:
    """The stretches between empty lines, numbered from 1."""
    texts = [text for text in re.split(r"\n\s*\n", "\n".join(read_text(path).splitlines())) if text.strip()]
    if not texts:
        raise InputError(f"{path} holds no words.")
    return [Passage(str(number), text) for number, text in enumerate(texts, start=1)]
