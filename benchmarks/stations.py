"""A room of stations on one Mosquitto.

Each station is the daemon's MQTT output with a connection of its own, publishing real states at
the default hop. They share this process, because in a room each engine has its own computer.
"""

import json
import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import cycle, islice
from typing import Any

import numpy as np
import psutil

from benchmarks.figures import MIB, Figure
from gazestate.config import Config
from gazestate.outputs.mqtt import MqttOutput
from gazestate_models.engine import Engine
from gazestate_models.model_file import default_models
from gazestate_models.settings import Settings
from tests.broker import Mosquitto, Subscriber
from tests.daemon import wait_for
from tests.tracker import simulated_block

STATIONS = 50


def run(quick: bool) -> list[Figure]:
    seconds = 3 if quick else 15
    messages = Engine(default_models()).push(simulated_block(60, 250))
    states = [message for message in messages if message["type"] == "state"][-100:]
    logging.getLogger("gazestate.outputs").setLevel(logging.ERROR)  # about the restart
    with Mosquitto() as broker, ExitStack() as stack:
        outputs = [
            stack.enter_context(closing(MqttOutput(Config(mqtt=broker.url, station=f"desk-{n}"))))
            for n in range(STATIONS)
        ]
        _until_all_are_heard(broker, outputs)
        _, alone_ms = _play(broker, outputs[:1], states, seconds)
        process = psutil.Process(broker.process.pid)
        process.cpu_percent()
        delivered, room_ms = _play(broker, outputs, states, seconds)
        cpu_percent, memory_mib = process.cpu_percent(), process.memory_info().rss / MIB
        broker.stop()
        broker.start()
        recovery_s = _until_all_are_heard(broker, outputs)
    return [
        Figure(f"states delivered from {STATIONS} stations", 100 * delivered, "%", at_least=100),
        Figure("station to subscriber, 1 station, median", np.median(alone_ms), "ms"),
        Figure(f"station to subscriber, {STATIONS} stations, median", np.median(room_ms), "ms"),
        Figure(
            f"station to subscriber, {STATIONS} stations, p99", np.percentile(room_ms, 99), "ms"
        ),
        Figure("broker's CPU", cpu_percent, "% of a core"),
        Figure("broker's memory (resident)", memory_mib, "MiB"),
        Figure("all stations heard again after a broker restart", recovery_s, "s", at_most=10),
    ]


def _until_all_are_heard(broker: Mosquitto, outputs: Sequence[MqttOutput]) -> float:
    started_s = time.perf_counter()
    with Subscriber(broker.port) as subscriber:

        def all_are_heard() -> bool:
            for output in outputs:
                output.publish({"type": "status"}, "{}")
            return len({each.topic for each in subscriber.heard if each.body == {}}) == len(outputs)

        wait_for(all_are_heard)
    return time.perf_counter() - started_s


def _play(
    broker: Mosquitto, outputs: Sequence[MqttOutput], states: Sequence[Any], seconds: float
) -> tuple[float, list[float]]:
    """The share of the states that arrive, and how long each took."""
    step_s = Settings().hop_s / len(outputs)
    count = round(seconds / step_s)
    with Subscriber(broker.port) as subscriber:
        started_s = time.perf_counter()
        for n, (output, state) in enumerate(islice(zip(cycle(outputs), cycle(states)), count)):
            time.sleep(max(started_s + n * step_s - time.perf_counter(), 0))
            output.publish(state, json.dumps(state | {"unix": time.time()}))
        time.sleep(1)
    heard = [each for each in subscriber.heard if each.topic.endswith("/state")]
    return len(heard) / count, [1000 * (each.unix - each.body["unix"]) for each in heard]
