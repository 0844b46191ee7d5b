"""Finding a model's files, on the hub or on disk, without loading torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, Self, get_type_hints

from configs.errors import InputError
from configs.schema.gaze import WITHHELD
from configs.schema.train import TrainConfig
from datamodules.files.records import read_json
from datamodules.files.storage import check_format, checksum, write_text
from datamodules.stored.runs import RECORD

FORMAT = 2
NAMES_IN_FORMAT_1 = {"encoder": "backbone", "guidance": "mask"}
MANIFEST, TASK_WEIGHTS, LEXICAL_WEIGHTS = "gazetune.json", "task.safetensors", "lexical.safetensors"
CLUES = "oracle.json"


@dataclass(frozen=True)
class ModelFiles:
    name: str
    """What `from_pretrained` takes."""
    revision: str | None
    """The commit on the hub; None for a folder."""

    @classmethod
    def find(cls, name: str, revision: str | None = None) -> Self:
        """A run folder stands for its model. A hub model that is already cached keeps its cached revision."""
        folder = Path(name).expanduser()
        for candidate in (folder / "model", folder):
            if (candidate / "config.json").is_file():
                return cls(str(candidate), None)
        if (folder / RECORD).exists():
            raise InputError(
                f"The run in {name} has saved no model. It is unfinished, or was made with fit=false."
            )
        if folder.exists() or name.startswith((".", "/", "~")) or name.count("/") > 1:
            raise InputError(f"{name} is not a model folder: there is no config.json in it.")
        return cls(name, Path(_hub_config(name, revision)).parent.name)

    @property
    def content(self) -> str:
        return self.revision or checksum(Path(self.name))

    def stored_config(self) -> TrainConfig | None:
        """The settings that a gazetune model was trained with; None for any other model.

        The gaze predictors are those in the model's folder. Eye-tracking files are found through the run
        folder around it, and are `WITHHELD` for a model that was shared alone.
        """
        folder = Path(self.name)
        if self.revision or not (folder / MANIFEST).exists():
            return None
        with _reading_manifest(folder) as manifest:
            values = manifest["config"]
            gaze = values["gaze"]
            gaze["weights"] = str(folder / LEXICAL_WEIGHTS)
            gaze["checkpoint"] = [str(folder / name) for name in gaze["checkpoint"]]
            if WITHHELD in [*gaze["path"], gaze["text"]]:
                gaze |= _gaze_files(folder)
            return _restore(TrainConfig, values)

    def check_weights(self) -> None:
        """Refuse a gazetune model whose bytes have changed. Format 1 has no checksums."""
        folder = Path(self.name)
        if self.revision or not (folder / MANIFEST).exists():
            return
        with _reading_manifest(folder) as manifest:
            for file in sorted(folder.glob("*.safetensors")):
                saved = manifest.get("checksums", {}).get(file.name)
                if saved and saved != checksum(file):
                    raise InputError(f"{file} has changed since it was saved. Restore it from a copy.")

    def clues(self) -> dict[str, Any]:
        """What the model's oracle control learnt from the training questions."""
        path = Path(self.name) / CLUES
        return read_json(path) if path.exists() else {}


@contextmanager
def _reading_manifest(folder: Path) -> Iterator[dict[str, Any]]:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        check_format(manifest["format"], FORMAT, path)
        yield manifest
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({error!r}). Restore it from a copy.") from error


def _gaze_files(model: Path) -> dict[str, Any]:
    """From the record of the run that holds the model, itself or among its snapshots."""
    parent = model.absolute().parent
    run = parent.parent if parent.name == "snapshots" else parent
    return read_json(run / RECORD).get("gaze_files", {}) if (run / RECORD).exists() else {}


def write_manifest(folder: Path, config: TrainConfig) -> None:
    """Describe the model in the folder. Models get shared, so it names no file outside the folder."""
    gaze = replace(
        config.gaze,
        weights=LEXICAL_WEIGHTS,
        checkpoint=[predictor_folder(index) for index in range(len(config.gaze.checkpoint))],
        path=[WITHHELD] if config.gaze.path else [],
        text=config.gaze.text and WITHHELD,
    )
    stored = {
        "seed": config.seed,
        "max_length": config.max_length,
        "data": asdict(replace(config.data, path=None, train=None, val=None, test=None)),
        "mask": asdict(config.mask),
        "gaze": asdict(gaze),
        "predictor": asdict(replace(config.predictor, pretrain=None)),
    }
    checksums = {file.name: checksum(file) for file in sorted(folder.glob("*.safetensors"))}
    manifest = {"format": FORMAT, "config": stored, "checksums": checksums}
    write_text(folder / MANIFEST, json.dumps(manifest, indent=1))


def is_whole_model(folder: Path) -> bool:
    """Whether a model that a run saved still has its weights and its descriptions."""
    names = "config.json", MANIFEST, TASK_WEIGHTS, LEXICAL_WEIGHTS
    return all((folder / name).exists() for name in names) and any(folder.glob("model*.safetensors"))


def predictor_folder(index: int) -> str:
    return f"gaze-predictor-{index}"


def with_current_names[Weight](weights: dict[str, Weight]) -> dict[str, Weight]:
    """A task module's weights, from a model folder or a checkpoint of any format."""
    renamed = {}
    for name, weight in weights.items():
        part, _, rest = name.partition(".")
        renamed[f"{NAMES_IN_FORMAT_1.get(part, part)}.{rest}"] = weight
    return renamed


def _restore(schema: Any, values: dict[str, Any]) -> Any:
    types = get_type_hints(schema)
    nested = {
        f.name: _restore(types[f.name], values.get(f.name, {}))
        for f in fields(schema)
        if is_dataclass(types[f.name])
    }
    return schema(**values | nested)


def _hub_config(name: str, revision: str | None) -> str:
    import huggingface_hub as hub

    try:
        cached = hub.try_to_load_from_cache(name, "config.json", revision=revision)
        return (
            cached if isinstance(cached, str) else hub.hf_hub_download(name, "config.json", revision=revision)
        )
    except hub.errors.LocalEntryNotFoundError as error:
        raise InputError(
            f"{name} is neither a folder nor a cached model, and the Hugging Face hub cannot be reached "
            "or does not serve it. Check the name and the network, or name a local copy."
        ) from error
    except (OSError, ValueError, hub.errors.EntryNotFoundError) as error:
        raise InputError(
            f"{name} is neither a folder nor a model that the Hugging Face hub offers you."
        ) from error
