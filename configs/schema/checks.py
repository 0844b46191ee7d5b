"""Refusing a wrong option as its config is built."""

import math

from configs.errors import InputError


def require(holds: bool, message: str) -> None:
    if not holds:
        raise InputError(message)


def require_at_least(lowest: float, prefix: str, config: object, *names: str) -> None:
    for name in names:
        value = getattr(config, name)
        require(
            value is None or lowest <= value < math.inf,
            f"{prefix}{name}={value}: it must be {lowest} or more.",
        )
