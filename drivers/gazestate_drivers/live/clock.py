"""From a device's timestamps to a time that only moves forward. No I/O: the caller tells the time.

Host times, named `*_s`, are readings of `time.perf_counter`. Names with `t` are sample times.
"""

import math
from bisect import bisect_right
from collections import deque
from operator import itemgetter

from gazestate_drivers.driver import Reading, Sample
from gazestate_drivers.inputs import Input, Marker, NewPerson
from gazestate_drivers.source import SourceStatus

JUMP_S = 1.0  # a device this far ahead of the host's reckoning has had its clock moved
MAX_LOOK_S = 0.1  # longer between two looks, and it was this process that stood still

_reading_t = itemgetter(0)


class Reorderer:
    """Holds readings back until the device's clock is `delay_s` past them."""

    _PATIENCE_S = 0.25  # beyond the delay, before the last readings of a stream are let go

    def __init__(self) -> None:
        self.held: list[Reading] = []
        self._newest_t = -math.inf
        self._newest_arrived_s = 0.0

    def push(self, readings: list[Reading], now_s: float, delay_s: float) -> list[Reading]:
        if not delay_s and not self.held:
            self._newest_t, self._newest_arrived_s = -math.inf, now_s
            return readings
        released = []
        for reading in readings:
            t = reading[0]
            if not -3 * delay_s < t - self._newest_t < JUMP_S:  # never sort across a clock jump
                released += self._release(math.inf)
                self._newest_t = -math.inf
            if t > self._newest_t:
                self._newest_t, self._newest_arrived_s = t, now_s
            self.held.append(reading)
        stopped = now_s - self._newest_arrived_s > delay_s + self._PATIENCE_S
        return released + self._release(math.inf if stopped else self._newest_t - delay_s)

    def arrival_s(self, t: float) -> float:
        """When a released sample would have arrived, had it not been held."""
        return self._newest_arrived_s - min(max(self._newest_t - t, 0.0), JUMP_S)

    def _release(self, until_t: float) -> list[Reading]:
        self.held.sort(key=_reading_t)
        count = bisect_right(self.held, until_t, key=_reading_t)
        released, self.held = self.held[:count], self.held[count:]
        return released


