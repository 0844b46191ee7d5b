"""From the arguments of `train.py` to its config, through Hydra's config groups."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from pathlib import Path

import hydra
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from configs.errors import InputError
from configs.schema.train import TrainConfig
from experiments.terminal import options

log = logging.getLogger(__name__)

GROUPS = "model", "data", "mask", "gaze", "snapshots", "trainer", "logger", "experiment"
SHIPPED_CONFIGS = Path(__file__).resolve().parents[1] / "configs"
OWN_CONFIGS = "configs"
"""A folder of this name in the working directory adds choices to the groups."""
SAMPLE_SNAPSHOTS = 4
"""A run on the bundled sample is so short that the usual number would take as long as its training."""

ConfigStore.instance().store("train_schema", TrainConfig)


def compose(arguments: Sequence[str], known: dict[tuple, DictConfig] | None = None) -> TrainConfig:
    """The config that `train.py` builds from the same arguments, such as `["model=bert", "lr=3e-5"]`.

    Hydra is slow, so a sweep passes one dict as `known`, which then keeps what Hydra gave.
    """
    pairs = dict(map(options.split, arguments))
    chosen = {group: pairs.pop(group) for group in GROUPS if group in pairs}
    known, key = {} if known is None else known, tuple(chosen.items())
    if key not in known:
        known[key] = _from_groups(chosen)
    config = deepcopy(known[key])
    has_files = any(config.data[key] or f"data.{key}" in pairs for key in ("path", "train", "val"))
    if config.data.name == "sample" and not has_files and "snapshots" not in chosen:
        config.snapshots.count = min(config.snapshots.count, SAMPLE_SNAPSHOTS)
    if pairs.get("fit", "").lower() in ("false", "no", "off", "0") and "model.name" in pairs:
        from experiments.inheritance import inherit_settings

        inherit_settings(config, pairs["model.name"], {**chosen, **pairs})
    return options.apply(TrainConfig, config, pairs.items())


def _from_groups(chosen: dict[str, str]) -> DictConfig:
    for group, choice in chosen.items():
        _check_choice(group, choice)
    overrides = list(map("=".join, chosen.items()))
    try:
        with hydra.initialize_config_dir(str(SHIPPED_CONFIGS), version_base="1.3"):
            config = hydra.compose("train", [*_search_path(), *overrides])
    except (HydraException, OmegaConfBaseException, YAMLError, UnicodeDecodeError) as error:
        cause = " ".join(str(error).splitlines()[:2])
        if isinstance(error, UnicodeDecodeError):
            cause = "it is not UTF-8. Save it as that."
        elif "Key 'experiment' not in" in cause:
            cause = "a preset must start with the line '# @package _global_'."
        raise InputError(f"A config file for {', '.join(overrides)} is wrong: {cause}") from error
    if config.mask.name == "none" and config.mask._target_ is None:
        config.mask.name = chosen.get("mask", "none")
    return config


def choices() -> dict[str, list[str]]:
    return {group: _available(group) for group in GROUPS}


def model_name(name: str) -> str:
    """The hub id behind a short name such as `bert`; any other name as it is."""
    files = (Path(folder, "model", f"{name}.yaml") for folder in (SHIPPED_CONFIGS, OWN_CONFIGS))
    is_short = "/" not in name and any(map(Path.is_file, files))
    return compose([f"model={name}"]).model.name if is_short else name


def _check_choice(group: str, choice: str) -> None:
    if "," in choice:
        raise InputError(f"{group}={choice} names several choices. Give one, or sweep them with -m.")
    valid = _available(group)
    if choice not in valid:
        other = f" For any other, use model.name={choice}." if group == "model" else ""
        raise InputError(f"{options.unknown(group, choice, valid)}{other}")
    _warn_if_hidden(Path(OWN_CONFIGS, group, f"{choice}.yaml").resolve(), group, choice)


@cache  # A sweep composes every job.
def _warn_if_hidden(own: Path, group: str, choice: str) -> None:
    shipped = SHIPPED_CONFIGS / group / f"{choice}.yaml"
    if own.is_file() and shipped.is_file() and own.read_bytes() != shipped.read_bytes():
        log.warning("%s is not used, as %s=%s is built in. To use it, rename it.", own, group, choice)


def _search_path() -> list[str]:
    return [f"hydra.searchpath=['file://{OWN_CONFIGS}']"] if Path(OWN_CONFIGS).is_dir() else []


def _available(group: str) -> list[str]:
    folders = SHIPPED_CONFIGS, OWN_CONFIGS
    return sorted({file.stem for folder in folders for file in Path(folder, group).glob("*.yaml")})
