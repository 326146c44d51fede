"""A table's light, which may change in every row, as few enough inputs for the engine."""

from itertools import pairwise

import numpy as np

from gazestate_drivers.inputs import Luminance
from gazestate_drivers.samples import Floats

STEP_S = 0.25  # the pupil takes about this long to begin to follow light
MOST_EXACT = 4  # changes within a step, as of a flash and its mask


class ThinnedLight:
    """Gives changes as they are, or where they crowd a step, their mean at the last of them.

    If the next step has no change, the last value is given instead, since it then lasts.
    Steps lie on a grid, so it makes no difference how the rows are cut.
    """

    def __init__(self) -> None:
        self._t, self._cd_m2 = np.empty(0), np.empty(0)

    def after(self, t: Floats, cd_m2: Floats, until_t: float) -> list[Luminance]:
        """What is settled once these changes, and all rows up to `until_t`, have come."""
        t, cd_m2 = np.append(self._t, t), np.append(self._cd_m2, cd_m2)
        steps = t // STEP_S
        edges = np.flatnonzero(np.diff(steps, prepend=-np.inf, append=np.inf)).tolist()
        found, done = [], 0
        for start, end in pairwise(edges):
            if 0 <= until_t / STEP_S - steps[start] < 2:
                break
            if end - start <= MOST_EXACT:
                found += [*map(Luminance, t[start:end].tolist(), cd_m2[start:end].tolist())]
            else:
                goes_on = end < len(t) and steps[end] == steps[start] + 1
                level = cd_m2[start:end].mean() if goes_on else cd_m2[end - 1]
                found.append(Luminance(float(t[end - 1]), float(level)))
            done = end
        self._t, self._cd_m2 = t[done:], cd_m2[done:]
        return found

    def rest(self) -> list[Luminance]:
        return self.after(np.empty(0), np.empty(0), np.inf)
