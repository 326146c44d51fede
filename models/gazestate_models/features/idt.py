"""Fixations by dispersion threshold (I-DT, Salvucci and Goldberg 2000), on any timestamps."""

import numpy as np

from gazestate_drivers.samples import Floats
from gazestate_models.features.series import MIN_BLINK_S, ROUNDING_S, Indices

MAX_DISPERSION_DEG = 1.0
MIN_FIXATION_S = 0.1
FAR_DEG = 1000.0


def losses_before(t: Floats, step_s: float) -> Indices:
    """For each sample, how many gaps as long as a blink precede it."""
    long = t[1:] - t[:-1] >= MIN_BLINK_S + step_s - ROUNDING_S
    return np.concatenate(([0], long.cumsum()))


def fixations(t: Floats, gaze_deg: Floats, step_s: float) -> tuple[Indices, Indices]:
    """The first and last sample of each fixation, among samples (n,), (n, 2) without NaN.

    Dispersion is width plus height. No fixation crosses a gap as long as a blink.
    """
    # Moving the gaze far away at each gap ends a fixation there like any other jump.
    x, y = gaze_deg[:, 0] + FAR_DEG * losses_before(t, step_s), gaze_deg[:, 1]
    # The maxima of these four rows add up to the dispersion.
    sides = np.stack((x, y, -x, -y))
    starts = _possible_starts(t, sides, step_s)
    look_ahead = max(8, round(0.5 / step_s))
    firsts, lasts, next_start = [], [], 0
    while next_start < len(starts):
        first = int(starts[next_start])
        stop = _grow(sides, first, look_ahead)
        firsts.append(first)
        lasts.append(stop - 1)
        # The sample that broke the threshold belongs to the saccade.
        next_start = int(starts.searchsorted(stop + 1))
    return np.array(firsts, np.intp), np.array(lasts, np.intp)


def _possible_starts(t: Floats, sides: Floats, step_s: float) -> Indices:
    """The samples from which gaze stays within the threshold for the minimum duration."""
    stops = t.searchsorted(t + max(MIN_FIXATION_S - 1.5 * step_s, step_s / 2)) + 1
    stops = stops[stops <= len(t)]
    counts = stops - np.arange(len(stops))
    still = np.zeros(len(stops), bool)
    # Column i holds the maxima of `width` samples from i on; two such spans cover any count
    # between `width` and twice that.
    width, shortest, longest = 1, counts.min(initial=len(t)), counts.max(initial=0)
    while width <= longest:
        if 2 * width > shortest:
            rows = np.flatnonzero((counts >= width) & (counts < 2 * width))
            extent = np.maximum(sides.take(rows, 1), sides.take(stops[rows] - width, 1))
            still[rows] = extent.sum(0) <= MAX_DISPERSION_DEG
        sides = np.maximum(sides[:, :-width], sides[:, width:])
        width *= 2
    return np.flatnonzero(still)


def _grow(sides: Floats, first: int, look_ahead: int) -> int:
    """The first sample that no longer fits the fixation that starts at `first`."""
    while True:
        extent = np.maximum.accumulate(sides[:, first : first + look_ahead], axis=1)
        count = int(np.add.reduce(extent).searchsorted(MAX_DISPERSION_DEG, "right"))
        if count < look_ahead:
            return first + count
        look_ahead *= 4
