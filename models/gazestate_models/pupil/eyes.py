"""From the samples of two eyes to one level."""

import math
from dataclasses import dataclass, field

from gazestate_drivers.samples import Floats
from gazestate_models.features.cleaning import middle

MIN_SAMPLES = 3
MAX_DISAGREEMENT = 0.15  # both pupils follow one nerve signal; more is the tracker's doing
USUAL_STEPS, LATEST_STEPS = 500, 10  # the memory of the two running means


def eye_levels(pupil: Floats) -> list[float]:
    """Each eye's level from one step's diameters (n, eye); NaN for an eye that was hardly seen.

    The median outvotes the edges of blinks, and still has a value when tracking flickers.
    """
    seen = [diameters[diameters > 0] for diameters in pupil.T]
    return [math.log(middle(each)) if len(each) >= MIN_SAMPLES else math.nan for each in seen]


@dataclass
class EyeMerger:
    """Follows the eye that is wider than it usually is beside the other.

    Lids, lashes and a slanted view only make a pupil look smaller. The level does not step when
    one eye is lost or jumps alone.
    """

    level: float = math.nan
    usual_gap: float | None = None  # right less left
    agreements: int = 0
    anchor: float = 0.0  # the level less the eyes' mean, as it starts with the first eye seen
    above: list[float] = field(default_factory=lambda: [0.0, 0.0])  # each eye less the level
    trusted: int | None = None  # the eye that is followed alone

    def merge(self, left: float, right: float) -> float:
        """NaN stands for an eye that was not seen, and comes back if neither was."""
        eyes, gap = (left, right), right - left
        if math.isnan(left) and math.isnan(right):
            return math.nan
        if math.isnan(gap):
            self.trusted = int(math.isnan(left))
            self.level = eyes[self.trusted] - self.above[self.trusted]
            return self.level

        if self.usual_gap is None:
            self.usual_gap = gap
            self.anchor = 0.0 if self.trusted is None else (self.trusted - 0.5) * gap
            self.above = [-gap / 2 - self.anchor, gap / 2 - self.anchor]
        if abs(gap - self.usual_gap) < MAX_DISAGREEMENT:
            self.agreements += 1
            self.usual_gap += (gap - self.usual_gap) / min(self.agreements, USUAL_STEPS)
            self.level = max(left + self.usual_gap / 2, right - self.usual_gap / 2) + self.anchor
            self.trusted = None
        else:  # as when one eye's model is refitted, or its lid droops
            if self.trusted is None:
                jumps = [abs(eyes[eye] - self.above[eye] - self.level) for eye in (0, 1)]
                self.trusted = jumps.index(min(jumps))
            half_gap = (self.trusted - 0.5) * self.usual_gap
            self.level = eyes[self.trusted] - half_gap + self.anchor
        for eye in (0, 1):
            self.above[eye] += (eyes[eye] - self.level - self.above[eye]) / LATEST_STEPS
        return self.level
