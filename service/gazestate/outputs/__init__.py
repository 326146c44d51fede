"""Opt-in ways out for the messages, beside the WebSocket."""

from collections.abc import Mapping
from typing import Any, Protocol

from gazestate.config import Config


class Output(Protocol):
    def publish(self, message: Mapping[str, Any], text: str) -> None:
        """Take a state, change, marker or status message with its JSON, without blocking."""

    def close(self) -> None: ...


def open_outputs(config: Config) -> list[Output]:
    outputs: list[Output] = []
    if config.lsl:
        from gazestate.outputs.lsl import LslOutput

        outputs.append(LslOutput(config.station))
    if config.mqtt:
        from gazestate.outputs.mqtt import MqttOutput

        outputs.append(MqttOutput(config))
    return outputs
