import numpy as np
import pytest
from pytest import approx

from gazestate_drivers.geometry import DEFAULT_SCREEN, Screen, ScreenHints


@pytest.mark.parametrize(
    "known",
    [
        *(ScreenHints(px) for px in [(1024, 768), (1280, 1024), (3440, 1440), (1080, 1920), None]),
        ScreenHints(size_mm=(400, 300)),
    ],
    ids=lambda known: str(known.size_px or known.size_mm),
)
def test_assumed_pixels_are_square(known):
    screen = Screen.resolve(ScreenHints(), known)
    x_deg, y_deg = screen.to_deg(np.array(screen.size_px) / 2 + 100)
    assert x_deg == approx(y_deg, rel=0.003)


def test_what_is_stated_stands_even_if_it_is_stretched():
    screen = Screen.resolve(ScreenHints(size_mm=(531, 299)), ScreenHints((1280, 1024), None, 600))
    assert (screen.size_px, screen.size_mm, screen.notes) == ((1280, 1024), (531, 299), ())


def test_the_note_names_what_was_assumed_and_no_more():
    assert Screen.resolve(ScreenHints()).size_mm == DEFAULT_SCREEN.size_mm
    (note,) = Screen.resolve(ScreenHints(distance_mm=500), ScreenHints((1280, 1024))).notes
    assert "(373 x 299 mm)" in note
    assert note.endswith("Give --screen-mm.")


def test_angles_lie_on_a_screen_only_if_the_user_has_described_one():
    assumed = Screen.resolve(ScreenHints())
    described = Screen.resolve(ScreenHints(size_mm=(480, 270)))
    assert assumed.under({"px"}) is assumed.under({"norm"}) is assumed
    assert assumed.under({"deg"}) is None
    assert described.under({"deg"}) is described
    assert described.under({"dir"}) is described.under(()) is None


def test_shares_undo_degrees_and_gaze_behind_the_eye_is_not_on_the_screen():
    screen = Screen.resolve(ScreenHints())
    x_deg, y_deg = screen.to_deg(np.array([0.2, 0.9]) * screen.size_px)
    assert screen.to_shares(x_deg, y_deg) == pytest.approx((0.2, 0.9))
    assert screen.to_shares(175, 0)[0] > 1
