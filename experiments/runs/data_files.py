"""Finding the data files that a run reads, by role.

The roles are validation and train, or with folds one pool of both; and as needed test, probe and pretrain.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from configs.errors import InputError
from configs.schema.data import DataConfig
from configs.schema.train import TrainConfig
from datamodules.corpora.labelled_texts import LabelledTexts, plain_label
from datamodules.corpora.qa import file_source, locate
from datamodules.corpora.questions import QuestionSet, QuestionSource
from datamodules.files.storage import digest

CMCL_FILES = {"train": "train.csv", "validation": "valid.csv", "pretrain": "provo.csv"}
MOST_CLASSES = 1000


@dataclass(frozen=True)
class Pool:
    """The training and validation questions as one set, for folds."""

    train: QuestionSource
    validation: QuestionSource

    @property
    def path(self) -> Path:
        return self.train.path

    def checksum(self) -> str:
        return digest(self.train.checksum(), self.validation.checksum())

    def read(self) -> QuestionSet:
        first, second = self.train.read(), self.validation.read()
        questions = first.questions + second.questions
        id, uses = Counter(question.id for question in questions).most_common(1)[0]
        if uses > 1:
            raise InputError(
                f"data.folds pools {self.train.path} and {self.validation.path}, but both use the id {id}. "
                "Give each question its own, or give one file as data.train alone."
            )
        return replace(
            first,
            questions=questions,
            repairs=first.repairs + second.repairs,
            trt=first.trt | second.trt,
            dropped=first.dropped | second.dropped,
        )


def source_of(file: str, data: DataConfig) -> QuestionSource:
    """One file of the kind that a run with these settings reads."""
    return LabelledTexts(Path(file).expanduser(), data.label) if data.label else file_source(Path(file))


def question_files(config: TrainConfig) -> dict[str, QuestionSource]:
    data = config.data
    sources = _tables(config) if data.label else _splits(config)
    if data.folds:
        parts = list(sources.values())
        sources = {"pool": Pool(sources["train"], sources["validation"]) if len(parts) > 1 else parts[0]}
    for role, file in {"test": data.test, "probe": config.snapshots.questions}.items():
        if file:
            sources[role] = source_of(file, data)
    return sources


def _splits(config: TrainConfig) -> dict[str, QuestionSource]:
    data = config.data
    path = Path(data.path) if data.path else None

    def find(split: str, file: str | None) -> QuestionSource:
        return source_of(file, data) if file else locate(data.name, split, path=path, level=data.level)

    if data.folds and data.train and not data.val:
        return {"train": find("train", data.train)}
    if data.name.startswith("sample") and config.fit and bool(data.train) != bool(data.val) and path is None:
        raise InputError(
            "Give both data.train and data.val, or name with data= the data set that has the other. "
            "To split one file by passage, give data.train=FILE data.folds=5."
        )
    if data.level != "all" and data.val and (data.train or not config.fit):
        raise InputError(f"data.level={data.level} does not apply to data.train and data.val. Leave it out.")
    sources = {"validation": find(data.split, data.val)}
    if config.fit or data.folds:
        sources["train"] = find("train", data.train)
    return sources


def _tables(config: TrainConfig) -> dict[str, QuestionSource]:
    data = config.data
    table = data.train or data.path
    files = {"train": table, "validation": data.val}
    if not config.fit and not data.folds:
        files = {"validation": data.val or table}
    if not next(iter(files.values())):
        raise InputError("Give data.path=FILE: a table with the columns id, text and a label.")
    return {role: source_of(file, data) for role, file in files.items() if file}


def classes_in(sources: dict[str, QuestionSource], data: DataConfig) -> list[str]:
    """The labels that a classifier chooses from."""
    classes = list(map(plain_label, data.classes))
    if not classes:
        tables = [sources[role] for role in sources.keys() - {"test", "probe"}]
        classes = sorted(set().union(*(_labels(table, table.checksum()) for table in tables)))
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"The column {data.label} holds {len(classes):,} different labels, and a classifier takes 2 to "
            f"{MOST_CLASSES:,}. Name the right column with data.label=COLUMN."
        )
    return classes


@cache  # A sweep asks for every job.
def _labels(table: QuestionSource, content: str) -> set[str]:
    return {text.category for text in table.read().questions}


def gaze_corpora(config: TrainConfig) -> dict[str, Path]:
    """A folder laid out as CMCL's, or single files."""
    data, predictor = config.data, config.predictor
    files = {"train": data.train, "validation": data.val, "pretrain": predictor.pretrain}
    folder = Path(data.path or "").expanduser()
    if data.path and folder.is_dir():
        for role, name in CMCL_FILES.items():
            if files[role] is None and (folder / name).exists():
                files[role] = str(folder / name)
    elif data.path:
        files["train"] = files["train"] or data.path
    if not files["train" if config.fit else "validation"]:
        raise InputError(
            "data=cmcl needs data.path=FOLDER, with the CMCL 2021 files train.csv, valid.csv and provo.csv "
            "(github.com/SPOClab-ca/cmcl-shared-task), or any word table as data.train=FILE."
        )
    unused = {"pretrain"} if not predictor.pretrain_epochs else set()
    unused |= set() if config.fit else {"train", "pretrain"}
    return {role: Path(file) for role, file in files.items() if file and role not in unused}
