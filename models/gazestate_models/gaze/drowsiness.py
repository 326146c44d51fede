"""Drowsiness as the share of the last minute that the lids spent in slow closures.

This is PERCLOS (Wierwille et al. 1994) with the eye counted as closed when it is half shut, and
without the closures that are as short as blinks.
"""

from bisect import bisect_left, insort
from dataclasses import dataclass, field

import numpy as np

from gazestate_drivers.samples import EYELID, LEFT, RIGHT, Block
from gazestate_models.features.window import Window
from gazestate_models.gaze.served import RuleLabel
from gazestate_models.messages import Cause, Estimate

LABELS = ("alert", "drowsy")
SHUT_SHARE = 0.5  # of the open eye
SLOW_S = 0.3  # a blink keeps the eye half shut for less
MINUTE_S = 60
DROWSY_SHARE = 0.075  # the lower of the two limits that are customary for PERCLOS, with 0.15
ALERT_AGAIN_SHARE = 0.05  # lower, so that the label does not flicker
OPEN_QUANTILE, OPEN_SECONDS = 0.8, 600  # the open eye, from one reading in each second

READINGS_HZ = 32  # at most; a closure's length is then known to a tenth of `SLOW_S`
MAX_STEP_S = 0.2  # what the lids did in a longer gap is unknown
MIN_WATCHED_S = 20.0  # in less, two long blinks would reach the limit
LOST_AFTER_S = 5.0
DECIMALS = 4


@dataclass(slots=True)
class _Second:
    """The sums since the start, as a second began."""

    t: float
    watched_s: float
    closed_s: float


@dataclass
class Eyelids:
    waiting_t: list[float] = field(default_factory=list)  # readings that are not yet counted
    waiting: list[float] = field(default_factory=list)
    taken_t: float | None = None
    read_t: float | None = None
    open_t: float | None = None  # when the lids were last apart at all
    openings: list[float] = field(default_factory=list)  # in the order in which they came
    sorted_openings: list[float] = field(default_factory=list)
    shut_below: float = 0.0
    closure_s: float = 0.0  # the present one, so far
    watched_s: float = 0.0
    closed_s: float = 0.0
    seconds: list[_Second] = field(default_factory=list)  # of the last minute
    served: RuleLabel = field(default_factory=RuleLabel)

    def take(self, block: Block) -> None:
        if EYELID not in block.channels or not len(block):
            return
        self._read_until(block.t.item(0))
        lids = block.channels[EYELID]
        lids = np.where(np.isfinite(lids) & (lids >= 0), lids, np.nan)
        left, right = lids[:, LEFT], lids[:, RIGHT]
        opening = np.fmin(left, right) / 2 + np.fmax(left, right) / 2  # or the one that is seen
        known = ~np.isnan(opening)
        t, opening = block.t[known], opening[known]
        if len(t):
            before_t = -np.inf if self.taken_t is None else self.taken_t
            slots = np.floor(np.concatenate(([before_t], t)) * READINGS_HZ)
            first_in_slot = slots[1:] > slots[:-1]
            self.waiting_t += t[first_in_slot].tolist()
            self.waiting += opening[first_in_slot].tolist()
            self.taken_t = t.item(-1)

    def last_open_t(self, t: float) -> float | None:
        self._read_until(t)
        return self.open_t

    def estimate(self, window: Window) -> Estimate:
        t = window.end_t
        self._read_until(t)
        if window.disconnected:
            return self.served.abstain("disconnected")
        if self.read_t is None:
            return self.served.abstain("no_eyelids")
        if t - self.read_t > LOST_AFTER_S or not self.shut_below:
            return self.served.abstain("eyes_lost")
        start = next(second for second in self.seconds if second.t >= t - MINUTE_S)
        if (watched_s := self.watched_s - start.watched_s) < MIN_WATCHED_S:
            return self.served.abstain("warming_up")
        share = min((self.closed_s - start.closed_s) / watched_s, 1.0)
        limit = ALERT_AGAIN_SHARE if self.served.label == "drowsy" else DROWSY_SHARE
        label = "drowsy" if share >= limit else "alert"
        score = round(share / (share + DROWSY_SHARE), DECIMALS)
        text = f"slow closures in {share:.0%} of a minute"
        because = [Cause(feature="slow_closures", text=text, effect=score)] if share else []
        shares = {"alert": round(1 - score, DECIMALS), "drowsy": score}
        return self.served.answer(t, label, score, shares, because)

    def _read_until(self, end_t: float) -> None:
        if not self.waiting_t or not (count := bisect_left(self.waiting_t, end_t)):
            return
        for t, opening in zip(self.waiting_t[:count], self.waiting[:count], strict=True):
            step_s = 0.0 if self.read_t is None else t - self.read_t
            if step_s > MAX_STEP_S:
                step_s = self.closure_s = 0.0
            if not self.seconds or t >= self.seconds[-1].t + 1:
                self._begin_second(t, opening)
            self.read_t = t
            self.watched_s += step_s
            if opening > 0:
                self.open_t = t
            if opening >= self.shut_below:
                self.closure_s = 0.0
                continue
            was_slow, self.closure_s = self.closure_s > SLOW_S, self.closure_s + step_s
            if self.closure_s > SLOW_S:
                self.closed_s += step_s if was_slow else self.closure_s
        del self.waiting_t[:count], self.waiting[:count]

    def _begin_second(self, t: float, opening: float) -> None:
        self.seconds.append(_Second(t, self.watched_s, self.closed_s))
        while self.seconds[0].t < t - MINUTE_S:
            del self.seconds[0]
        # Once the open eye is known, a shut one is left out, or a sleeper's would take its place.
        if opening <= (self.shut_below if len(self.openings) >= MINUTE_S else 0):
            return
        self.openings.append(opening)
        ordered = self.sorted_openings
        insort(ordered, opening)
        if len(ordered) > OPEN_SECONDS:
            del ordered[bisect_left(ordered, self.openings.pop(0))]
        self.shut_below = SHUT_SHARE * ordered[int(OPEN_QUANTILE * (len(ordered) - 1))]
