"""Finding a named data set's split: bundled, downloaded, or in the user's copy."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from configs.errors import InputError
from datamodules.corpora.qa import gaze_qa, hub, onestop, race
from datamodules.corpora.qa.files import SUFFIXES, read_questions
from datamodules.corpora.qa.json_rows import json_values
from datamodules.corpora.qa.rows import ONESTOP_LEVELS, RACE_LEVELS
from datamodules.corpora.questions import QuestionSet
from datamodules.files.errors import reading
from datamodules.files.storage import checksum

NAMES = ("sample", "sample_choice", "squad", "race", "gaze_qa", "onestop_qa")
SAMPLE = Path(__file__).parents[1] / "sample"
PARSING_RULES = 1
"""Part of every checksum. Raise it when the same file starts to give other questions."""

_HUB = {"squad": ("rajpurkar/squad", "plain_text"), "race": ("ehovy/race", "all")}
_LEVELS = {"race": RACE_LEVELS, "onestop_qa": ONESTOP_LEVELS}
_SPLIT_WORDS = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val", "dev"),
    "test": ("test",),
}


@dataclass(frozen=True)
class Source:
    """Questions on disk that have not been read yet."""

    path: Path
    level: str = "all"
    part: tuple[Literal["race", "onestop_qa"], str] | None = None
    """The data set and the split to take, where one file holds several splits."""

    def checksum(self) -> str:
        """Names the content, split and level, without parsing anything."""
        with reading(self.path):
            content = race.folder_checksum(self.path) if self.path.is_dir() else checksum(self.path)
        return hashlib.sha256(f"{PARSING_RULES} {content} {self.part} {self.level}".encode()).hexdigest()

    def read(self) -> QuestionSet:
        match self.part:
            case ("race", split):
                found = race.read_archive(self.path, split)
            case ("onestop_qa", split):
                with reading(self.path):
                    found = onestop.read_onestop(next(json_values(self.path.read_bytes()), None), split)
            case _:
                found = read_questions(self.path)
        if self.level != "all":
            found.questions = [question for question in found.questions if question.level == self.level]
            if not found.questions:
                raise InputError(f"{self.path} has no questions of level {self.level}. Set data.level=all.")
        return found


def file_source(path: Path) -> Source:
    """All the questions of one file, or of one folder of RACE's .txt files."""
    path = Path(path).expanduser()
    with reading(path):
        return Source(path)


def locate(name: str, split: str, *, path: Path | None = None, level: str = "all") -> Source:
    """A split of a named data set, from the copy at `path`, or else downloaded now if it is not cached."""
    name = _one_of(name, NAMES, "data set")
    split = _one_of(split, _SPLIT_WORDS if name == "race" else ("train", "validation"), f"split of {name}")
    level = _one_of(level, ("all", *_LEVELS.get(name, ())), f"data.level of {name}")
    if path is None:
        path = _fetch(name, split)
        return Source(path, level, ("onestop_qa", split) if name == "onestop_qa" else None)
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"data.path={path} does not exist. Correct it, or leave it out.")
    if name == "onestop_qa":
        return Source(path / "onestop_qa.json" if path.is_dir() else path, level, ("onestop_qa", split))
    original = _original_race(path, split, level) if name == "race" else None
    if original:
        return original
    if name in _HUB and (path / _HUB[name][1]).is_dir():  # A clone of the hub's repository.
        path /= _HUB[name][1]
    return Source(_split_file(path, split), level)


def _one_of(value: str, choices: Collection[str], what: str) -> str:
    for choice in choices:
        if choice.lower() == value.lower():
            return choice
    raise InputError(f"'{value}' is no {what}. Choose from: {', '.join(choices)}.")


def _fetch(name: str, split: str) -> Path:
    match name:
        case "squad" | "race":
            return hub.fetch_split(*_HUB[name], split)
        case "gaze_qa":
            return gaze_qa.RELEASE[split].fetch()
        case "onestop_qa":
            return onestop.RELEASE.fetch()
    return SAMPLE / f"{split}.json"


def _original_race(path: Path, split: str, level: str) -> Source | None:
    """RACE's tree or archive, at `path` or just inside it."""
    for root in (path, path / "RACE"):
        folder = root / race.SPLIT_FOLDERS[split]
        if folder.is_dir():
            return Source(folder, level)
    archives = [file for file in _files(path) if file.name.lower().endswith(race.ARCHIVE_SUFFIXES)]
    archives = [file for file in archives if file == path or "race" in file.name.lower()]
    return Source(_only(archives, path, "RACE archives"), level, ("race", split)) if archives else None


def _split_file(path: Path, split: str) -> Path:
    """The file that has the split in its name, such as dev-v1.1.json or val_eye.pkl."""
    files = [file for file in _files(path) if file.suffix.lower() in SUFFIXES and _splits_of(file) == [split]]
    if not files:
        raise InputError(
            f"data.path={path} has no file named for the {split} split alone, such as {split}.json. "
            "Name the folder that holds the splits, or single files with data.train= and data.val=."
        )
    return _only(files, path, f"{split} files")


def _splits_of(file: Path) -> list[str]:
    words = set(re.findall("[a-z]+", file.stem.lower()))
    return [split for split, names in _SPLIT_WORDS.items() if words.intersection(names)]


def _files(path: Path) -> list[Path]:
    return sorted(file for file in path.glob("[!.]*") if file.is_file()) if path.is_dir() else [path]


def _only(files: list[Path], folder: Path, what: str) -> Path:
    if len(files) > 1:
        raise InputError(
            f"data.path={folder} has several {what}: {', '.join(file.name for file in files[:5])}. "
            "Keep one there, or name single files with data.train= and data.val=."
        )
    return files[0]
