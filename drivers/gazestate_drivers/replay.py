"""Plays items at the pace of their own times."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.inputs import Item, Marker, Memory, NewPerson, Silence
from gazestate_drivers.recording import Recording
from gazestate_drivers.samples import Block
from gazestate_drivers.source import SourceStatus

LONGEST_WAIT_S = 2.0
GAP_S = 0.5  # a longer step between samples is a gap
POLL_S = 0.02  # samples are handed over in batches this far apart
HURRIED_LAG_S = 0.1  # above speed 1, how far the replay may run ahead of a slow reader
LARGEST_READ_S = 20  # and how much of the recording one read then holds at most
LOOK_AHEAD_ITEMS = 100_000
KEPT_LEGS = 32  # for markers that name a moment of the last few seconds


class _Leg(NamedTuple):
    """From `wall_s` on, the recording's clock runs from `t` at `speed`."""

    wall_s: float
    t: float
    speed: float


class Replay:
    """A recording as a `Source`.

    The recording's clock is a function of the wall clock, so late reads cause no drift. Only
    above speed 1 does it wait for a reader that cannot keep up.
    """

    def __init__(
        self,
        recording: Recording,
        speed: float = 1.0,
        loop: bool = False,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        if not 0 < speed < math.inf:
            raise GazestateError(f"The speed must be a number above 0, not {speed}.")
        self.status = SourceStatus(
            str(recording.path), recording.format, screen=recording.screen, notes=[*recording.notes]
        )
        self.recording = recording
        self._speed = speed
        self._patience_s = min(HURRIED_LAG_S, LARGEST_READ_S / speed) if speed > 1 else math.inf
        self._clock = clock
        self._items = _unbroken(_looped(recording) if loop else recording.items())
        self._queue: deque[Item] = deque()  # up to and including the next block
        self._legs: tuple[_Leg, ...] = ()  # replaced whole, because other threads read it
        self._queued_t = self._resume_t = self._sample_t = -math.inf
        self._read_s = math.inf
        self._ended = False
        self._closed = threading.Event()

    def read(self, timeout_s: float) -> list[Item]:
        deadline = time.perf_counter() + timeout_s
        while not self._closed.wait(min(POLL_S, max(deadline - time.perf_counter(), 0))):
            if (items := self._due()) or time.perf_counter() >= deadline:
                return items
        return []

    def time_at(self, monotonic_s: float) -> float | None:
        if not (legs := self._legs):
            return None
        monotonic_s = min(monotonic_s, self._read_s + self._patience_s)
        leg = next((leg for leg in reversed(legs) if leg.wall_s <= monotonic_s), legs[0])
        return leg.t + (monotonic_s - leg.wall_s) * leg.speed

    def close(self) -> None:
        self._closed.set()
        self.status.connected = False

    def _due(self) -> list[Item]:
        if not self._legs:
            self._fill()
        wall_s = self._clock()
        if wall_s > self._read_s + self._patience_s:
            self._stand_still(self._read_s + self._patience_s, wall_s)
        self._read_s = wall_s
        items: list[Item] = []
        while (now_t := self.time_at(wall_s)) is not None and (item := self._take(now_t)):
            items.append(item)
        self.status.dropped = self.recording.dropped.total()
        if now_t is not None:
            self.status.connected = bool(self._queue) and now_t - self._sample_t <= GAP_S
            if not self.status.connected:
                items.append(Silence(now_t))
        return items

    def _stand_still(self, from_s: float, until_s: float) -> None:
        """Earlier moments keep their times, or markers that are placed late would change order."""
        begun = (at for at, leg in enumerate(self._legs) if leg.wall_s <= from_s)
        past = self._legs[: max(begun, default=0) + 1]
        t = past[-1].t + (from_s - past[-1].wall_s) * past[-1].speed
        to_come = [
            leg._replace(wall_s=leg.wall_s + until_s - from_s) for leg in self._legs[len(past) :]
        ]
        pause = (_Leg(from_s, t, 0.0), _Leg(until_s, t, past[-1].speed))
        self._legs = (*past[-KEPT_LEGS:], *pause, *to_come)

    def _take(self, now_t: float) -> Item | None:
        """The next item, or as much of a block as is due."""
        if not self._queue:
            return None
        item = self._queue[0]
        if isinstance(item, Block):
            if not (cut := int(np.searchsorted(item.t, now_t, side="right"))):
                return None
            self.status.samples += cut
            self._sample_t = float(item.t[cut - 1])
            if cut < len(item):
                self._queue[0] = item[cut:]
                return item[:cut]
        elif min(item.t, self._resume_t) > now_t:
            return None
        self._queue.popleft()
        if not self._queue:
            self._fill()
        return item

    def _fill(self) -> None:
        """Queue the items up to the next block, and plan the wait for it."""
        left_t = self._resume_t = self._queued_t
        while not self._ended and len(self._queue) < LOOK_AHEAD_ITEMS:
            if (item := self._next_item()) is None:
                break
            self._queue.append(item)
            if isinstance(item, Block):
                self._resume_t, self._queued_t = float(item.t[0]), max(float(item.t[-1]), left_t)
                break
            if not isinstance(item, Marker):  # whose time may be a client's guess
                self._resume_t = self._queued_t = max(item.t, self._queued_t)
        if not self._legs:
            start_t = self._resume_t if math.isfinite(self._resume_t) else 0.0
            self._legs = (_Leg(self._clock(), start_t, 1.0 if self._ended else self._speed),)
        elif math.isfinite(left_t):
            self._plan(left_t, self._resume_t)

    def _plan(self, left_t: float, resume_t: float) -> None:
        last = self._legs[-1]
        left_s = last.wall_s + (left_t - last.t) / last.speed
        wait_s = min((resume_t - left_t) / self._speed, LONGEST_WAIT_S)
        legs = []
        if wait_s == LONGEST_WAIT_S:
            legs.append(_Leg(left_s, left_t, (resume_t - left_t) / wait_s))
        if legs or self._ended:
            legs.append(_Leg(left_s + wait_s, resume_t, 1.0 if self._ended else self._speed))
        self._legs = (*self._legs[-KEPT_LEGS:], *legs)

    def _next_item(self) -> Item | None:
        try:
            return next(self._items)
        except StopIteration:
            self.status.problem = "ended"
            self.status.remedy = "The recording has ended. Add --loop to play it again and again."
        except GazestateError as error:
            self.status.problem = "unreadable"
            self.status.last_error = self.status.remedy = str(error)
        self._ended = True
        return None


def _unbroken(items: Iterator[Item]) -> Iterator[Item]:
    """Cut blocks at their gaps, and leave out empty ones."""
    for item in items:
        if not isinstance(item, Block):
            yield item
        elif len(item):
            edges = [0, *(np.flatnonzero(np.diff(item.t) > GAP_S) + 1), len(item)]
            yield from (item[start:end] for start, end in pairwise(edges))


def _looped(recording: Recording) -> Iterator[Item]:
    """The recording again and again, as one person on one clock."""
    lap_s, step_s = 0.0, GAP_S
    first_t, last_t = math.inf, -math.inf
    for lap in count():
        for item in recording.items():
            if lap == 0 and isinstance(item, Block) and len(item):
                first_t, last_t = min(first_t, item.t[0]), max(last_t, item.t[-1])
                if len(item) > 1:
                    step_s = min(float(np.median(np.diff(item.t))), GAP_S)
            elif lap == 0 and not isinstance(item, Block | Marker):
                last_t = max(last_t, item.t)
            if lap == 0 or not isinstance(item, NewPerson | Memory):
                yield replace(item, t=item.t + lap * lap_s)  # type: ignore[arg-type]
        if first_t > last_t:
            return
        lap_s = float(last_t - first_t + step_s)
