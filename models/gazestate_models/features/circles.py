"""Minimal bounding circles of many groups of points at once."""

import numpy as np
from numpy.typing import NDArray

from gazestate_drivers.samples import Floats
from gazestate_models.features.series import Indices

Points = NDArray[np.complex128]  # x + iy

MAX_ROUNDS = 64  # gaze takes about five
# Which old support points join the new one; the same point twice means a circle on a diameter.
PARTNERS = np.array([(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)])


def bounding_circles(points: Points, counts: Indices) -> tuple[Points, Floats]:
    """Centre and radius for each group of `counts` consecutive points; no group is empty.

    A circle rests on at most three points. Each round adds the point farthest from the centre
    and takes the smallest circle around those four, until no point lies outside.
    """
    starts = counts.cumsum() - counts
    centres, radii = points[starts], np.zeros(len(counts))
    support = centres[:, None].repeat(3, axis=1)
    x, y = points.real.copy(), points.imag.copy()
    for _ in range(MAX_ROUNDS):
        squared = (x - centres.real.repeat(counts)) ** 2 + (y - centres.imag.repeat(counts)) ** 2
        reach = np.maximum.reduceat(squared, starts)
        outside = np.flatnonzero(np.sqrt(reach) > radii + 1e-9)
        if not len(outside):
            break
        farthest = np.flatnonzero(squared == reach.repeat(counts))
        new = points[farthest[farthest.searchsorted(starts[outside])]]
        centres[outside], radii[outside], support[outside] = _widen(support[outside], new)
    return centres, radii


def _widen(support: Points, new: Points) -> tuple[Points, Floats, Points]:
    """The smallest circle through `new` (n,) that holds `support` (n, 3), and what it rests on."""
    old = support - new[:, None]
    a, b = old[:, PARTNERS[:, 0]], old[:, PARTNERS[:, 1]]
    cross = a.real * b.imag - a.imag * b.real
    through_three = a * b * (b - a).conj()
    centres = np.divide(through_three, -2j * cross, out=a / 2, where=cross != 0)
    radii = np.maximum(np.abs(centres[:, :, None] - old[:, None]).max(2), np.abs(centres))
    rows, best = np.arange(len(new)), radii.argmin(1)
    partners = support[rows[:, None], PARTNERS[best]]
    return new + centres[rows, best], radii[rows, best], np.hstack((new[:, None], partners))
