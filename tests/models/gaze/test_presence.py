import numpy as np
import pytest

from tests.models.gaze.looking import BELOW, LEFT, LOST, SCREEN, looks, served, told, watching


def labels(block, screen=SCREEN):
    return [said for said, _ in served(told(block, screen=screen), "presence")]


def test_looking_away_leaving_and_coming_back():
    messages = told(looks((5, LEFT), (5, BELOW), (10, LOST), (5, LEFT)))
    said, times = zip(*served(messages, "presence"), strict=True)
    assert said == ("on_screen", "off_screen", "away", "on_screen")
    assert times == pytest.approx((0, 6, 15, 20), abs=0.5)


@pytest.mark.parametrize("interruption", [(0.3, LOST), (4, LOST), (0.5, BELOW)])
def test_a_blink_or_a_glance_changes_nothing(interruption):
    assert labels(looks(*[(2, LEFT), interruption] * 5)) == ["on_screen"]


def test_noisy_gaze_at_the_edge_of_the_screen_is_on_it():
    assert labels(looks((60, (1.0, 0.5)), noise_deg=2)) == ["on_screen"]


def test_a_stray_sample_from_an_empty_chair_is_nobody():
    block = looks((2, LEFT), *[(2, LOST), (0.02, LEFT)] * 10)
    assert labels(block) == ["on_screen", "away"]


def test_without_a_screen_or_a_gaze_it_still_tells_away():
    block = looks((3, LEFT), (7, LOST), (3, LEFT))
    assert labels(block, screen=None) == ["no_screen", "away", "no_screen"]
    block.gaze_deg[:] = np.nan
    assert labels(block) == ["no_gaze", "away", "no_gaze"]


def test_a_tracker_that_has_stopped_says_nothing_of_the_person():
    engine = watching()
    messages = engine.push(looks((3, LEFT))) + engine.advance(20)
    assert [said for said, _ in served(messages, "presence")] == ["on_screen", "disconnected"]
