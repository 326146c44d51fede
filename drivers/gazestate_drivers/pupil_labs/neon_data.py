"""Neon's and Pupil Invisible's payloads to samples, and the blinks that they hide. No I/O."""

import math
import struct
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from gazestate_drivers.driver import NOWHERE, Point, Sample
from gazestate_drivers.pupil_labs.scene import SceneCamera
from gazestate_drivers.samples import EYELID

GAZE = struct.Struct("!ffB")  # x, y and worn begin every payload; floats follow
WORN = 255
EYE_STATE_BYTES = 65  # this payload and the longer ones have pupils
NO_BLINKS = "This stream does not show blinks, so gaze during a blink is taken as it comes."

# By the payload's length: where the eye state, eyelids and per-eye gaze start among the floats.
_PARTS = {
    9: (None, None, None),
    17: (None, None, None),
    25: (None, None, 0),
    65: (0, None, None),
    89: (0, 14, None),
    105: (0, 14, 20),
}
_TWO_GAZES = 17  # bytes: the left eye's gaze in the place of both, then the right eye's
BLINK = struct.Struct("!iqq")
BLINK_TYPE = 4


class NeonReading(NamedTuple):
    t: float
    left_deg: Point
    right_deg: Point
    pupils_mm: Point = NOWHERE  # left, right
    apertures_mm: Point | None = None  # between the eyelids


def read_gaze(payload: bytes, t: float, camera: SceneCamera) -> NeonReading:
    """ValueError for a payload of unknown length."""
    if len(payload) not in _PARTS:
        raise ValueError(f"a gaze payload of {len(payload)} bytes")
    state, lids, each_eye = _PARTS[len(payload)]
    x, y, worn = GAZE.unpack_from(payload)
    rest = struct.unpack_from(f"!{(len(payload) - GAZE.size) // 4}f", payload, GAZE.size)
    apertures = None if lids is None else (rest[lids + 2], rest[lids + 5])
    if worn != WORN:
        return NeonReading(t, NOWHERE, NOWHERE, NOWHERE, apertures and NOWHERE)

    left, right = (x, y), (rest[0], rest[1]) if len(payload) == _TWO_GAZES else (x, y)
    if each_eye is not None:  # the binocular gaze is steadier, so these only add the vergence
        half_x = (rest[each_eye] - rest[each_eye + 2]) / 2
        half_y = (rest[each_eye + 1] - rest[each_eye + 3]) / 2
        if math.isfinite(half_x + half_y):
            left, right = (x + half_x, y + half_y), (x - half_x, y - half_y)
    pupils = NOWHERE if state is None else (rest[state], rest[state + 7])
    return NeonReading(t, camera.to_deg(*left), camera.to_deg(*right), pupils, apertures)


def read_blink(payload: bytes) -> tuple[float, float] | None:
    """The start and end of a blink; None for every other eye event."""
    if len(payload) < BLINK.size:
        return None
    kind, start_ns, end_ns = BLINK.unpack_from(payload)
    return (start_ns / 1e9, end_ns / 1e9) if kind == BLINK_TYPE else None


class _Usual:
    """A running mean that forgets in `memory_s` seconds."""

    def __init__(self, memory_s: float) -> None:
        self._memory_s = memory_s
        self._mean = 0.0  # until the first value

    def ratios(self, values: Iterable[float], steps_s: Iterable[float]) -> list[float]:
        """Each value as a share of the mean so far, which it then joins."""
        mean, memory_s, ratios = self._mean, self._memory_s, []
        for value, step_s in zip(values, steps_s, strict=True):
            if not 0 < value < math.inf:
                ratios.append(math.nan)
                continue
            mean = mean or value
            ratios.append(value / mean)
            mean += (value - mean) * (step_s / memory_s if 2 * step_s < memory_s else 0.5)
        self._mean = mean
        return ratios


class BlinkFinder:
    """Neon estimates gaze and pupils straight through a blink. This makes them missing.

    It goes by the eyelids where the stream has them, else by the phone's blink events, else by
    the pupil estimate, which collapses faster than any pupil can.
    """

    _SHUT_SHARE = 0.5  # of the usual aperture
    _SHUT_MM = 2.0
    _PUPIL_JOLT = 0.15  # within a tenth of a second
    _REOPENING_S = 0.1

    def __init__(self) -> None:
        self.reported: deque[tuple[float, float]] | None = None  # set it to use the phone's events
        self._apertures = (_Usual(5.0), _Usual(5.0))
        self._pupils = (_Usual(0.1), _Usual(0.1))
        self._jolt_t = -math.inf
        self._last_t = math.inf

    def blank(self, readings: Iterable[NeonReading]) -> list[Sample]:
        samples: list[Sample] = []
        for has_lids, alike in groupby(readings, lambda each: each.apertures_mm is not None):
            run = list(alike)
            t, _, _, pupils_mm, lids_mm = zip(*run, strict=True)
            by_eye = [*zip(*(lids_mm if has_lids else pupils_mm), strict=True)]
            samples += map(_sample, run, *self.shut(t, by_eye, has_lids))
        return samples

    def shut(
        self, t: Sequence[float], sizes_mm: Sequence[Sequence[float]], are_lids: bool
    ) -> list[list[bool]]:
        """Whether each eye is shut, from each eye's apertures or else from its pupil's sizes."""
        steps_s = [now - last if now > last else 0.0 for last, now in pairwise([self._last_t, *t])]
        self._last_t = t[-1]
        if are_lids:
            return [
                self._lid_is_shut(usual.ratios(mm, steps_s), mm)
                for usual, mm in zip(self._apertures, sizes_mm, strict=True)
            ]
        if self.reported is not None:
            blinks = tuple(self.reported)
            return [[any(start <= now <= end for start, end in blinks) for now in t]] * 2
        ratios = [
            usual.ratios(mm, steps_s) for usual, mm in zip(self._pupils, sizes_mm, strict=True)
        ]
        is_shut = []
        for now, left, right in zip(t, *ratios, strict=True):
            if abs(left - 1) > self._PUPIL_JOLT or abs(right - 1) > self._PUPIL_JOLT:
                self._jolt_t = now
            is_shut.append(0 <= now - self._jolt_t <= self._REOPENING_S)
        return [is_shut] * 2

    def _lid_is_shut(self, ratios: list[float], apertures_mm: Sequence[float]) -> list[bool]:
        pairs = zip(ratios, apertures_mm, strict=True)
        return [ratio < self._SHUT_SHARE or mm < self._SHUT_MM for ratio, mm in pairs]


def _sample(reading: NeonReading, left_shut: bool, right_shut: bool) -> Sample:
    (left_mm, right_mm), lids = reading.pupils_mm, reading.apertures_mm
    return Sample(
        reading.t,
        *(NOWHERE if left_shut else reading.left_deg),
        *(NOWHERE if right_shut else reading.right_deg),
        left_mm if left_mm > 0 and not left_shut else math.nan,
        right_mm if right_mm > 0 and not right_shut else math.nan,
        channels={EYELID: (max(lids[0], 0.0), max(lids[1], 0.0))} if lids else {},
    )
