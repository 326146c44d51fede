"""The default models' features: rates and means that say the same on any tracker."""

import math
from typing import NamedTuple

from gazestate_models.card import Signal
from gazestate_models.features.window import Window

MIN_GAZE_S = 1.0
FLICKER_S, MAX_CLOSURE_S = 0.12, 1.2
MAX_CLOSED_SHARE = 0.17  # more is the tracker's doing, not the eyelid's


class _Words(NamedTuple):
    lowered: str
    raised: str


WORDS = {
    "pupil_rise": _Words("pupils narrower than usual", "pupils wider than usual"),
    "pupil_surge": _Words("pupils narrower than just before", "pupils wider than just before"),
    "pupil_level": _Words("pupils narrower than usual", "pupils wider than usual"),
    "pupil_trend": _Words("pupils narrowing", "pupils widening"),
    "shifts": _Words("few eye movements", "frequent eye movements"),
    "large_shifts": _Words("gaze staying in one area", "gaze jumping between areas"),
    "eyes_closed": _Words("little blinking", "frequent or long blinks"),
    "flicker": _Words("few brief losses of the eye", "many brief losses of the eye"),
}
NAMES = tuple(WORDS)


def needs(name: str) -> tuple[Signal, ...]:
    return ("pupil",) if name.startswith("pupil") else ("gaze",)


def describe(name: str, raised: bool) -> str:
    """What it means that SET.feature is above or below its usual value."""
    set_name, _, feature = name.partition(".")
    if set_name == "state":
        return WORDS[feature][int(raised)]
    return f"{feature.replace('_', ' ')} {'higher' if raised else 'lower'} than usual"


def compute(window: Window) -> dict[str, float]:
    """Rates and shares come as square roots, which steadies the spread of small counts."""
    if window.seen_s("gaze") < MIN_GAZE_S:
        return dict(window.history)
    gaze, cache = window.shifts, window.tracking.cache
    if "closures" not in cache:
        losses = window.tracking.coverage("gaze").losses
        cache["closures"] = losses.shorter_than(MAX_CLOSURE_S), losses.shorter_than(FLICKER_S)
    (_, closed_s), (flickers, _) = (
        losses.within(window.start_t, window.end_t) for losses in cache["closures"]
    )
    watched_s = max(gaze.watched_s, MIN_GAZE_S)
    return {
        **window.history,
        "shifts": math.sqrt(gaze.shifts / watched_s),
        "large_shifts": math.sqrt(gaze.large_shifts / watched_s),
        "eyes_closed": math.sqrt(min(closed_s / window.running_s, MAX_CLOSED_SHARE)),
        "flicker": math.sqrt(flickers / window.running_s),
    }
