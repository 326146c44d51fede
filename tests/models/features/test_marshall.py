import numpy as np
import pytest
import pywt

from gazestate_models.features import marshall
from tests.constructed import blink, during, still_eyes, window_of


def compute(block):
    return marshall.compute(window_of(block))


def test_one_second_gives_exactly_the_seven():
    block = still_eyes(1)
    block.gaze_deg[:, 1, 0] = 1
    assert set(compute(block)) == set(marshall.SEVEN)
    assert len(marshall.SEVEN) == 7


def test_blink_share_counts_the_loss_and_both_margins_per_eye():
    block = still_eyes(1)
    blink(block, 0.4, 0.6, eye=0)
    found = compute(block)
    assert (found["blink_left"], found["blink_right"]) == pytest.approx((0.3, 0))


def test_a_lost_sample_gets_no_margin():
    block = still_eyes(1)
    blink(block, 0.4, 0.402)
    assert compute(block)["blink_left"] == pytest.approx(0.002)


def test_the_histogram_threshold_catches_the_closing_lid_and_no_open_pupil():
    rng = np.random.default_rng(0)
    open_px, lid_px = rng.uniform(34, 36, 2000), np.linspace(5, 30, 60)
    threshold = marshall.blink_threshold(np.r_[open_px, lid_px, np.full(100, np.nan)])
    assert lid_px.max() < threshold < open_px.min()
    assert marshall.blink_threshold(np.r_[open_px, lid_px]) <= 0  # nothing lost, so no blink


def test_a_slowly_closing_lid_counts_as_blink():
    block = still_eyes(1)
    block.pupil[during(block, 0.3, 0.4)] = np.linspace(3, 1.6, 50)[:, None]
    blink(block, 0.4, 0.6)
    assert compute(block)["blink_left"] == pytest.approx(0.4)


def test_without_a_pupil_blinks_come_from_the_gaze():
    block = still_eyes(1)
    block.pupil[:] = np.nan
    block.gaze_deg[:, 1] = np.nan
    blink(block, 0.4, 0.6)
    assert compute(block) == pytest.approx({"blink_left": 0.3, "movement_left": 0})


@pytest.mark.parametrize("rate_hz", [60, 250, 500])
def test_movement_share_is_the_time_above_the_threshold(rate_hz):
    block = still_eyes(1, rate_hz)
    block.gaze_deg[:, 0, 0] = 10 * block.t.clip(0.2, 0.6)
    block.gaze_deg[:, 1, 1] = 9 * block.t
    found = compute(block)
    assert (found["movement_left"], found["movement_right"]) == pytest.approx((0.4, 0))


def test_divergence_is_horizontal_and_leaves_blinks_out():
    block = still_eyes(1)
    block.gaze_deg[:, 1] = (-1.5, 4)
    blink(block, 0.4, 0.6, eye=1)
    block.gaze_deg[during(block, 0.38, 0.4), 1] = 20  # dragged by the lid
    assert compute(block)["divergence"] == pytest.approx(1.5)


def test_copied_gaze_has_no_divergence():
    assert "divergence" not in compute(still_eyes(1))


@pytest.mark.parametrize(("rate_hz", "taps"), [(60, 8), (250, 16), (500, 32), (1000, 64)])
@pytest.mark.parametrize("diameter", [3.5, 700])
def test_activity_counts_planted_positive_coefficients_in_any_unit(rate_hz, taps, diameter):
    wavelet = pywt.Wavelet(marshall.wavelet_for(rate_hz))
    assert wavelet.dec_len == taps
    details = np.zeros((rate_hz + taps - 1) // 2)
    details[taps : taps + 10 : 2] = (0.2, 0.5, 0.11, -0.5, 0.09)
    block = still_eyes(1, rate_hz, diameter)
    block.pupil[:, 0] += pywt.idwt(None, details, wavelet)[:rate_hz] * diameter / 35
    found = compute(block)
    assert (found["activity_left"], found["activity_right"]) == (3, 0)


def test_minimax_denoising_keeps_only_the_tail_of_loud_noise():
    seconds_px = 35 + np.random.default_rng(0).normal(0, 2, (200, 500))
    # 265 coefficients, of which 2.0% lie above 2.05 standard deviations; 48% pass 0.1 alone.
    assert marshall.cognitive_activity(seconds_px).mean() == pytest.approx(5.4, abs=0.7)


def test_longer_windows_add_the_mean_and_spread_of_their_seconds():
    block = still_eyes(4)
    block.gaze_deg[:, 1, 0] = np.repeat([1, 3, 1, 3], 500)
    found = compute(block)
    divergence = [found[f"divergence{suffix}"] for suffix in ("", "_mean", "_sd")]
    assert divergence == pytest.approx([3, 2, 1])
    assert set(found) == set(marshall.NAMES)
