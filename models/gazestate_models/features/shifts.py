"""Counts gaze shifts in a way that hides the tracker's rate and allows for its noise.

A displacement is the distance between the mean gaze of the 100 ms before and after a moment.
"""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from gazestate_drivers.samples import Floats, Mask
from gazestate_models.features.cleaning import AFTER_BLINK_S, BEFORE_BLINK_S
from gazestate_models.features.tracking import MAX_SAMPLE_S, Tracking, quick

STEP_S = 0.05  # between two displacements; a mean covers two steps
SHIFT_DEG, LARGE_SHIFT_DEG = 1.0, 2.5
NOISE_MULTIPLE = 3.0  # a shift must stand out by this many standard deviations of the noise
MAX_NOISE_DEG = LARGE_SHIFT_DEG / NOISE_MULTIPLE  # with more, not even large shifts do
CERTAIN_AFTER_S = BEFORE_BLINK_S + 2 * MAX_SAMPLE_S  # by then a blink that follows has shown
# The lower quartile of the length of a 2-D normal vector, in its standard deviations.
RAYLEIGH_QUARTILE = math.sqrt(-2 * math.log(0.75))


class GazeShifts(NamedTuple):
    watched_s: float
    shifts: int
    large_shifts: int
    noise_deg: float  # the standard deviation that it gives a mean of 100 ms, on each axis


class _Movement(NamedTuple):
    """At each step with gaze on both sides."""

    t: Floats
    displacement_deg: Floats
    earlier_deg: Floats  # the displacement one step before, or 0
    bend_t: Floats
    bend_deg: Floats  # how much a displacement differs from the one 100 ms before


def gaze_shifts(tracking: Tracking, start_t: float, end_t: float) -> GazeShifts:
    if "movement" not in tracking.cache:
        tracking.cache["movement"] = _movement(tracking)
    movement: _Movement = tracking.cache["movement"]
    last_t = end_t - CERTAIN_AFTER_S - 2 * STEP_S
    steps = _between(movement.t, start_t + 3 * STEP_S, last_t)
    noise_deg = _noise_deg(
        movement.bend_deg[_between(movement.bend_t, start_t + 4 * STEP_S, last_t)]
    )
    moved_deg, earlier_deg = movement.displacement_deg[steps], movement.earlier_deg[steps]

    def count(size_deg: float) -> int:
        limit_deg = math.hypot(size_deg, NOISE_MULTIPLE * noise_deg)
        return int(np.count_nonzero((moved_deg > limit_deg) > (earlier_deg > limit_deg)))

    return GazeShifts(len(moved_deg) * STEP_S, count(SHIFT_DEG), count(LARGE_SHIFT_DEG), noise_deg)


def _between(t: Floats, first_t: float, last_t: float) -> slice:
    times, slack_s = quick(t), STEP_S / 1000
    return slice(bisect_left(times, first_t - slack_s), bisect_left(times, last_t + slack_s))


def _noise_deg(bends_deg: Floats) -> float:
    """From the stillest quarter of the time. Unlike a displacement, a bend ignores smooth pursuit.

    Steps from sample to sample would miss most of the noise of a tracker that filters its gaze.
    """
    if not len(bends_deg):
        return 0.0
    quartile_deg: float = np.sort(bends_deg).item(len(bends_deg) // 4)
    return quartile_deg / RAYLEIGH_QUARTILE / math.sqrt(6)  # a second difference of three means


def _movement(tracking: Tracking) -> _Movement:
    t = tracking.samples.t
    if not len(tracking.coverage("gaze").rows):
        return _Movement(*np.empty((5, 0)))
    edges_t = STEP_S * np.arange(t[0] // STEP_S - 4, t[-1] // STEP_S + 5)
    edges = t.searchsorted(edges_t)

    columns = np.zeros((3, 2, len(t) + 1))  # (x, y, count), eye, sample
    gaze_deg = tracking.samples.gaze_deg.T
    used = ~np.isnan(gaze_deg[0]) & _away_from_blinks(tracking)
    np.copyto(columns[:2, :, :-1], gaze_deg, where=used)
    columns[2, :, :-1] = used
    sums = np.add.reduceat(columns, edges, axis=2)[..., :-1] * (edges[1:] > edges[:-1])
    x_deg, y_deg, counts = sums[..., 1:] + sums[..., :-1]
    means = (x_deg + 1j * y_deg) * (1 / np.where(counts, counts, np.nan))

    # Each eye against itself, so that losing one is no shift.
    left, right = means[:, 2:] - means[:, :-2]
    moved = np.where(np.isnan(left), right, np.where(np.isnan(right), left, (left + right) / 2))
    moved_t, moved_deg, bend_deg = edges_t[2:-2], np.abs(moved), np.abs(moved[2:] - moved[:-2])
    known, bent = np.flatnonzero(moved_deg >= 0), np.flatnonzero(bend_deg >= 0)
    earlier_deg = np.fmax(moved_deg[known - 1], 0)
    return _Movement(
        moved_t[known], moved_deg[known], earlier_deg, moved_t[bent + 2], bend_deg[bent]
    )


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
