"""Refusing impossible settings, by name."""

import math
from numbers import Integral, Real
from typing import Any


def require_whole(least: float, most: float = math.inf, **settings: Any) -> None:
    for name, value in settings.items():
        if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
            span = f", at least {least}" if most == math.inf else f", from {least} to {most:,}"
            raise ValueError(f"{name} must be a whole number{span * math.isfinite(least)}; got {value!r}.")


def require_number(least: float, most: float, **settings: Any) -> None:
    for name, value in settings.items():
        if not isinstance(value, Real) or not least <= float(value) <= most:
            raise ValueError(f"{name} must be a number from {least} to {most}; got {value!r}.")


def require_choice(choices: tuple[Any, ...], **settings: Any) -> None:
    for name, value in settings.items():
        if value not in choices:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
