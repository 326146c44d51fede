"""One pupil level from two eyes. Levels are natural logarithms, so the unit cancels out."""

import math
from collections.abc import Sequence

MAX_DISAGREEMENT = 0.06  # both pupils follow one nerve signal; more is the tracker's doing
SLOW_SHARE = 0.05  # of a plausible disagreement, taken into the offsets at each step
FAST_SHARE = 0.5  # of an implausible one
LEVEL_SHARE = 0.3


class EyeMerger:
    """Keeps an offset per eye, so that neither losing an eye nor a refit of one steps the level."""

    def __init__(self) -> None:
        self._offsets = [math.nan, math.nan]
        self._recent = math.nan

    def merge(self, levels: Sequence[float]) -> float:
        """NaN stands for an eye that was not seen, and comes back if neither was."""
        seen = [eye for eye, level in enumerate(levels) if not math.isnan(level)]
        if not seen:
            return math.nan
        known = {
            eye: levels[eye] - self._offsets[eye]
            for eye in seen
            if not math.isnan(self._offsets[eye])
        }
        if math.isnan(self._recent):
            self._recent = sum(levels[eye] for eye in seen) / len(seen)

        share = SLOW_SHARE
        if not known:
            merged = self._recent
        elif max(known.values()) - min(known.values()) > MAX_DISAGREEMENT:
            merged = min(known.values(), key=lambda level: abs(level - self._recent))
            share = FAST_SHARE
        else:
            merged = sum(known.values()) / len(known)

        for eye in seen:
            if eye in known:
                self._offsets[eye] += share * (known[eye] - merged)
            else:
                self._offsets[eye] = levels[eye] - merged
        self._recent += LEVEL_SHARE * (merged - self._recent)
        return merged
