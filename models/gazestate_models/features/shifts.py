"""Counts gaze shifts in a way that hides the tracker's rate and allows for its noise.

A displacement is the distance between the mean gaze of the 100 ms before and after a moment.
"""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazestate_drivers.samples import Floats, Mask
from gazestate_models.features.cleaning import AFTER_BLINK_S, BEFORE_BLINK_S
from gazestate_models.features.tracking import MAX_SAMPLE_S, Tracking, quick

STEP_S = 0.05  # between two displacements; a mean covers two steps
SHIFT_DEG, LARGE_SHIFT_DEG = 1.0, 2.5
NOISE_MULTIPLE = 4.0  # noise alone then makes about one shift in three seconds
MAX_NOISE_DEG = 0.8  # this much, added to the videos study, about doubles false `internal`
CERTAIN_AFTER_S = BEFORE_BLINK_S + 2 * MAX_SAMPLE_S  # by then a blink that follows has shown
# The lower quartile of the length of a 2-D normal vector, in its standard deviations.
RAYLEIGH_QUARTILE = math.sqrt(-2 * math.log(0.75))

Points = NDArray[np.complex128]  # x + iy


class GazeShifts(NamedTuple):
    watched_s: float
    shifts: int
    large_shifts: int
    noise_deg: float  # the standard deviation that it gives a mean of 100 ms, on each axis


class _Lengths(NamedTuple):
    """Distances, for each step at which gaze was seen for long enough to tell."""

    end_t: Floats  # of the gaze that each rests on
    deg: Floats
    span_s: float

    def rows(self, start_t: float, end_t: float) -> slice:
        times, slack_s = quick(self.end_t), STEP_S / 1000
        first_t, last_t = start_t + self.span_s - slack_s, end_t - CERTAIN_AFTER_S + slack_s
        return slice(bisect_left(times, first_t), bisect_left(times, last_t))

    def deviation_deg(self, start_t: float, end_t: float) -> float:
        """On each axis, as told from the stillest quarter of the time."""
        lengths_deg = np.sort(self.deg[self.rows(start_t, end_t)])
        if not len(lengths_deg):
            return 0.0
        return lengths_deg.item(len(lengths_deg) // 4) / RAYLEIGH_QUARTILE


class _Motion(NamedTuple):
    displacements: _Lengths
    earlier_deg: Floats  # for each, the displacement one step before, or 0
    bends: _Lengths  # how much a displacement differs from the one 100 ms before
    jitter: _Lengths  # from one step's mean gaze to the next


def gaze_shifts(tracking: Tracking, start_t: float, end_t: float) -> GazeShifts:
    if not len(tracking.coverage("gaze").rows):
        return GazeShifts(0.0, 0, 0, 0.0)
    if "movement" not in tracking.cache:
        tracking.cache["movement"] = _movement(tracking)
    displacements, all_earlier_deg, bends, jitter = tracking.cache["movement"]

    # Bends ignore smooth pursuit, and catch the slow noise of a tracker that filters its gaze.
    # But between short fixations each holds a saccade, and then the jitter is the tighter bound.
    noise_deg = min(
        bends.deviation_deg(start_t, end_t) / math.sqrt(6),  # a second difference of means
        jitter.deviation_deg(start_t, end_t) / math.sqrt(2),
    )
    rows = displacements.rows(start_t + STEP_S, end_t)
    moved_deg, earlier_deg = displacements.deg[rows], all_earlier_deg[rows]

    def count(size_deg: float) -> int:
        limit_deg = max(size_deg, NOISE_MULTIPLE * noise_deg)
        return int(np.count_nonzero((moved_deg > limit_deg) > (earlier_deg > limit_deg)))

    return GazeShifts(len(moved_deg) * STEP_S, count(SHIFT_DEG), count(LARGE_SHIFT_DEG), noise_deg)


def _movement(tracking: Tracking) -> _Motion:
    t = tracking.samples.t
    edges_t = STEP_S * np.arange(t[0] // STEP_S - 6, t[-1] // STEP_S + 3)
    edges = t.searchsorted(edges_t)

    columns = np.zeros((3, 2, len(t) + 1))  # (x, y, count), eye, sample
    gaze_deg = tracking.samples.gaze_deg.T
    used = ~np.isnan(gaze_deg[0]) & _away_from_blinks(tracking)
    np.copyto(columns[:2, :, :-1], gaze_deg, where=used)
    columns[2, :, :-1] = used
    sums = np.add.reduceat(columns, edges, axis=2)[..., :-1] * (edges[1:] > edges[:-1])

    def lengths(vectors: Points, steps: int) -> _Lengths:
        known = ~np.isnan(vectors)
        return _Lengths(edges_t[steps:][known], np.abs(vectors[known]), steps * STEP_S)

    moved = _differences(sums[..., 1:] + sums[..., :-1], apart=2)
    earlier_deg = np.fmax(np.abs(moved[np.flatnonzero(~np.isnan(moved)) - 1]), 0)
    bends, jitter = moved[2:] - moved[:-2], _differences(sums, apart=1)
    return _Motion(lengths(moved, 4), earlier_deg, lengths(bends, 6), lengths(jitter, 2))


def _differences(sums: Floats, apart: int) -> Points:
    """Between the means of these sums. Each eye is held against itself, so losing one is none."""
    x_deg, y_deg, counts = sums
    means = (x_deg + 1j * y_deg) * (1 / np.where(counts, counts, np.nan))
    left, right = means[:, apart:] - means[:, :-apart]
    both = np.where(np.isnan(right), left, (left + right) / 2)
    return np.asarray(np.where(np.isnan(left), right, both))


def _away_from_blinks(tracking: Tracking) -> Mask:
    """On many trackers the moving lid drags the gaze, which would count as shifts."""
    t, coverage = tracking.samples.t, tracking.coverage("gaze")
    losses = coverage.losses
    firsts = t.searchsorted(np.concatenate(([coverage.t[0]], losses.end_t)) + AFTER_BLINK_S)
    ends = t.searchsorted(np.concatenate((losses.start_t, [coverage.t[-1]])) - BEFORE_BLINK_S)
    away = np.zeros(len(t), bool)
    for first, end in zip(firsts.tolist(), ends.tolist(), strict=True):
        away[first:end] = True
    return away
