"""The numbers that the models take from the pupil's levels."""

from bisect import bisect_right
from dataclasses import dataclass, field

import numpy as np

from gazestate_drivers.samples import Floats
from gazestate_models.features.cleaning import middle
from gazestate_models.features.tracking import quick
from gazestate_models.pupil import STEP_S
from gazestate_models.saved import SavedFloats

RISE_S = 40.0
MAX_RISE = 0.15  # of one level, so that an artefact or a mistaken light weighs little

SURGE_S = 0.7  # time constant
LATELY_S, USUAL_S = 15.0, 120.0  # of valid pupil

LEVEL_S = 10.0
RESOLUTION = 2**-13  # about 0.01% of the diameter, which is finer than any tracker
MAX_LEVEL, MAX_TREND_PER_S = 0.1, 0.012


@dataclass
class Levels:
    """Log diameters (n,) and the times (n,) at the end of the steps in which they were seen."""

    t: SavedFloats = field(default_factory=lambda: np.empty(0))
    level: SavedFloats = field(default_factory=lambda: np.empty(0))

    def add(self, t: float, level: float, keep: int | None) -> None:
        first = 0 if keep is None else 1 - keep
        self.t = np.concatenate((self.t[first:], [t]))
        self.level = np.concatenate((self.level[first:], [level]))

    def drop_after(self, t: float) -> None:
        end = self.row_after(t)
        self.t, self.level = self.t[:end], self.level[:end]

    def row_after(self, t: float) -> int:
        return bisect_right(quick(self.t), t)

    def count_after(self, t: float) -> int:
        return len(self.t) - self.row_after(t)

    def between(self, start_t: float, end_t: float) -> Floats:
        return self.level[self.row_after(start_t) : self.row_after(end_t)]


def rise(levels: Levels, reference: float, t: float) -> float:
    """What was seen of the last 40 s against the reference. Newer levels weigh more."""
    first = levels.row_after(t - RISE_S)
    weights = levels.t[first:] - (t - RISE_S)
    return _rounded(_mean(_above(levels.level[first:], reference), weights))


def own_rise(levels: Levels, reference: float, start_t: float) -> float:
    """The same for a stretch that must owe nothing to the time before it, such as a trial."""
    return float(_above(levels.level[levels.row_after(start_t) :], reference).mean())


def surge(levels: Levels) -> float:
    """The last second or two against what came before: half the last 15 s, half two minutes."""
    past = levels.level[-int(USUAL_S / STEP_S) :]
    lately = past[-int(LATELY_S / STEP_S) :]
    now = _mean(lately, np.exp((levels.t[-len(lately) :] - levels.t[-1]) / SURGE_S))
    return _rounded(now - (_total(lately) / len(lately) + middle(past)) / 2)


def level_and_trend(levels: Levels, reference: float, t: float) -> tuple[float, float]:
    """The mean of the last 10 s against the reference, and its slope a second."""
    first = levels.row_after(t - LEVEL_S)
    recent = levels.level[first:]
    mean = _total(recent) / len(recent)
    # Levels from a part of the 10 s give a wilder slope, so it is shrunk accordingly.
    trend = float((levels.t[first:] - t).dot(recent - mean)) / (LEVEL_S**3 / 12 / STEP_S)
    return _within(mean - reference, MAX_LEVEL), _within(trend, MAX_TREND_PER_S)


def _above(levels: Floats, reference: float) -> Floats:
    return np.minimum(np.maximum(levels - reference, -MAX_RISE), MAX_RISE)


def _mean(values: Floats, weights: Floats) -> float:
    return float(weights.dot(values)) / _total(weights)


def _total(values: Floats) -> float:
    """For a few dozen numbers this is quicker than NumPy's."""
    return sum(quick(values))


def _rounded(level: float) -> float:
    """So that values recur, and a model's answer to each can be remembered."""
    return round(level / RESOLUTION) * RESOLUTION


def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
