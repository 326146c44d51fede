"""Small tools for sampled series that the papers' features share."""

import numpy as np
from numpy.typing import NDArray

from gazestate_drivers.samples import Floats, Mask
from gazestate_models.features.cleaning import runs, usual

Indices = NDArray[np.intp]

TRACKER_RATES_HZ = np.array(
    [15, 20, 25, 30, 50, 60, 90, 100, 120, 125, 150, 200, 240, 250, 300, 500, 600, 1000, 1200, 2000]
)
MIN_BLINK_S = 0.05
ROUNDING_S = 1e-6  # keeps a duration that equals a threshold on one side of it


def nominal_rate_hz(t: Floats) -> int:
    """The common tracker rate nearest to the median step, so that jitter changes no count."""
    step_s = usual(t[1:] - t[:-1])
    return int(TRACKER_RATES_HZ[np.abs(np.log(TRACKER_RATES_HZ * step_s)).argmin()])


def long_runs_s(t: Floats, flags: Mask, step_s: float) -> tuple[Floats, Floats]:
    """Start and end times of the stretches of true values that are long enough for a blink."""
    starts, stops = runs(flags)
    start_t, end_t = t[starts], t[stops - 1] + step_s
    long = end_t - start_t >= MIN_BLINK_S - ROUNDING_S
    return start_t[long], end_t[long]


def on_grid(t: Floats, values: Floats, rate_hz: float, count: int) -> tuple[Floats, Mask]:
    """The last `count` even steps of a series with NaN bridged, and which steps are known.

    Each sample moves to its nearest step. Interpolating between jittered times instead would
    smooth away the fast changes that the wavelet features count.
    """
    seen = ~np.isnan(values)
    slots = np.rint((t[seen] - t[-1]) * rate_hz) + (count - 1)
    known = np.ones(count, bool)
    bounds = np.concatenate(([-1], slots.clip(-1, count), [count])).astype(int)
    for gap in np.flatnonzero(bounds[1:] - bounds[:-1] > max(MIN_BLINK_S * rate_hz, 2)):
        known[bounds[gap] + 1 : bounds[gap + 1]] = False
    return np.interp(np.arange(count), slots, values[seen]), known
