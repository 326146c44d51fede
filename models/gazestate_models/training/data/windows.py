"""The windows that fit inside the trials."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from gazestate_drivers.samples import Floats
from gazestate_models.features.cleaning import middle
from gazestate_models.features.series import ROUNDING_S
from gazestate_models.sittings.sitting import Sitting
from gazestate_models.sittings.trials import Trial

GAP_S = 1.0  # longer than the rows that some trackers leave out for a blink
SCHEMA = pl.Schema({"sitting": int, "trial": int, "end_s": float, "label": str, "task": str})


def labelled_windows(
    sittings: Sequence[Sitting], labels: Sequence[str], window_s: float, stride_s: float
) -> pl.DataFrame:
    """A row for each window, in order. `sitting` and `trial` are indices."""
    rows = [
        (number, index, end_s, sitting.trials[index].label, sitting.trials[index].task)
        for number, sitting in enumerate(sittings)
        for end_s, index in window_ends(sitting.t, sitting.trials, window_s, stride_s)
    ]
    return pl.DataFrame(rows, SCHEMA, orient="row").filter(pl.col("label").is_in(labels))


def window_ends(
    t: Floats, trials: Sequence[Trial], window_s: float, stride_s: float
) -> list[tuple[float, int]]:
    """The end and the trial's index of each window that spans no gap and no trial's edge."""
    step_s = middle(np.diff(t))
    gaps = np.flatnonzero(np.diff(t) > GAP_S)
    starts_s = t[np.r_[0, gaps + 1]] - step_s / 2
    ends_s = t[np.r_[gaps, -1]] + step_s
    padded_t = np.r_[-np.inf, t, np.inf]
    found = []
    for index, trial in enumerate(trials):
        # A trial reaches up to its neighbours' samples, so one that is a sample short still counts.
        first, stop = t.searchsorted(np.array([trial.start_s, trial.end_s]) - ROUNDING_S / 2)
        firsts_s = np.maximum(starts_s, padded_t[first] + 2 * ROUNDING_S)
        lasts_s = np.minimum(ends_s, padded_t[stop + 1])
        for stretch in np.flatnonzero(lasts_s - firsts_s >= window_s - ROUNDING_S / 2):
            first_s, last_s = firsts_s[stretch] + window_s, lasts_s[stretch]
            ends = np.arange(first_s, last_s + ROUNDING_S, stride_s).clip(max=last_s)
            found += [(float(end_s), index) for end_s in ends]
    return sorted(found)
