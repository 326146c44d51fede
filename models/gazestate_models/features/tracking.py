"""When the tracker saw what. It is worked out once for many samples, and windows look it up.

No look-up depends on a sample after the window, or on one more than `MARGIN_S` before it. So a
window's values are the same whichever other samples it was worked out with.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, cast

import numpy as np

from gazestate_drivers.samples import LEFT, RIGHT, Block, Floats, Mask
from gazestate_models.card import Signal

MAX_SAMPLE_S = 0.1  # a sample stands for no longer than this, so missing rows count as loss
MIN_LOSS_S = 0.05  # the shortest blink
PAUSE_S = 1.5  # a longer step is a pause of the stream, not a slow tracker
MARGIN_S = 0.5
DECIMALS = 6  # sums are rounded, so that the order in which they were added up does not show
STEPS_PER_S = 10.0**DECIMALS

Seen = Signal | Literal["eyes"]  # which is any of the signals


def quick(values: Floats) -> Sequence[float]:
    """The same numbers, for reading one at a time, which is slow through NumPy."""
    return cast(Sequence[float], values.data)


def rounded_s(sum_s: float) -> float:
    """To `DECIMALS`, in a third of the time that `round` takes with digits."""
    return round(sum_s * STEPS_PER_S) / STEPS_PER_S


class Gaps:
    """Stretches between samples, in order, with the time that was missed in each."""

    def __init__(self, start_t: Floats, end_t: Floats, missed_s: Floats) -> None:
        self.start_t, self.end_t, self.missed_s = start_t, end_t, missed_s
        self._starts, self._ends = quick(start_t), quick(end_t)
        self._sums = quick(np.concatenate(([0.0], missed_s.cumsum())))

    def within(self, start_t: float, end_t: float) -> tuple[int, float]:
        """How many began and ended in this time, and the seconds missed in them."""
        if not self._starts:
            return 0, 0.0
        first, end = bisect_left(self._starts, start_t), bisect_left(self._ends, end_t)
        if end <= first:
            return 0, 0.0
        return end - first, rounded_s(self._sums[end] - self._sums[first])

    def shorter_than(self, limit_s: float) -> "Gaps":
        short = self.missed_s < limit_s
        return Gaps(self.start_t[short], self.end_t[short], self.missed_s[short])


class Coverage:
    """The samples that hold one signal, and the gaps between them."""

    def __init__(self, tracking: "Tracking", signal: Seen) -> None:
        self.rows = rows = np.flatnonzero(tracking.seen(signal))
        self._steps_s, seen_t = tracking.steps_s, tracking.samples.t[rows]
        self.t = quick(seen_t)
        apart_s = seen_t[1:] - seen_t[:-1]
        if signal.endswith("pupil"):  # some trackers measure it on every third row only
            before = np.flatnonzero(apart_s >= MIN_LOSS_S)
        else:
            before = np.flatnonzero((rows[1:] - rows[:-1] > 1) | (apart_s > MAX_SAMPLE_S))
        self._before = rows[before]
        own_s = np.minimum(self._steps_s[self._before], MAX_SAMPLE_S)
        self._unseen = Gaps(seen_t[before], seen_t[before + 1], apart_s[before] - own_s)

    def last_t(self, before_t: float) -> float:
        end = bisect_left(self.t, before_t)
        return self.t[end - 1] if end else -np.inf

    def seen_s(self, start_t: float, end_t: float) -> float:
        first, end = bisect_left(self.t, start_t), bisect_left(self.t, end_t)
        if end <= first:
            return 0.0
        last_t = self.t[end - 1]
        last_s = min(self._steps_s.item(self.rows.item(end - 1)), MAX_SAMPLE_S, end_t - last_t)
        _, unseen_s = self._unseen.within(start_t, end_t)
        return rounded_s(last_t + last_s - self.t[first] - unseen_s)

    @cached_property
    def losses(self) -> Gaps:
        """The gaps from the length of a short blink up."""
        gaps, steps_s = self._unseen, self._steps_s
        apart_s, to_next_row_s = gaps.end_t - gaps.start_t, steps_s[self._before]
        period_s = np.minimum(np.minimum(to_next_row_s, steps_s[self._before - 1]), MAX_SAMPLE_S)
        lost_s = (apart_s - period_s).round(DECIMALS)
        # A few rows that a busy tracker skips are not the eye's doing.
        lost = lost_s > np.where(to_next_row_s < apart_s, MIN_LOSS_S, MAX_SAMPLE_S)
        return Gaps(gaps.start_t[lost], gaps.end_t[lost], lost_s[lost])


class Tracking:
    """Samples whose times rise, and whatever has been worked out for all of them."""

    def __init__(self, samples: Block) -> None:
        self.samples = samples
        self.t = quick(samples.t)
        self.steps_s = np.concatenate((samples.t[1:], [np.inf]))[: len(samples)] - samples.t
        paused = np.flatnonzero(self.steps_s[:-1] >= PAUSE_S)
        self.pauses = Gaps(samples.t[paused], samples.t[paused + 1], self.steps_s[paused])
        self.cache: dict[str, Any] = {}
        self._coverage: dict[Seen, Coverage] = {}

    def coverage(self, signal: Seen) -> Coverage:
        if signal not in self._coverage:
            self._coverage[signal] = Coverage(self, signal)
        return self._coverage[signal]

    def seen(self, signal: Seen) -> Mask:
        """Which samples hold a signal."""
        return self._seen[signal]

    @cached_property
    def _seen(self) -> dict[Seen, Mask]:
        gaze, pupil = ~np.isnan(self.samples.gaze_deg[..., 0]), self.samples.pupil > 0
        either_gaze, either_pupil = gaze[:, LEFT] | gaze[:, RIGHT], pupil[:, LEFT] | pupil[:, RIGHT]
        return {
            "left_gaze": gaze[:, LEFT],
            "right_gaze": gaze[:, RIGHT],
            "gaze": either_gaze,
            "left_pupil": pupil[:, LEFT],
            "right_pupil": pupil[:, RIGHT],
            "pupil": either_pupil,
            "vergence": gaze[:, LEFT] & gaze[:, RIGHT],
            "eyes": either_gaze | either_pupil,
        }
