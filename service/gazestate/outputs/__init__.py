"""The ways out for messages: the WebSocket's hub, and outputs that are asked for.

The option NAME switches on the output in outputs/NAME.py, whose `open_output(config)` makes it.
"""

import pkgutil
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, Protocol

from gazestate.config import Config


class Output(Protocol):
    def publish(self, message: Mapping[str, Any], text: str) -> None:
        """Take a message of `dispatch.OUTPUT_TOPICS` with its JSON, without blocking."""

    def close(self) -> None: ...


def open_outputs(config: Config) -> Iterator[Output]:
    for module in pkgutil.iter_modules(__path__):
        if getattr(config, module.name, None):
            yield import_module(f"{__name__}.{module.name}").open_output(config)
