"""Workload, effort and attention from an eye tracker, in real time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gazestate.client import Estimate, Gaze, RefusedError, State, Subscription, subscribe
    from gazestate.in_process import InProcess
    from gazestate.notebook import analyze, read, study
    from gazestate_drivers.errors import GazestateError

__all__ = [
    "Estimate",
    "Gaze",
    "GazestateError",
    "InProcess",
    "RefusedError",
    "State",
    "Subscription",
    "analyze",
    "read",
    "study",
    "subscribe",
]
_HOMES = {"GazestateError": "gazestate_drivers.errors", "InProcess": "gazestate.in_process"}
_HOMES |= dict.fromkeys(("analyze", "read", "study"), "gazestate.notebook")


def __getattr__(name: str) -> Any:
    # Every command imports this package, and none should wait for the imports of these modules.
    if name in __all__:
        return getattr(import_module(_HOMES.get(name, "gazestate.client")), name)
    raise AttributeError(f"module 'gazestate' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
