"""One stretch of samples, and what features and models ask of it."""

from bisect import bisect_left
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple, get_args

import numpy as np

from gazestate_drivers.samples import LEFT, RIGHT, Block, Floats, Mask
from gazestate_models.card import Signal
from gazestate_models.features.cleaning import both_eyes, clean_pupil
from gazestate_models.features.shifts import GazeShifts, gaze_shifts
from gazestate_models.features.tracking import PAUSE_S, Seen, Tracking, rounded_s
from gazestate_models.messages import Reason


class Past(NamedTuple):
    """What the engine knows from before a window."""

    features: Mapping[str, float] = {}  # the pupil against its reference
    reasons: Mapping[str, Reason] = {}  # for the features that are lacking
    implausible_gaze: bool = False


NO_PAST = Past()


class Window:
    """The samples with start_t <= t < end_t, in seconds since the first sample.

    It is made from those samples, or from the `Tracking` of more, which many windows share.
    """

    def __init__(
        self, samples: Block | Tracking, start_t: float, end_t: float, past: Past = NO_PAST
    ) -> None:
        if isinstance(samples, Tracking):
            self.tracking = samples
            self.first, self.end = bisect_left(samples.t, start_t), bisect_left(samples.t, end_t)
        else:
            self.tracking = Tracking(samples)
            self.first, self.end = 0, len(samples)
        self.start_t, self.end_t, self.duration_s = start_t, end_t, end_t - start_t
        self.past = past
        self.history, self.history_reasons, self.implausible_gaze = past
        self.cache: dict[Any, Any] = {}
        self._seen_s: dict[Seen, float] = {}

        self.disconnected = True  # no sample has come lately
        self.sampled_s = 0.0  # from the first sample to the last
        self.running_s = 0.0  # for how long the stream ran, with or without eyes
        self.rate_hz = 0.0  # pauses left out
        if self.end > self.first:
            t = self.tracking.t
            self.sampled_s, silent_s = t[self.end - 1] - t[self.first], end_t - t[self.end - 1]
            pauses, paused_s = self.tracking.pauses.within(start_t, end_t)
            unpaused_s = self.sampled_s - paused_s
            self.disconnected = silent_s > PAUSE_S
            self.running_s = rounded_s(unpaused_s + (0 if self.disconnected else silent_s))
            self.rate_hz = (self.end - self.first - 1 - pauses) / max(unpaused_s, 1e-9)

    def ending_at(self, end_t: float) -> "Window":
        return Window(self.tracking, end_t - self.duration_s, end_t, self.past)

    def last_seen_t(self, signal: Seen) -> float:
        """Minus infinity if the signal does not occur in the window."""
        t = self.tracking.coverage(signal).last_t(self.end_t)
        return t if t >= self.start_t else -np.inf

    def seen_s(self, signal: Seen) -> float:
        if signal not in self._seen_s:
            self._seen_s[signal] = self.tracking.coverage(signal).seen_s(self.start_t, self.end_t)
        return self._seen_s[signal]

    @property
    def valid(self) -> float:
        """The share of the window in which an eye was seen."""
        return self.seen_s("eyes") / self.duration_s

    @property
    def shifts(self) -> GazeShifts:
        if "shifts" not in self.cache:
            self.cache["shifts"] = gaze_shifts(self.tracking, self.start_t, self.end_t)
        shifts: GazeShifts = self.cache["shifts"]
        return shifts

    @cached_property
    def samples(self) -> Block:
        return self.tracking.samples[self.first : self.end]

    @cached_property
    def seen(self) -> dict[Signal, Mask]:
        """Which samples hold each signal."""
        rows = slice(self.first, self.end)
        seen = {signal: self.tracking.seen(signal)[rows] for signal in get_args(Signal)}
        x_deg, y_deg = self.samples.gaze_deg[..., 0], self.samples.gaze_deg[..., 1]
        paired = seen["vergence"]
        apart = (x_deg[:, LEFT] != x_deg[:, RIGHT]) | (y_deg[:, LEFT] != y_deg[:, RIGHT])
        # Whole-pixel gazes coincide now and then; copies of one gaze always do.
        copied = 2 * np.count_nonzero(paired & apart) < np.count_nonzero(paired)
        return seen | {"vergence": paired & (not copied)}

    @property
    def eyes_seen(self) -> Mask:
        return self.tracking.seen("eyes")[self.first : self.end]

    @cached_property
    def signals(self) -> set[Signal]:
        """The signals that occur at all."""
        return {signal for signal, seen in self.seen.items() if seen.any()}

    @cached_property
    def clean_pupil(self) -> Floats:
        """(n, eye) diameters without blink edges and outliers."""
        t, pupil = self.samples.t, self.samples.pupil
        return np.stack([clean_pupil(t, pupil[:, eye]) for eye in (LEFT, RIGHT)], axis=1)

    @cached_property
    def mean_pupil(self) -> Floats:
        """(n,) the clean diameter of both eyes."""
        return both_eyes(self.samples.t, self.clean_pupil)

    @cached_property
    def mean_gaze_deg(self) -> Floats:
        """(n, axis) the gaze of both eyes."""
        t, gaze_deg = self.samples.t, self.samples.gaze_deg
        return np.stack([both_eyes(t, gaze_deg[..., axis]) for axis in (0, 1)]).T
