"""Which of some rectangles a gaze lies in, allowing for the tracker's error."""

import math
from collections.abc import Mapping

import numpy as np

from gazestate_drivers.geometry import Screen
from gazestate_drivers.inputs import Rectangle

TOLERANCE_DEG = 0.5  # the accuracy that makers state for a well calibrated tracker
PUPIL_LAG_S = 1.0  # the pupil's response to effort peaks after 0.93 s (Hoeks and Levelt 1993)
MIN_LOOK_S = PUPIL_LAG_S  # the pupil's response to a shorter look is mostly that to its neighbours


class RegionLayout:
    """The parts of some regions that are on the screen, in degrees."""

    def __init__(self, rectangles: Mapping[str, Rectangle], screen: Screen) -> None:
        shares = np.array([*rectangles.values()], float).reshape(-1, 2, 2)
        corners = shares.cumsum(axis=1).clip(0, 1)
        visible = (corners[:, 1] - corners[:, 0]).min(axis=1) > 0
        areas = shares[:, 1].prod(axis=1)
        # Smallest first. Of two alike the later one counts, as an element follows its parent.
        order = np.lexsort((-np.arange(len(areas)), areas))
        order = order[visible[order]]
        names = list(rectangles)
        self._names = [names[index] for index in order.tolist()]
        self._index = {name: index for index, name in enumerate(self._names)}
        self._areas = areas[order]
        near_deg, far_deg = screen.to_deg(corners[order] * screen.size_px).transpose(1, 2, 0)
        self._centres_deg = np.ascontiguousarray((near_deg + far_deg) / 2)  # (axis, region)
        self._halves_deg = np.ascontiguousarray((far_deg - near_deg) / 2)

    def region_at(self, x_deg: float, y_deg: float) -> str | None:
        """The smallest region around this gaze, or else the nearest within the tolerance."""
        if not self._names:
            return None
        beyond_deg = np.abs(self._centres_deg - ((x_deg,), (y_deg,))) - self._halves_deg
        outside_deg = beyond_deg.max(axis=0).clip(min=0)
        nearest = outside_deg.argmin()
        return self._names[nearest] if outside_deg[nearest] <= TOLERANCE_DEG else None

    def outside_deg(self, name: str, x_deg: float, y_deg: float) -> float:
        """How far the gaze is beyond a region's edge; negative inside it."""
        if (index := self._index.get(name)) is None:
            return math.inf
        centre_x, centre_y = self._centres_deg[:, index].tolist()
        half_x, half_y = self._halves_deg[:, index].tolist()
        return float(max(abs(x_deg - centre_x) - half_x, abs(y_deg - centre_y) - half_y))

    def shorter_side_deg(self, name: str) -> float:
        return 2 * float(self._halves_deg[:, self._index[name]].min())
