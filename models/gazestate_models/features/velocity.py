"""One gaze from both eyes, with its velocity and noise, worked out as the samples come.

A gaze is a complex number of degrees, x + iy. Nothing here depends on where blocks were cut.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer

from gazestate_drivers.samples import LEFT, RIGHT, Block, Floats
from gazestate_models.features.cleaning import middle
from gazestate_models.features.series import Indices
from gazestate_models.saved import SavedFloats

Point = Annotated[complex, PlainSerializer(repr)]  # as text, since JSON has no complex numbers
Points = NDArray[np.complex128]

PLACE_S = 0.25  # a fixation's present place is the mean of so long, which lets it follow pursuit
KEPT_S = 1.0  # of the samples before a block, which is as far as anything looks back
STEPS_PER_DEG = 4096  # gaze is rounded to a power of two, which makes its sums exact
NOISE_PERIODS_S = (0.125, 0.25, 0.5, 1.0)  # short at first, so that there soon is a measure
NOISE_MEDIANS = 5

_no_floats = partial(np.empty, 0)


@dataclass
class Track:
    """The samples of the newest block in which an eye was seen, and those just before.

    Until there has been a gaze, a pupil stands for a still eye, so that blinks still show.
    """

    t: SavedFloats = field(default_factory=_no_floats)
    rows: SavedFloats = field(default_factory=_no_floats)  # numbered with the empty ones
    sums_xy: SavedFloats = field(default_factory=partial(np.zeros, 2))  # of all gaze before each
    row_count: int = 0
    forgotten: int = 0  # samples before `t`
    first_gaze_t: float | None = None
    disparity_sum_deg: Point = 0j
    paired: int = 0

    @property
    def sums_deg(self) -> Points:
        return self.sums_xy.view(np.complex128)

    def extend(self, block: Block) -> int:
        """Add a block, and return the index of its first sample."""
        gaze_deg = self._merge(block)
        seen = np.isfinite(gaze_deg).nonzero()[0]
        self.row_count += len(block)
        if not len(seen):
            return len(self.t)
        first = max(self.index(self.t.item(-1) - KEPT_S) - 2, 0) if len(self.t) else 0
        kept = len(self.t) - first
        self.forgotten += first
        self.t = np.concatenate((self.t[first:], block.t[seen]))
        self.rows = np.concatenate((self.rows[first:], seen + (self.row_count - len(block))))
        rounded_deg = np.rint(gaze_deg[seen].view(np.float64) * STEPS_PER_DEG) / STEPS_PER_DEG
        self.sums_xy = np.concatenate((self.sums_xy[2 * first :], rounded_deg))
        sums_deg = self.sums_deg[kept:]
        sums_deg.cumsum(out=sums_deg)
        return kept

    def index(self, t: float) -> int:
        """Of the first sample at or after `t`."""
        return bisect_left(self.t.data, t)

    def latest(self, start_t: float, end_t: float) -> tuple[int, int]:
        """The indices that give the place, at `end_t`, of a fixation that began at `start_t`."""
        t = self.t.data
        end = bisect_left(t, end_t)
        return bisect_left(t, max(start_t, t[end - 1] - PLACE_S), 0, end - 1), end

    def mean_deg(self, first: int, end: int) -> complex:
        sums_deg = self.sums_deg
        return (sums_deg.item(end) - sums_deg.item(first)) / (end - first)

    def standard_error_deg(self, first: int, end: int) -> float:
        """Of `mean_deg`, along one axis."""
        deviations = np.diff(self.sums_deg[first : end + 1]) - self.mean_deg(first, end)
        return math.sqrt((deviations.real**2 + deviations.imag**2).sum() / 2) / (end - first)

    def velocities(self, first: int, span_s: float) -> tuple[Indices, Points]:
        """For each sample from `first`: a middle one before it, and the degrees a second there.

        It is the slope between the means on either side of the middle, of one sample at least.
        """
        t, sums_deg = self.t, self.sums_deg
        last = np.arange(first, len(t))
        half = np.maximum((last - t.searchsorted(t[first:] - span_s)) >> 1, 1)
        middles = last - half
        starts, afters = middles - half, middles + 1
        moved_deg = (sums_deg[first + 1 :] - sums_deg[afters]) - (
            sums_deg[middles] - sums_deg[starts]
        )
        twice_apart_s = (t[first:] - t[starts]) + (t[afters] - t[middles - 1])
        # Samples that were stamped as they came in a burst are not so close as they seem.
        return middles, moved_deg * (2 / (half * np.maximum(twice_apart_s, span_s)))

    def _merge(self, block: Block) -> Points:
        """The mean of the eyes. One eye alone is moved by half of their mean disparity so far."""
        eyes_deg = np.ascontiguousarray(block.gaze_deg, np.float64).view(np.complex128)
        left, right = eyes_deg[:, LEFT, 0], eyes_deg[:, RIGHT, 0]
        half_disparity = (right - left) * 0.5
        gaze_deg: Points = left + half_disparity
        unpaired = np.isnan(half_disparity)
        half_disparity[unpaired] = 0
        half_disparity[0] += self.disparity_sum_deg
        sums_deg = half_disparity.cumsum()
        if len(alone := unpaired.nonzero()[0]):
            paired = self.paired + alone - np.arange(len(alone))
            usual_deg = sums_deg[alone] / np.maximum(paired, 1)
            left, right = left[alone], right[alone]
            gaze_deg[alone] = np.where(np.isnan(left), right - usual_deg, left + usual_deg)
        self.disparity_sum_deg = sums_deg.item(-1)
        self.paired += len(block) - len(alone)
        if self.first_gaze_t is None:
            end = int(np.append(np.isnan(gaze_deg), False).argmin())
            gaze_deg[:end][(block.pupil[:end] > 0).any(axis=1)] = 0
            self.first_gaze_t = block.t.item(end) if end < len(block) else None
        return gaze_deg


@dataclass
class SpeedNoise:
    """The median speed of the last few seconds. Eyes are mostly still, so it is the tracker's."""

    speeds_deg_s: SavedFloats = field(default_factory=_no_floats)  # of the present period
    period_end_t: float | None = None
    medians_deg_s: list[float] = field(default_factory=list)

    def follow(self, t: Floats, speeds_deg_s: Floats) -> Floats:
        """The noise as it was known at each of these samples; infinite at the very start."""
        noise_deg_s = np.empty(len(t))
        medians, first = self.medians_deg_s, 0
        if self.period_end_t is None:
            self.period_end_t = t.item(0) + NOISE_PERIODS_S[0]
        while True:
            end = bisect_left(t.data, self.period_end_t, first)
            noise_deg_s[first:end] = sorted(medians)[(len(medians) - 1) // 2] if medians else np.inf
            self.speeds_deg_s = np.concatenate((self.speeds_deg_s, speeds_deg_s[first:end]))
            if end == len(t):
                return noise_deg_s
            medians.append(middle(self.speeds_deg_s))
            del medians[:-NOISE_MEDIANS]
            self.speeds_deg_s, first = _no_floats(), end
            period_s = NOISE_PERIODS_S[min(len(medians), len(NOISE_PERIODS_S) - 1)]
            self.period_end_t = t.item(end) + period_s
