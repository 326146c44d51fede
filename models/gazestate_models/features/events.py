"""Fixations, saccades and blinks, as the velocity detector finds them."""

from collections.abc import Mapping

import numpy as np

from gazestate_drivers.samples import Floats
from gazestate_models.card import Signal
from gazestate_models.features.detector import Event, Events, find_events
from gazestate_models.features.window import Window

NAMES = (
    *(f"{kind.name.lower()}_{measure}" for kind in Event for measure in ("rate_hz", "duration_s")),
    "saccade_amplitude_deg",
)


def needs(name: str) -> tuple[Signal, ...]:
    return ("gaze",)


def compute(window: Window) -> dict[str, float]:
    """Durations and amplitudes are means. A fixation that the window cuts counts as it is seen."""
    if "gaze" not in window.signals or not window.running_s:
        return {}
    return summarise(find_events([window.samples]), window.running_s)


def summarise(found: Mapping[Event, Events], seconds: float) -> dict[str, float]:
    """The features of the events in a stretch of so many seconds."""
    values = {}
    for kind, events in found.items():
        values[f"{kind.name.lower()}_rate_hz"] = len(events.start_t) / seconds
        values[f"{kind.name.lower()}_duration_s"] = _mean(events.duration_s)
    return values | {"saccade_amplitude_deg": _mean(found[Event.SACCADE].amplitude_deg)}


def _mean(values: Floats) -> float:
    return float(values.mean()) if len(values) else np.nan
