"""States as LSL streams, so that LabRecorder stores them beside EEG."""

import math
import time
from collections.abc import Mapping
from typing import Any

from gazestate.config import Config
from gazestate_drivers.lsl.library import load_pylsl


def open_output(config: Config) -> "LslOutput":
    return LslOutput(config.station)


class LslOutput:
    """A stream of scores, with a channel for each state, and a stream of events."""

    def __init__(self, station: str) -> None:
        self._lsl = load_pylsl()
        self._station = station
        self._events = self._lsl.StreamOutlet(self._info("events", "Markers", ["json"], "string"))
        self._scores: Any = None
        self._states: list[str] = []
        self._lead_s: float | None = None  # LSL's clock minus the messages' `t`

    def publish(self, message: Mapping[str, Any], text: str) -> None:
        if message["type"] == "state":
            self._publish_scores(message)
        elif message["type"] in ("change", "marker", "region"):
            when = self._lsl.local_clock() if self._lead_s is None else message["t"] + self._lead_s
            self._events.push_sample([text], when)

    def close(self) -> None:
        self._events = self._scores = None  # pylsl closes them with their last reference

    def _publish_scores(self, message: Mapping[str, Any]) -> None:
        estimates = message["states"]
        # A stream's channels are fixed, so only a state that is new to it calls for another.
        if not estimates.keys() <= set(self._states):
            self._states += sorted(estimates.keys() - set(self._states))
            info = self._info("scores", "UserState", self._states, "float32")
            self._scores = self._lsl.StreamOutlet(info)
        when = self._lsl.local_clock() - (time.time() - message["unix"])  # the window's end
        self._lead_s = when - message["t"] if message["t"] else None  # 0: no sample has come yet
        scores = [estimates.get(state, {}).get("score") for state in self._states]
        self._scores.push_sample([math.nan if each is None else each for each in scores], when)

    def _info(self, what: str, kind: str, labels: list[str], channel_format: str) -> Any:
        """The source id lets a recorder carry on after the daemon has been restarted."""
        name = f"gazestate {self._station} {what}"
        source_id = "-".join([*name.split(), *labels])
        info = self._lsl.StreamInfo(
            name, kind, len(labels), self._lsl.IRREGULAR_RATE, channel_format, source_id
        )
        channels = info.desc().append_child("channels")
        for label in labels:
            channels.append_child("channel").append_child_value("label", label)
        return info
