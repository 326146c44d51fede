"""The feature sets. Each is a module with `NAMES` and `compute(window)`, imported on first use."""

from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Final

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from gazestate_models.card import Images, Signal
    from gazestate_models.features.window import Window

SETS: Final = ("state", "events", "marshall", "summary", "pupil")
IMAGE_NAMES: Final = tuple(
    f"{field} {eye} {axis}"
    for field in ("MTF", "GASF", "GADF")
    for eye in ("left", "right")
    for axis in "xy"
)


@cache
def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


@cache
def names(set_name: str) -> tuple[str, ...]:
    """A set's features, as SET.feature."""
    return tuple(f"{set_name}.{name}" for name in _module(set_name).NAMES)


def needs(name: str) -> tuple["Signal", ...]:
    """The signals that SET.feature is computed from."""
    set_name, _, feature = name.partition(".")
    return tuple(_module(set_name).needs(feature))


def compute(window: "Window", set_name: str) -> dict[str, float]:
    """A set's values by SET.feature, NaN where undefined. Computed once for each window."""
    if set_name not in window.cache:
        module = _module(set_name)
        found = module.compute(window)
        in_order = [float(found.get(name, np.nan)) for name in module.NAMES]
        window.cache[set_name] = dict(zip(names(set_name), in_order, strict=True))
    values: dict[str, float] = window.cache[set_name]
    return values


def value(window: "Window", name: str) -> float:
    """One SET.feature, NaN where undefined."""
    set_name, _, feature = name.partition(".")
    if set_name == "state" and feature in window.history:  # which needs no work on the samples
        return window.history[feature]
    return compute(window, set_name)[name]


def images(window: "Window", spec: "Images") -> NDArray[np.float32]:
    """A network's input, (channels, size, size). Computed once for each window."""
    key = f"{spec.kind} {spec.size} {spec.rate_hz}"
    if key not in window.cache:
        window.cache[key] = _module("imaging").compute(window, spec)
    stack: NDArray[np.float32] = window.cache[key]
    return stack
