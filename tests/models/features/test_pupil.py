import numpy as np
import pytest
import pywt

from gazestate_models.features import pupil
from tests.constructed import blink, still_eyes, window_of


def compute(block):
    return pupil.compute(window_of(block))


def noisy(seed, duration_s, rate_hz):
    block = still_eyes(duration_s, rate_hz)
    block.pupil[:] += np.random.default_rng(seed).normal(0, 0.01, block.pupil.shape)
    return block


def with_events(duration_s, event_s):
    """A pupil at 200 Hz with one large second-level coefficient at each of these times."""
    block = noisy(0, duration_s, 200)
    details = np.zeros(len(block) // 4)
    details[(np.array(event_s) * 50).astype(int)] = 0.3
    events = pywt.waverec([0 * details, details, None], "sym16", "periodization")
    block.pupil[:] += events[:, None]
    return block


def test_ipa_counts_planted_events_per_second():
    assert compute(with_events(10, [1, 2.5, 4, 5.5, 7, 8.5]))["ipa"] == pytest.approx(0.6)


def test_ipa_is_per_second_of_open_eyes():
    block = with_events(10, [1, 2.5, 4, 5.5, 7, 8.5])
    blink(block, 2.05, 2.95)  # hides one event and, with its margins, one second
    assert compute(block)["ipa"] == pytest.approx(5 / 9)


@pytest.mark.parametrize(("duration_s", "rate_hz", "level"), [(5, 250, 2), (10, 250, 3)])
def test_lhipa_of_white_noise_is_a_third_of_the_low_band_rate(duration_s, rate_hz, level):
    values = [compute(noisy(seed, duration_s, rate_hz))["lhipa"] for seed in range(8)]
    assert np.mean(values) == pytest.approx(rate_hz / 3 / 2**level, rel=0.05)


def test_blinks_do_not_move_lhipa():
    # Deleting these blinks would leave under 1984 samples, and double the index.
    plain, blinked = [], []
    for seed in range(8):
        block = noisy(seed, 8, 250)
        plain.append(compute(block)["lhipa"])
        for start_s in (1, 3, 5):
            blink(block, start_s, start_s + 0.4)
        blinked.append(compute(block)["lhipa"])
    assert np.mean(blinked) == pytest.approx(np.mean(plain), rel=0.05)


def test_lhipa_needs_496_samples():
    assert np.isnan(compute(noisy(0, 8, 60))["lhipa"])
    assert compute(noisy(0, 9, 60))["lhipa"] > 0


@pytest.mark.parametrize(
    ("rate_hz", "fast", "slow"), [(60, 13, 98), (250, 50, 406), (500, 99, 810)]
)
def test_ripa2_filters_have_schafers_widths(rate_hz, fast, slow):
    assert len(pupil.slope_filter(4, 4.0, rate_hz)) == 2 * fast + 1
    assert len(pupil.slope_filter(2, 0.29, rate_hz)) == 2 * slow + 1


@pytest.mark.parametrize("rate_hz", [60, 500])
@pytest.mark.parametrize("blinks", [False, True])
def test_ripa2_of_an_oscillation_is_its_mean_squared_speed(rate_hz, blinks):
    block = still_eyes(20, rate_hz)
    block.pupil[:] += 0.05 * np.sin(2 * np.pi * block.t)[:, None]
    if blinks:
        blink(block, 5, 5.4)
        blink(block, 9.2, 9.6)
    found, expected = compute(block), (0.05 * 2 * np.pi) ** 2 / 2
    assert (found["ripa2"], found["ripa2_mean"]) == pytest.approx((expected, expected), rel=0.06)


def test_ripa2_ignores_a_steady_dilation_and_has_a_ceiling():
    block = still_eyes(10, 250)
    block.pupil[:] += 0.3 * block.t[:, None]
    assert compute(block)["ripa2"] == pytest.approx(0, abs=1e-9)
    block.pupil[:] += np.sin(4 * np.pi * block.t)[:, None]
    assert 1.3 < compute(block)["ripa2"] <= 1.5
