"""From the arguments of `train.py` to its config, through Hydra's config groups."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from configs.errors import InputError
from configs.schema.train import TrainConfig
from experiments import options

GROUPS = "model", "data", "mask", "gaze", "snapshots", "trainer", "logger", "experiment"
OWN_CONFIGS = "configs"
"""A folder of this name in the working directory adds choices to the groups."""

ConfigStore.instance().store("train_schema", TrainConfig)


def compose(arguments: Sequence[str]) -> TrainConfig:
    """The config that `train.py` builds from the same arguments, such as `["model=bert", "lr=3e-5"]`."""
    pairs = dict(map(options.split, arguments))
    with _groups() as available:
        chosen = {group: pairs.pop(group) for group in GROUPS if group in pairs}
        for group, choice in chosen.items():
            if "," in choice:
                raise InputError(f"{group}={choice} names several choices. Give one, or sweep them with -m.")
            if choice not in (valid := available(group)):
                error = options.unknown(group, choice, valid)
                raise (
                    InputError(f"{error} For any other, use model.name={choice}.")
                    if group == "model"
                    else error
                )
        try:
            config = hydra.compose("train", [*_search_path(), *map("=".join, chosen.items())])
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            cause = " ".join(str(error).splitlines()[:2])
            raise InputError(
                f"A config file for {', '.join(map('='.join, chosen.items()))} is wrong: {cause}"
            ) from error
    return options.apply(TrainConfig, config, pairs.items())


def choices() -> dict[str, list[str]]:
    with _groups() as available:
        return {group: available(group) for group in GROUPS}


def model_name(name: str) -> str:
    """The hub id behind a short name such as `bert`; any other name as it is."""
    path = Path(__file__).parents[1] / "configs" / "model" / f"{name}.yaml"
    return str(OmegaConf.load(path).name) if name.isidentifier() and path.exists() else name


def _search_path() -> list[str]:
    return [f"hydra.searchpath=['file://{OWN_CONFIGS}']"] if Path(OWN_CONFIGS).is_dir() else []


@contextmanager
def _groups() -> Iterator[Any]:
    def available(group: str) -> list[str]:
        shipped = GlobalHydra.instance().config_loader().get_group_options(group)
        return sorted({*shipped, *(path.stem for path in Path(OWN_CONFIGS, group).glob("*.yaml"))})

    with hydra.initialize_config_module("configs", version_base="1.3"):
        yield available
