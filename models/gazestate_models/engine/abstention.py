"""Decides whether a window can carry an answer, and names the reason when it cannot."""

import math
from collections.abc import Sequence

import numpy as np

from gazestate_models.card import Signal
from gazestate_models.features.shifts import MAX_NOISE_DEG
from gazestate_models.features.window import Window
from gazestate_models.messages import Reason

MIN_RATE_HZ = 15.0
MIN_VALID_SHARE = 0.58
GOOD_TRACKING_SHARE = 0.75  # blinking seldom hides the eyes for longer
MIN_FILLED_SHARE = 0.9
MAX_LOSSES_HZ = 1.5
FROZEN_S, FROZEN_PUPIL_S = 9.0, 2.7
LOST_AFTER_S = 1.5  # longer than any blink
SHIFT_FEATURES = {"state.shifts", "state.large_shifts"}


class Requirements:
    """What a model with these needs and features asks of a window."""

    def __init__(self, needs: Sequence[Signal], feature_names: Sequence[str]) -> None:
        self._needs = needs
        self._needs_gaze = any(not signal.endswith("pupil") for signal in needs)
        self._of_state = [n.removeprefix("state.") for n in feature_names if n.startswith("state.")]
        self.only_state = 0 < len(self._of_state) == len(feature_names)
        self._counts_shifts = not SHIFT_FEATURES.isdisjoint(feature_names)
        # That feature rests on what was seen of 40 s, and says itself when that is too little.
        self._outlasts_losses = list(feature_names) == ["state.pupil_rise"]

    def reason(self, window: Window) -> Reason | None:
        """Why the model must not answer; None if it may."""
        if window.disconnected:
            return "disconnected"
        if self._outlasts_losses and "pupil_rise" in window.history:
            frozen = window.seen_s("pupil") >= FROZEN_PUPIL_S and _is_constant(window, "pupil")
            return "rate_too_low" if _too_slow(window) else "eyes_lost" if frozen else None
        found = self._signal_reason(window)
        if self._needs_gaze and window.implausible_gaze and found != "warming_up":
            return "implausible_gaze"
        if found:
            return found
        for name in self._of_state:
            if name in window.history_reasons:
                return window.history_reasons[name]
        if self._counts_shifts and window.shifts.noise_deg > MAX_NOISE_DEG:
            return "noisy_gaze"
        return None

    def tracked_well(self, window: Window) -> bool:
        """Whether a label may leave the ordinary one."""
        if self._outlasts_losses:
            return True
        return window.seen_s("eyes") >= GOOD_TRACKING_SHARE * window.running_s

    def _signal_reason(self, window: Window) -> Reason | None:
        lost_t = window.end_t - LOST_AFTER_S
        if window.last_seen_t("eyes") < lost_t:
            return "eyes_lost"
        for signal in self._needs:
            if missing := _missing(window, signal):
                return missing
        if _too_slow(window):
            return "rate_too_low"

        refilling = window.running_s < MIN_FILLED_SHARE * window.duration_s
        # The `state` features are rates and means, so a part of a window gives the same values.
        if refilling and not self.only_state:
            return "warming_up"
        for signal in self._needs:
            if window.last_seen_t(signal) < lost_t or _tracking_fails(window, signal):
                return "eyes_lost"
            if (seen_s := window.seen_s(signal)) < MIN_VALID_SHARE * window.duration_s:
                only_refilling = refilling and seen_s >= MIN_VALID_SHARE * window.running_s
                return "warming_up" if only_refilling else "eyes_lost"
        return None


def _too_slow(window: Window) -> bool:
    # The rate of a handful of samples says little; 1% spares a tracker at exactly the limit.
    return window.running_s >= window.duration_s / 2 and window.rate_hz < 0.99 * MIN_RATE_HZ


def _missing(window: Window, signal: Signal) -> Reason | None:
    if signal == "vergence" and signal not in window.signals:
        return "no_vergence" if "gaze" in window.signals else "no_gaze"
    if window.last_seen_t(signal) == -math.inf:
        return "no_pupil" if signal.endswith("pupil") else "no_gaze"
    return None


def _tracking_fails(window: Window, signal: Signal) -> bool:
    """Losses come faster than blinks do, or the tracker repeats one value for seconds."""
    losses, _ = window.tracking.coverage(signal).losses.within(window.start_t, window.end_t)
    if losses > MAX_LOSSES_HZ * max(window.duration_s, FROZEN_S):
        return True
    frozen_s = FROZEN_PUPIL_S if signal.endswith("pupil") else FROZEN_S
    return window.running_s >= frozen_s and _is_constant(window, signal)


def _is_constant(window: Window, signal: Signal) -> bool:
    samples = window.tracking.samples
    values = samples.pupil if signal.endswith("pupil") else samples.gaze_deg[..., 0]
    for eye in (0, 1):  # two samples that differ spare a look at all
        if abs(values.item(window.first, eye) - values.item(window.end - 1, eye)) > 0:
            return False
    eyes = values[window.first : window.end].T
    return not any(np.fmax.reduce(eye) > np.fmin.reduce(eye) for eye in eyes)
