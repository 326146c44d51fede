from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gazestate_models.features.circles import bounding_circles


def smallest_radius(points):
    """By trying the centre of every pair and triple."""
    centres = [points[0], *((a + b) / 2 for a, b in combinations(points, 2))]
    for a, b, c in combinations(points, 3):
        sides = np.array([[(b - a).real, (b - a).imag], [(c - a).real, (c - a).imag]])
        if abs(np.linalg.det(sides)) > 1e-12:
            centres.append(a + complex(*np.linalg.solve(sides, np.square(sides).sum(1) / 2)))
    return min(np.abs(points - centre).max() for centre in centres)


def check(groups):
    counts = np.array([len(group) for group in groups])
    centres, radii = bounding_circles(np.concatenate(groups), counts)
    for group, centre, radius in zip(groups, centres, radii, strict=True):
        assert np.abs(group - centre).max() <= radius + 1e-8
        assert abs(radius - smallest_radius(group)) < 1e-8


def test_random_clouds():
    rng = np.random.default_rng(0)
    check([rng.normal(size=n) + 1j * rng.normal(size=n) for n in rng.integers(1, 14, 40)])


grid_points = st.builds(complex, st.integers(-3, 3), st.integers(-3, 3))


@given(st.lists(st.lists(grid_points, min_size=1, max_size=10), min_size=1, max_size=4))
def test_repeated_collinear_and_cocircular_points(groups):
    check([np.array(group) * 0.1 for group in groups])
