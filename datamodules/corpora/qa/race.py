"""RACE as Lai et al. (2017) ship it: a .txt file of JSON for each passage, in a tree or an archive."""

import gzip
import hashlib
import tarfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from configs.errors import InputError
from datamodules.corpora.qa.fields import Row
from datamodules.corpora.qa.json_rows import json_rows, json_values
from datamodules.corpora.qa.rows import questions_from
from datamodules.corpora.questions import QuestionSet
from datamodules.files.errors import at, reading
from datamodules.files.limits import HELD_BYTES

SPLIT_FOLDERS = {"train": "train", "validation": "dev", "test": "test"}
ARCHIVE_SUFFIXES = (".tar.gz", ".tgz")


def read_folder(folder: Path, answers_required: bool = True) -> QuestionSet:
    return _questions(dict(_folder_files(folder)), answers_required)


def read_archive(archive: Path, split: str) -> QuestionSet:
    """Read one split in memory. Nothing is extracted, so no member can write anywhere."""
    with reading(archive):
        try:
            files = dict(_archive_files(archive, SPLIT_FOLDERS[split]))
            if not files:
                raise InputError(f"it has no .txt files in a folder named {SPLIT_FOLDERS[split]}.")
            return _questions(files, answers_required=True)
        except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"it is damaged or no .tar.gz ({error}). Download it again.") from error


def folder_checksum(folder: Path) -> str:
    """The SHA-256 of the files that `read_folder` reads, and of their names."""
    digest = hashlib.sha256()
    for name, data in sorted(_folder_files(folder)):
        digest.update(f"{name!r} {len(data)}\n".encode() + data)
    return digest.hexdigest()


def _is_passage(name: str) -> bool:
    # macOS leaves a hidden "._" twin beside each file that it archives.
    return name.lower().endswith(".txt") and not name.rpartition("/")[2].startswith(".")


def _folder_files(folder: Path) -> Iterator[tuple[str, bytes]]:
    size, prefix = 0, len(folder.parts)
    for file in folder.rglob("*"):
        if _is_passage(file.name) and file.is_file():
            size += file.stat().st_size
            HELD_BYTES.check(size)
            yield "/".join(file.parts[prefix:]), file.read_bytes()


def _archive_files(archive: Path, split_folder: str) -> Iterator[tuple[str, bytes]]:
    size = 0
    with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
        for member in tar:
            size += tarfile.BLOCKSIZE + member.size
            HELD_BYTES.check(size)
            wanted = _is_passage(member.name) and split_folder in member.name.split("/")[-3:]
            file = tar.extractfile(member) if wanted and member.isfile() else None
            if file:
                yield member.name, file.read()
        # gzip checks its CRC only at the very end, which tarfile stops short of.
        while stream.read(2**20):
            HELD_BYTES.check(stream.tell())


def _questions(files: dict[str, bytes], answers_required: bool) -> QuestionSet:
    repairs: Counter[str] = Counter()
    rows: list[Row] = []
    for name in sorted(files):
        with at(name):
            values = list(json_values(files.pop(name)))
            if not values:
                raise InputError("the file is empty. Restore it, or remove it.")
            rows += json_rows(values, repairs)
    return questions_from(rows, repairs, answers_required)
