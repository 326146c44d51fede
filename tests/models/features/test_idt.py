import numpy as np
import pytest

from gazestate_models.features.idt import fixations
from tests.constructed import scanpath


def test_fixations_agree_with_pymovements_within_a_sample():
    from pymovements.events import idt

    for seed, rate_hz in enumerate([50, 100, 250, 500, 1000]):
        rng = np.random.default_rng(seed)
        gaze = scanpath(rng, 8 * rate_hz, rate_hz, noise_deg=0.1)
        gaze += rng.normal(0, 0.3 / rate_hz**0.5, gaze.shape).cumsum(0)  # drift
        step_ms = 1000 // rate_hz
        theirs = idt(gaze, np.arange(len(gaze)) * step_ms, 100, dispersion_threshold=1).frame
        firsts, lasts = fixations(np.arange(len(gaze)) / rate_hz, gaze, 1 / rate_hz)
        assert len(firsts) == len(theirs) > 15
        np.testing.assert_allclose(firsts, theirs["onset"].to_numpy() / step_ms, rtol=0, atol=1)
        np.testing.assert_allclose(lasts, theirs["offset"].to_numpy() / step_ms, rtol=0, atol=1)


@pytest.mark.parametrize(("height_deg", "count"), [(0.39, 1), (0.41, 0)])
def test_dispersion_is_width_plus_height(height_deg, count):
    gaze = np.tile([[0, 0], [0.6, height_deg]], (250, 1))
    assert len(fixations(np.arange(500) / 500, gaze, 0.002)[0]) == count


def test_jitter_and_dropped_samples_move_no_edge():
    rng = np.random.default_rng(0)
    t = (np.arange(1000) + rng.uniform(-0.3, 0.3, 1000)) / 250
    t = t[rng.random(1000) > 0.3]
    firsts, lasts = fixations(t, np.column_stack((t.astype(int) * 5.0, 0 * t)), 0.004)
    np.testing.assert_allclose(t[firsts], [0, 1, 2, 3], atol=0.03)
    np.testing.assert_allclose(t[lasts], [1, 2, 3, 4], atol=0.03)


@pytest.mark.parametrize(("lost", "count"), [(24, 1), (25, 2)])
def test_a_loss_of_50_ms_ends_a_fixation(lost, count):
    t = np.delete(np.arange(500) / 500, slice(200, 200 + lost))
    assert len(fixations(t, np.zeros((len(t), 2)), 0.002)[0]) == count
