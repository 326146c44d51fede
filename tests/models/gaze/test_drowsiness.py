from dataclasses import replace

import numpy as np
import pytest

from gazestate_drivers.samples import EYELID, Block
from tests.models.gaze.looking import LEFT, LOST, looks, served, state_at, told


def lids(duration_s, shut, rate_hz=30, open_eye=10.0):
    """Eyelids alone. `shut` says for which times they are a fifth open."""
    t = np.arange(duration_s * rate_hz) / rate_hz
    opening = np.where(shut(t), 0.2, 1.0)[:, None].repeat(2, axis=1) * open_eye
    return replace(Block.missing(t), channels={EYELID: opening})


def labels(block):
    return [said for said, _ in served(told(block), "drowsiness")]


@pytest.mark.parametrize(("rate_hz", "open_eye"), [(30, 4.0), (200, 11.0), (90, 1.0)])
def test_slow_closures_are_drowsy_in_any_unit_until_they_stop(rate_hz, open_eye):
    messages = told(lids(190, lambda t: (t > 60) & (t < 130) & (t % 5 < 0.95), rate_hz, open_eye))
    said, times = zip(*served(messages, "drowsiness"), strict=True)
    assert said == ("warming_up", "alert", "drowsy", "alert")
    assert times[1:] == pytest.approx((20, 81, 171), abs=1.5)
    score = state_at(messages, 125)["states"]["drowsiness"]["score"]
    assert score == pytest.approx(0.2 / (0.2 + 0.075), abs=0.02)
    assert "away" not in dict(served(messages, "presence"))


def test_many_quick_blinks_or_one_shut_eye_are_not():
    assert labels(lids(70, lambda t: t % 1 > 0.8)) == ["warming_up", "alert"]
    winking = lids(70, lambda t: t % 4 > 2)
    winking.channels[EYELID][:, 1] = 10
    assert labels(winking) == ["warming_up", "alert"]


def test_a_sleepers_shut_eye_does_not_become_the_open_one():
    assert labels(lids(900, lambda t: t > 70, rate_hz=15))[-1] == "drowsy"


def test_a_wild_first_reading_does_not_make_the_open_eye_look_shut():
    block = lids(70, lambda t: t < 0)
    block.channels[EYELID][0] = 100
    assert labels(block) == ["warming_up", "alert"]


def test_lost_lids_are_not_closed_and_a_lost_pupil_is_no_lid():
    block = lids(90, lambda t: t < 0)
    block.channels[EYELID][(block.t % 5 > 3) | (block.t > 70)] = np.nan
    assert labels(block) == ["warming_up", "alert", "eyes_lost"]
    assert labels(looks(*[(3, LEFT), (1, LOST)] * 10)) == ["no_eyelids"]
