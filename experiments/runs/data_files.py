"""Finding the data files that a run reads, by role: validation, and as needed train, pretrain and probe."""

from pathlib import Path

from configs.errors import InputError
from configs.schema.train import TrainConfig
from datamodules.corpora.qa import Source, file_source, locate

CMCL_FILES = {"train": "train.csv", "validation": "valid.csv", "pretrain": "provo.csv"}


def question_files(config: TrainConfig) -> dict[str, Source]:
    data = config.data
    path = Path(data.path) if data.path else None

    def find(split: str, file: str | None) -> Source:
        return file_source(Path(file)) if file else locate(data.name, split, path=path, level=data.level)

    if data.name.startswith("sample") and config.fit and bool(data.train) != bool(data.val) and path is None:
        raise InputError(
            "Give both data.train and data.val, or name with data= the data set that has the other."
        )
    if data.level != "all" and data.val and (data.train or not config.fit):
        raise InputError(f"data.level={data.level} does not apply to data.train and data.val. Leave it out.")
    sources = {"validation": find(data.split, data.val)}
    if config.fit:
        sources["train"] = find("train", data.train)
    if config.snapshots.questions:
        sources["probe"] = file_source(Path(config.snapshots.questions))
    return sources


def gaze_corpora(config: TrainConfig) -> dict[str, Path]:
    """A folder laid out as CMCL's, or single files."""
    data, predictor = config.data, config.predictor
    files = {"train": data.train, "validation": data.val, "pretrain": predictor.pretrain}
    if data.path and (folder := Path(data.path).expanduser()).is_dir():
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
