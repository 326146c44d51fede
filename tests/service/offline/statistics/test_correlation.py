import math

import numpy as np
import pytest

from gazestate.offline.statistics import within_correlation


def test_the_correlation_is_that_of_an_ancova_and_ignores_differences_between_people():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8, 6)) + 5 * np.arange(8)[:, None]
    y = x + rng.normal(size=x.shape) - 20 * np.arange(8)[:, None]
    people = np.eye(8).repeat(6, axis=0)
    without, with_x = (
        np.linalg.lstsq(design, y.ravel())[1][0] for design in (people, np.c_[people, x.ravel()])
    )
    found = within_correlation(list(zip(x, y, strict=True)))
    assert np.corrcoef(x.ravel(), y.ravel())[0, 1] < -0.9
    assert found["r"] == pytest.approx(math.sqrt(1 - with_x / without))
    assert 0 < found["ci_low"] < found["r"] < found["ci_high"] < 1


def test_the_correlations_test_keeps_its_level_when_peoples_slopes_differ():
    rng, significant = np.random.default_rng(1), []
    for _ in range(600):
        x = rng.normal(size=(15, 4)).repeat(10, axis=1)  # ten trials share a rating
        y = rng.normal(size=(15, 1)) * x + rng.normal(size=x.shape)
        significant.append(within_correlation(list(zip(x, y, strict=True)))["p"] < 0.05)
    assert 0.025 < np.mean(significant) < 0.08
