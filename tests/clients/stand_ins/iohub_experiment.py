"""An experiment with as much of ioHub as the relay uses, playing the events in ./samples.json."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import gazestate

sys.modules["psychopy.iohub.constants"] = SimpleNamespace(
    EventConstants=SimpleNamespace(MONOCULAR_EYE_SAMPLE=51, BINOCULAR_EYE_SAMPLE=52),
    EyeTrackerConstants=SimpleNamespace(LEFT_EYE=21, RIGHT_EYE=22),
)
import relay_iohub  # noqa: E402

events = [SimpleNamespace(**event) for event in json.loads(Path("samples.json").read_text())]
frames = [events[start : start + 8] for start in range(0, len(events), 8)]
io = Mock()
io.devices.display.getCoordBounds.return_value = (-8 / 9, 0.5, 8 / 9, -0.5)  # "height"
io.devices.tracker.getEvents = lambda: frames.pop(0)
with gazestate.subscribe() as gaze:
    next(state for state in gaze if state.t is not None)
    while frames:
        relay_iohub.relay(io, gaze)
io.devices.display.getCoordBounds.assert_called_once()
