"""Tells gaze in degrees from numbers on another scale that were taken for it."""

from dataclasses import dataclass, field

import numpy as np

from gazestate_drivers.samples import Block

MAX_GAZE_DEG = 180.0
# Over half a minute, people who fixate a cross on purpose still spread by 1.4 degrees or more.
# Gaze from 0 to 1 or in radians stays under 0.8, and degrees that are taken for pixels too.
MIN_SPREAD_DEG = 1.0
MAX_BEYOND_SHARE = 0.25
ENOUGH_S = 60.0


@dataclass
class GazeScale:
    """Judges a sitting's gaze as a whole, so that staring for a while is no fault.

    Where the source itself states the scale, neither is staring throughout.
    """

    is_stated: bool = False
    count: int = 0
    beyond: int = 0
    sums: list[float] = field(default_factory=lambda: [0.0] * 4)  # of x, y and their squares
    plausible_s: float = 0.0

    @property
    def settled(self) -> bool:
        """Gaze has been plausible for a minute, so no more of it need be looked at."""
        return self.plausible_s >= ENOUGH_S

    def observe(self, block: Block) -> None:
        """Take in samples as the source gave them, before any is dropped as out of range."""
        if self.settled:
            return
        points = block.gaze_deg.reshape(-1, 2)
        points = points[np.isfinite(points).all(axis=1)]
        within = points[(np.abs(points) <= MAX_GAZE_DEG).all(axis=1)]
        self.count += len(within)
        self.beyond += len(points) - len(within)
        self.sums = (np.hstack([within, within**2]).sum(axis=0) + self.sums).tolist()

    def let_pass(self, duration_s: float) -> None:
        """Count this time towards settling, if the gaze so far is plausible."""
        if not self.settled and self.count and not self.fault:
            self.plausible_s += duration_s

    @property
    def fault(self) -> str | None:
        """What is wrong with the gaze so far, in words; None if it can be an eye's."""
        if self.settled or not self.count + self.beyond:
            return None
        if self.beyond > MAX_BEYOND_SHARE * (self.count + self.beyond):
            return f"Gaze lies beyond {MAX_GAZE_DEG:g} degrees, as pixels taken for degrees do."
        mean, mean_square = np.reshape(self.sums, (2, 2)) / self.count
        if not self.is_stated and (mean_square - mean**2).sum() < MIN_SPREAD_DEG**2:
            return (
                "Gaze stays within about a degree, as values from 0 to 1 or radians do when they "
                "are taken for pixels or degrees."
            )
        return None
