"""What windows look up, on samples whose gaps and shifts are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazestate_drivers.samples import Block
from gazestate_models import features
from gazestate_models.features.tracking import MARGIN_S, Tracking
from gazestate_models.features.window import Window


def eyes(x_deg=lambda t: 0 * t, noise_deg=0.0, rate_hz=100):
    block = Block.missing(np.arange(30 * rate_hz) / rate_hz)
    block.gaze_deg[:] = np.random.default_rng(0).normal(0, noise_deg, (len(block), 1, 2))
    block.gaze_deg[..., 0] += x_deg(block.t)[:, None]
    block.pupil[:] = 3.5
    return block


def window(block):
    return Window(Tracking(block), 10, 20)


def test_lost_and_missing_rows_are_unseen_time_and_a_pause_is_no_slow_tracker():
    block = eyes()
    block.gaze_deg[1100:1130] = block.pupil[1100:1130] = np.nan
    found = window(block[(block.t < 14) | (block.t >= 17)])
    assert found.seen_s("eyes") == pytest.approx(10 - 0.3 - 3, abs=0.1)
    assert (found.running_s, found.rate_hz) == pytest.approx((7, 100), abs=0.02)
    assert found.tracking.coverage("gaze").losses.within(10, 20) == (2, pytest.approx(3.3))


@pytest.mark.parametrize("noise_deg", [0, 0.5, 1])
def test_shifts_are_counted_through_noise_and_the_noise_is_measured(noise_deg):
    found = window(eyes(lambda t: 4.0 * ((t + 0.5) // 1 % 2), noise_deg)).shifts
    assert found.large_shifts == 10
    assert 10 <= found.shifts <= 17  # once it sets the limit, noise adds about three
    assert found.noise_deg == pytest.approx(noise_deg / np.sqrt(10), rel=0.35, abs=1e-9)


@pytest.mark.parametrize(
    "x_deg",
    [
        pytest.param(lambda t: 8 * np.sin(t), id="smooth pursuit"),
        pytest.param(lambda t: 6.0 * (t // 0.22 % 2), id="short fixations"),
    ],
)
def test_real_movement_is_not_noise(x_deg):
    assert window(eyes(x_deg, noise_deg=0.05)).shifts.noise_deg < 0.1


def test_losing_one_eye_is_no_shift():
    block = eyes()
    block.gaze_deg[:, 1, 0] += 5
    block.gaze_deg[block.t % 1 < 0.5, 1] = np.nan
    assert window(block).shifts.shifts == 0


GAPS = st.lists(st.tuples(st.integers(800, 2100), st.integers(1, 60), st.booleans()), max_size=25)


@given(GAPS)
def test_a_window_owes_nothing_to_the_samples_beyond_its_margin(gaps):
    block, kept = eyes(lambda t: 3.0 * (t // 0.4 % 2), noise_deg=0.4), np.ones(3000, bool)
    for first, count, dropped in gaps:
        block.gaze_deg[first : first + count] = block.pupil[first : first + count] = np.nan
        kept[first : first + count] &= not dropped
    block = block[kept]
    whole, cut = window(block), window(block[(block.t >= 10 - MARGIN_S) & (block.t < 20)])
    assert (whole.seen_s("pupil"), whole.valid) == (cut.seen_s("pupil"), cut.valid)
    np.testing.assert_equal(features.compute(whole, "state"), features.compute(cut, "state"))
