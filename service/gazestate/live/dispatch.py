"""Where the engine's messages go: subscribers, outputs and the history."""

import logging
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gazestate.live.clock import DaemonClock
from gazestate.live.forcing import Forcing
from gazestate.live.window_worker import WindowWorker
from gazestate.outputs import Output
from gazestate.outputs.hub import Hub, encode
from gazestate.outputs.signal_messages import samples_message
from gazestate_drivers.inputs import Item, Silence
from gazestate_drivers.samples import Block
from gazestate_models.messages import Message, Quality, Reason, StateMessage, no_estimate

log = logging.getLogger(__name__)

HISTORY_STATES = 2400  # ten minutes at the default hop
HISTORY_MARKERS = 1000
SAMPLES_EVERY_S = 0.1
OUTPUT_TOPICS = ("state", "change", "status", "marker", "region")


class Dispatcher:
    """Written under the pump's lock. Reading needs none, and nor does publishing a status."""

    def __init__(
        self, hub: Hub, outputs: Sequence[Output], clock: DaemonClock, forcing: Forcing
    ) -> None:
        self.clock, self.counts = clock, hub.counts
        self.show_window = WindowWorker(hub).add
        self.state: Any = {"t": 0.0}
        self.reasons: dict[str, Reason | None] = {}  # the true ones, also under a forced label
        self._hub, self._outputs, self._forcing = hub, outputs, forcing
        self._states: deque[tuple[float, str]] = deque(maxlen=HISTORY_STATES)
        self._markers: deque[str] = deque(maxlen=HISTORY_MARKERS)
        self._blocks: list[Block] = []

    def states(self, seconds: float | None) -> list[str]:
        """The history as JSON, oldest first."""
        states = list(self._states)
        return [text for t, text in states if seconds is None or t > states[-1][0] - seconds]

    def markers(self) -> list[str]:
        return list(self._markers)

    def wants(self, topic: str) -> bool:
        """Whether anybody would get such a message."""
        return topic in self._hub.wanted or (topic in OUTPUT_TOPICS and bool(self._outputs))

    def blank(self, like: StateMessage, reason: Reason) -> StateMessage:
        """A state for the present, with no values."""
        states = {name: no_estimate(reason) for name in like["states"]}
        t, unix, quality = self.state["t"], round(self.clock.unix(), 6), Quality(valid=0, rate_hz=0)
        state: StateMessage = {**like, "t": t, "unix": unix, "states": states, "quality": quality}
        return {**state, "gaze": None, "gaze_reason": reason}

    def forget(self, blank: StateMessage) -> None:
        """Keep nothing of the last person, not even until the next state."""
        self._states.clear()
        self._markers.clear()
        self._blocks = []
        self.replace_state(blank)

    def replace_state(self, state: StateMessage) -> None:
        self.state, self.reasons = state, _reasons(state)
        self._hub.replace_state(encode(state))

    def send(self, messages: Iterable[Message], read_s: float | None = None) -> None:
        """Serve the engine's messages. Changes follow the labels that are really served."""
        served: list[Message] = []
        for message in messages:
            if message["type"] == "state":
                self.reasons = _reasons(message)
                served += self._forcing.serve(message)
            elif message["type"] != "change":
                served.append(message)
        self.publish(served, read_s)

    def publish(self, messages: Sequence[Mapping[str, Any]], read_s: float | None = None) -> None:
        batch = [encode(message) for message in messages]
        for message, (topic, text) in zip(messages, batch, strict=True):
            if topic == "state":
                self.state = message
                if message["seq"]:  # not the placeholders before the first sample
                    self._states.append((message["t"], text))
            elif topic == "marker":
                self._markers.append(text)
        self._hub.publish(batch, read_s if any(topic == "state" for topic, _ in batch) else None)
        for output in self._outputs:
            for message, (topic, text) in zip(messages, batch, strict=True):
                if topic in OUTPUT_TOPICS:
                    self._tell(output, message, text)

    def show_samples(self, item: Item, origin_t: float, cd_m2: float | None) -> None:
        """Gather samples, so that a fast tracker does not cost a message for each."""
        if not self.wants("samples"):
            self._blocks = []
        elif isinstance(item, Silence):
            self._flush_samples(origin_t, cd_m2)
        elif isinstance(item, Block) and len(item):
            if self._blocks and self._blocks[0].pupil_unit != item.pupil_unit:
                self._flush_samples(origin_t, cd_m2)
            self._blocks.append(item)
            if item.t[-1] - self._blocks[0].t[0] >= SAMPLES_EVERY_S:
                self._flush_samples(origin_t, cd_m2)

    def _flush_samples(self, origin_t: float, cd_m2: float | None) -> None:
        if self._blocks:
            self.publish([samples_message(Block.join(self._blocks), origin_t, cd_m2)])
            self._blocks = []

    def _tell(self, output: Output, message: Mapping[str, Any], text: str) -> None:
        try:
            output.publish(message, text)
        except Exception:  # a broken output must not stop the others or the recording
            self.counts["internal_errors"] += 1
            log.exception("The output %s failed", type(output).__name__)


def _reasons(state: StateMessage) -> dict[str, Reason | None]:
    return {name: estimate["reason"] for name, estimate in state["states"].items()}
