"""The settings that make a run's identity, and keep it the same in every release."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from typing import Any

from configs.schema.train import TrainConfig

Settings = dict[str, Any]
"""By dotted key."""

FORMAT_1_KEYS = frozenset(
    """
    seed fit batch_size lr warmup weight_decay max_length model.name model.random_weights model.dropout
    data.name data.task data.split data.level data.limit data.language data.overlap data.max_answer_length
    mask.name mask.measure mask.shape mask.formula mask.scale mask.layers mask.heads mask.control
    mask.auxiliary mask.lr mask._target_ gaze.condition gaze.correct_only gaze.skips_as_zero
    gaze.first_pass_only gaze.unit gaze.name gaze.missing gaze.questions predictor.pretrain_epochs
    predictor.lexical predictor.loss snapshots.count snapshots.size snapshots.questions snapshots.bias
    snapshots.weights trainer.max_steps trainer.max_epochs trainer.precision trainer.gradient_clip_val
    """.split()
)
"""These count at any value. Every other key counts only away from its default, so a new key must default to
what runs did before it, and keep that default."""


def settings_of(config: TrainConfig) -> Settings:
    """Every key but the later ones that are at their defaults."""
    defaults = later_defaults()
    return {
        key: value for key, value in _flatten(asdict(config)) if key not in defaults or value != defaults[key]
    }


@cache
def later_defaults() -> Settings:
    return {key: value for key, value in _flatten(asdict(TrainConfig())) if key not in FORMAT_1_KEYS}


def _flatten(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, str(value) if isinstance(value, str) else value
