"""Fixations, saccades and blinks from gaze velocity, as the samples come.

A fixation lasts until the gaze moves fast or is lost. The movement that this begins takes in the
slower motion around it, such as the eye's wobble and the drag of the lid, and ends when the next
fixation has lasted long enough to be one.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from gazestate_drivers.samples import Block, Floats
from gazestate_models.features.series import MIN_BLINK_S, ROUNDING_S
from gazestate_models.features.velocity import Point, SpeedNoise, Track

MIN_FIXATION_S = 0.06  # the usual least duration, as in Tobii's I-VT filter
MAX_BLINK_S = 0.7
MIN_SKIPPED_S = 0.1  # rows that are left out for less are a busy tracker's doing
MAX_STEP_S = 0.1  # a sample stands for no longer
GIVE_UP_S = MAX_STEP_S + MIN_SKIPPED_S  # so long after the last sample, the eye is surely lost
REACH_S = 0.15  # slow motion further from fast motion or a loss is pursuit


class Event(IntEnum):
    FIXATION = 0  # smooth pursuit too
    SACCADE = 1
    BLINK = 2


@dataclass(frozen=True)
class Thresholds:
    """Chosen by `tools.events --tune` on the moving-dot and video recordings of Lund 2013."""

    span_s: float = 0.013  # over which a velocity is taken
    peak_deg_s: float = 40.0
    peak_noise: float = 7.8  # multiples of the median speed
    edge_deg_s: float = 19.0
    edge_noise: float = 3.9
    landing_share: float = 0.058  # of the peak velocity, along the saccade
    oscillation_s: float = 0.0066  # motion so soon after other motion belongs to it
    lid_s: float = 0.04  # the same after a loss, as the lid opens by fits and starts


TUNED = Thresholds()


@dataclass(slots=True)
class Finding:
    """An event. A fixation is found twice: without an end as it begins, and when it is over."""

    known_t: float
    kind: Event
    start_t: float
    end_t: float | None
    at_deg: Point  # a fixation's mean; where a saccade or blink began
    to_deg: Point  # where it ended


@dataclass(slots=True)
class _Fixation:
    start_t: float
    first: int  # the number of its first sample, and the sum of all gaze before that
    sum_before_deg: Point


@dataclass(slots=True)
class _Movement:
    start_t: float
    from_deg: Point
    end_t: float  # so far
    violent_t: float  # when it was last fast or lost
    lost_s: float = 0.0
    can_be_blink: bool = True
    peak_deg_s: Point = 0j
    landing_t: float | None = None
    to_deg: Point = 0j


@dataclass
class Detector:
    """Takes blocks in rising time. How they are cut changes no finding, nor when it was known."""

    limits: Thresholds = TUNED
    track: Track = field(default_factory=Track)
    noise: SpeedNoise = field(default_factory=SpeedNoise)
    found: list[Finding] = field(default_factory=list)  # by `known_t`, for the caller to take
    fixation: _Fixation | None = None
    movement: _Movement | None = None
    stir_t: tuple[float, float] = (-1.0, -1.0)  # the latest slow motion within the fixation
    gaps_with_rows: int = 0
    gaps_without_rows: int = 0

    def push(self, block: Block) -> None:
        if not len(block):
            return
        track, limits = self.track, self.limits
        first = max(track.extend(block), 2)
        t = track.t
        if first >= len(t):
            return
        if not (self.fixation or self.movement):  # the stream begins like the end of a long loss
            seen_t = t.item(1)  # the first sample that has a velocity
            self.movement = _Movement(seen_t, 0j, seen_t, seen_t, can_be_blink=False)
        middles, velocities = track.velocities(first, limits.span_s)
        speeds = np.abs(velocities)
        noise = self.noise.follow(t[first:], speeds)
        moving = speeds > np.maximum(noise * limits.edge_noise, limits.edge_deg_s)
        gap = t[first:] - t[first - 1 : -1] > MIN_BLINK_S
        rows = (moving | gap).nonzero()[0]
        if len(rows):
            columns = (rows + first, *(x[rows] for x in (gap, moving, middles, velocities, noise)))
            self._follow(zip(*(column.tolist() for column in columns), strict=True))
        self._settle(len(t))

    def advance(self, t: float) -> None:
        """No sample before `t` is still to come. A fixation ends if it has had none for long."""
        if self.fixation and t > self.track.t.item(-1) + GIVE_UP_S:
            self._lose(len(self.track.t), math.inf)

    def _follow(self, samples: Iterable[tuple[int, bool, bool, int, complex, float]]) -> None:
        """Goes through the samples that show motion or follow a gap."""
        t, limits = self.track.t.data, self.limits
        for index, gap, moving, middle, velocity, noise in samples:
            movement = self.movement
            if movement and t[index - 1] >= movement.end_t + MIN_FIXATION_S:
                self._settle(index)
                movement = None
            if (gap and self._cross_gap(index)) or not moving:
                continue
            at_t, speed = t[middle], abs(velocity)
            fast = speed > limits.peak_deg_s and speed > noise * limits.peak_noise
            if not movement:
                stir_start_t, stir_end_t = self.stir_t
                self.stir_t = (stir_start_t if at_t <= stir_end_t else at_t, t[middle + 1])
                if not fast:
                    continue
                movement = self._end_fixation(at_t, t[index])
            if fast:
                movement.violent_t = max(at_t, movement.violent_t)
            else:
                pause_s = limits.lid_s if movement.lost_s else limits.oscillation_s
                if at_t > movement.end_t + pause_s or at_t > movement.violent_t + REACH_S:
                    continue
            if movement.landing_t is None:
                self._fly(movement, at_t, velocity)
            if t[middle + 1] > movement.end_t:
                movement.end_t = t[middle + 1]

    def _fly(self, movement: _Movement, at_t: float, velocity: complex) -> None:
        """A saccade lands where it pauses, or has nearly stopped going the way of its peak."""
        peak = movement.peak_deg_s
        if at_t > movement.end_t:
            self._land(movement, movement.end_t)
        elif abs(velocity) > abs(peak):
            movement.peak_deg_s = velocity
        elif (velocity / peak).real < self.limits.landing_share:
            self._land(movement, at_t)

    def _land(self, movement: _Movement, t: float) -> None:
        index = self.track.index(t)
        movement.landing_t, movement.to_deg = t, self.track.mean_deg(index, index + 1)

    def _cross_gap(self, index: int) -> bool:
        """Whether the eye was lost before this sample, for longer than trackers drop out."""
        t, rows = self.track.t.data, self.track.rows.data
        step_s, steps = t[index] - t[index - 1], rows[index] - rows[index - 1]
        lost_s = step_s - min(t[index - 1] - t[index - 2], step_s / steps, MAX_STEP_S)
        has_rows = steps > 1
        least_s = MIN_BLINK_S - ROUNDING_S if has_rows else MIN_SKIPPED_S + ROUNDING_S
        if lost_s < least_s and t[index] <= t[index - 1] + GIVE_UP_S:
            return False
        movement = self.movement or self._lose(index, t[index])
        movement.lost_s += lost_s
        movement.end_t = movement.violent_t = movement.landing_t = t[index]
        self.gaps_with_rows += has_rows
        self.gaps_without_rows += not has_rows
        # Where blinks come as empty rows, rows that are left out are only the tracker's doing.
        if not has_rows and self.gaps_without_rows <= self.gaps_with_rows:
            movement.can_be_blink = False
        return True

    def _lose(self, index: int, seen_again_t: float) -> _Movement:
        """Ends the fixation with the sample before `index`."""
        before_t, last_t = self.track.t[index - 2 : index].tolist()
        end_t = last_t + min(last_t - before_t, MAX_STEP_S)
        if self.track.index(self.stir_t[1] + self.limits.span_s) < index - 1:
            self.stir_t = (end_t, end_t)
        known_t = min(seen_again_t, last_t + GIVE_UP_S)
        return self._end_fixation(min(end_t, known_t), known_t)

    def _end_fixation(self, violent_t: float, known_t: float) -> _Movement:
        """It ends where the motion began that has now turned fast or lost the eye."""
        fixation, track = self.fixation, self.track
        assert fixation is not None
        earliest_t = max(violent_t - REACH_S, math.nextafter(fixation.start_t, math.inf))
        end_t = max(min(self.stir_t[0], violent_t), earliest_t)
        first, end = track.latest(fixation.start_t, end_t)
        sum_deg = track.sums_deg.item(end) - fixation.sum_before_deg
        mean_deg = sum_deg / (track.forgotten + end - fixation.first)
        last_deg = track.mean_deg(first, end)
        self.found.append(
            Finding(known_t, Event.FIXATION, fixation.start_t, end_t, mean_deg, last_deg)
        )
        self.fixation = None
        self.movement = _Movement(end_t, track.mean_deg(end - 1, end), violent_t, violent_t)
        return self.movement

    def _settle(self, end: int) -> None:
        """Ends the movement if the samples before `end` show a fixation after it."""
        movement, track = self.movement, self.track
        if not movement or (last := track.index(movement.end_t + MIN_FIXATION_S)) >= end:
            return
        start_t, first, known_t = movement.end_t, track.index(movement.end_t), track.t.item(last)
        at_deg = track.mean_deg(first, last + 1)
        kind, end_t, to_deg = None, start_t, at_deg
        if movement.can_be_blink and not movement.lost_s:
            if movement.landing_t is None:
                self._land(movement, start_t)
            kind, end_t, to_deg = Event.SACCADE, movement.landing_t or start_t, movement.to_deg
        elif movement.can_be_blink and movement.lost_s <= MAX_BLINK_S:
            kind = Event.BLINK
        if kind is not None:
            self.found.append(
                Finding(known_t, kind, movement.start_t, end_t, movement.from_deg, to_deg)
            )
        self.found.append(Finding(known_t, Event.FIXATION, start_t, None, at_deg, at_deg))
        self.fixation = _Fixation(start_t, track.forgotten + first, track.sums_deg.item(first))
        self.movement = None

    def has_gaze(self, t: float) -> bool:
        """Whether there had been any gaze by `t`. Before that, only blinks mean anything."""
        return self.track.first_gaze_t is not None and self.track.first_gaze_t <= t


class Events(NamedTuple):
    """Fixations, saccades or blinks, in order. Places are (n, axis)."""

    start_t: Floats
    end_t: Floats
    at_deg: Floats  # a fixation's mean; where a saccade or blink began
    to_deg: Floats  # where it ended

    @property
    def duration_s(self) -> Floats:
        return self.end_t - self.start_t

    @property
    def amplitude_deg(self) -> Floats:
        return np.asarray(np.hypot(*(self.to_deg - self.at_deg).T))


def find_events(blocks: Iterable[Block], limits: Thresholds = TUNED) -> dict[Event, Events]:
    """What the live detector finds in these samples. The last fixation ends with them."""
    detector = Detector(limits)
    for block in blocks:
        detector.push(block)
    detector.advance(math.inf)
    whole = [
        each
        for each in detector.found
        if each.end_t is not None and (each.kind is Event.BLINK or detector.has_gaze(each.start_t))
    ]
    return {kind: _listed([each for each in whole if each.kind is kind]) for kind in Event}


def _listed(found: list[Finding]) -> Events:
    times = np.array([(each.start_t, each.end_t) for each in found], float).reshape(-1, 2)
    points = np.array([(each.at_deg, each.to_deg) for each in found], complex)
    places = points.view(float).reshape(-1, 2, 2)
    return Events(times[:, 0], times[:, 1], places[:, 0], places[:, 1])
