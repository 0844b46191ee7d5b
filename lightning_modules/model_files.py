"""Finding a model's files, on the hub or on disk, without loading torch."""

import json
from dataclasses import asdict, dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, Self, get_type_hints

from configs.errors import InputError
from configs.schema.train import TrainConfig
from datamodules.files.storage import check_format, checksum, write_text

FORMAT = 2
NAMES_IN_FORMAT_1 = {"encoder": "backbone", "guidance": "mask"}
MANIFEST, TASK_WEIGHTS, LEXICAL_WEIGHTS = "gazetune.json", "task.safetensors", "lexical.safetensors"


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
        if (folder / "run.json").exists():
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
        """The settings that a gazetune model was trained with; None for any other model."""
        path = Path(self.name) / MANIFEST
        if self.revision or not path.exists():
            return None
        try:
            stored = json.loads(path.read_bytes())
            check_format(stored["format"], FORMAT, path)
            return _restore(TrainConfig, stored["config"])
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged ({error!r}). Restore it from a copy.") from error


def write_manifest(folder: Path, config: TrainConfig) -> None:
    kept = "seed", "max_length", "data", "mask", "gaze", "predictor"
    stored = {name: value for name, value in asdict(config).items() if name in kept}
    write_text(folder / MANIFEST, json.dumps({"format": FORMAT, "config": stored}, indent=1))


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