class Timeline:
    """Keeps the device's own times for as long as they rise, and shifts them when they do not.

    A sample whose time makes no sense is a suspect. If the next ones carry on from it, the clock
    has jumped and all are kept; if they carry on from before, it is dropped. The inputs of a
    dropped sample go with the next one.
    """

    _WITNESSES = 3
    _LATE_S = 0.1  # a shorter run of old samples is a burst of late packets
    _OLDEST_S = 60.0  # but no packet is later than this
    _RESUME_S = 0.001  # the least step to a shifted sample
    _SPAN_S = 0.5  # the host's offset is the best seen in this span and the one before

    def __init__(self, status: SourceStatus) -> None:
        self._status = status
        self._device_t: float | None = None  # of the last sample kept
        self._shift_s = 0.0
        self._floor_t = -math.inf  # the last time given out
        self._suspects: list[Sample] = []
        self._suspected_s = 0.0
        self._orphans: list[Input] = []
        self._markers: deque[Marker] = deque(maxlen=64)  # the last ones, to know them again
        self._leads_s = (-math.inf, -math.inf)  # sample time minus host time, per span
        self._span_s = 0.0
        self._seen_s = 0.0

    def time_at(self, host_s: float) -> float | None:
        lead_s = max(self._leads_s)
        return host_s + lead_s if lead_s > -math.inf else None

    def place(self, samples: list[Sample], arrival_s: float) -> list[Sample]:
        """The samples to keep, on the forward time. `arrival_s` is that of the last one."""
        expected_t = self.time_at(arrival_s)
        if expected_t is None:
            expected_t = samples[-1].t
        placed = []
        waiting = deque(samples)
        while waiting:
            sample = waiting.popleft()
            if self._follows(sample.t, expected_t):
                self._drop_suspects()
                if sample.t + self._shift_s <= self._floor_t:  # it stalled past a silence
                    self._realign(sample.t, samples[-1].t, expected_t)
            elif self._confirms_jump(sample):
                sample, *witnesses = self._suspects
                self._suspects = []
                waiting.extendleft(reversed(witnesses))
                self._realign(sample.t, samples[-1].t, expected_t)
                self._status.clock_jumps += 1
            else:
                self._suspected_s = arrival_s
                continue
            self._device_t, self._floor_t = sample.t, sample.t + self._shift_s
            if sample.inputs or self._orphans:
                for each in sample.inputs:
                    self._remember(each)
                sample = sample._replace(inputs=(*self.take_orphans(), *sample.inputs))
            placed.append(Sample(self._floor_t, *sample[1:]) if self._shift_s else sample)
        if placed:
            self._observe(arrival_s)
        return placed

    def pass_until(self, host_s: float, least_step_s: float) -> float | None:
        """Promise that no sample will be earlier than this host time; its time, if that is news."""
        t = self.time_at(host_s)
        if t is None or t < self._floor_t + least_step_s:
            return None
        self._floor_t = t
        if host_s > self._suspected_s:
            self._drop_suspects()  # no witness has come
        return t

    def take_orphans(self) -> list[Input]:
        """The inputs of dropped samples that no later sample has taken along."""
        orphans, self._orphans = self._orphans, []
        return orphans

    def _follows(self, device_t: float, expected_t: float) -> bool:
        if self._device_t is None:
            return True
        step_s = device_t - self._device_t
        return step_s > 0 and (step_s < JUMP_S or device_t + self._shift_s < expected_t + JUMP_S)

    def _confirms_jump(self, sample: Sample) -> bool:
        if self._suspects:
            last_t = self._suspects[-1].t
            if 0 <= last_t - sample.t < self._LATE_S:  # repeated or late, on either clock
                self._drop(sample)
                return False
            were_behind = last_t + self._shift_s <= self._floor_t
            if sample.t < last_t or (were_behind and sample.t - last_t > JUMP_S):
                self._drop_suspects()  # it does not carry on from them
        self._suspects.append(sample)
        first_t = self._suspects[0].t
        age_s = self._floor_t - (first_t + self._shift_s)
        is_late = 0 <= age_s < self._OLDEST_S and sample.t - first_t < self._LATE_S
        return len(self._suspects) >= self._WITNESSES and not is_late

    def _drop_suspects(self) -> None:
        while self._suspects:
            self._drop(self._suspects.pop(0))

    def _drop(self, sample: Sample) -> None:
        self._status.dropped += 1
        carried = [each for suspect in self._suspects for each in suspect.inputs]
        for each in sample.inputs:
            if each not in self._markers and each not in carried:
                self._orphans.append(each)
                self._remember(each)

    def _remember(self, item: Input) -> None:
        if isinstance(item, Marker):
            self._markers.append(item)
        elif isinstance(item, NewPerson):
            self._markers.clear()

    def _realign(self, first_t: float, newest_t: float, expected_t: float) -> None:
        """Put the newest sample at the present, unless that would put the first in the past."""
        self._shift_s = max(
            expected_t - max(first_t, newest_t), self._floor_t + self._RESUME_S - first_t
        )

    def _observe(self, arrival_s: float) -> None:
        """The least delayed of the recent samples tells best how the two clocks stand."""
        before_s, lead_s = self._leads_s
        self._span_s += min(max(arrival_s - self._seen_s, 0.0), MAX_LOOK_S)
        self._seen_s = arrival_s
        if self._span_s > self._SPAN_S:
            before_s, lead_s, self._span_s = lead_s, -math.inf, 0.0
        self._leads_s = (before_s, max(lead_s, self._floor_t - arrival_s))
