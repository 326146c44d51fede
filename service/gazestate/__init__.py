"""Workload and attention from an eye tracker, in real time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gazestate.client import Estimate, RefusedError, State, Subscription, subscribe

__all__ = ["Estimate", "RefusedError", "State", "Subscription", "subscribe"]


def __getattr__(name: str) -> Any:
    # Every command imports this package, and none should wait for the client's imports.
    if name in __all__:
        return getattr(import_module("gazestate.client"), name)
    raise AttributeError(f"module 'gazestate' has no attribute {name!r}")
