"""With `fit=false`, a trained model brings its own settings unless the user names others."""

from dataclasses import replace
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from configs.errors import InputError
from configs.schema.gaze import GazeConfig
from lightning_modules.model_files import ModelFiles

DATA_SET_KEYS = "name", "task", "label"
INPUT_KEYS = "classes", "language", "overlap", "max_answer_length"


def inherit_settings(config: DictConfig, model: str, named: dict[str, str]) -> None:
    """Put the model's settings in place of the defaults. The keys in `named` are applied afterwards."""
    own = ModelFiles.find(model).stored_config() if Path(model).expanduser().is_dir() else None
    if own is None:
        return
    config.seed, config.max_length, config.predictor = own.seed, own.max_length, own.predictor
    if "data" not in named or config.data.task == own.data.task:
        for key in INPUT_KEYS + (("label",) if "data" in named else DATA_SET_KEYS):
            config.data[key] = getattr(own.data, key)
    if named.get("mask", own.mask.name) == own.mask.name:
        hook = own.mask._target_
        if hook and hook not in (config.mask._target_, named.get("mask._target_")):
            raise InputError(
                f"{model} was trained with a hook of someone's own, and a run folder never runs code by "
                f"itself. If you trust it, add mask._target_={hook}."
            )
        config.mask = _as_text(own.mask)
    config.gaze = _as_text(_gaze(own.gaze, named))


def _gaze(own: GazeConfig, named: dict[str, str]) -> GazeConfig:
    source = named.get("gaze", own.name)
    if source == own.name and not {"gaze.path", "gaze.checkpoint"} & set(named):
        return own
    other = replace(own.without_files(), name="auto", checkpoint=[], at_test=None)
    other.name = named.get("gaze", "auto")  # It is checked once the user's keys are in.
    return other


def _as_text(section: object) -> DictConfig:
    """A stored value that looks like an interpolation must stay text."""
    node = OmegaConf.structured(section)
    if "${" in OmegaConf.to_yaml(node):
        raise InputError(
            "The model's settings hold '${', which cannot be passed on. Use analyze.py evaluate."
        )
    return node
