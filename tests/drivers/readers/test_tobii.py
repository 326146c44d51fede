import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.pupil_labs.scene import HEAD_RELATIVE
from gazestate_drivers.readers.timeline import typical_step_s
from tests.drivers.readers import made
from tests.drivers.readers.made import read, write

NAN = np.nan


@pytest.mark.parametrize(("with_units", "ticks_per_ms"), [(True, 1), (False, 1), (False, 1000)])
def test_tobii(tmp_path, with_units, ticks_per_ms):
    got = read(write(tmp_path / "a.tsv", made.tobii(with_units, ticks_per_ms)))
    assert_allclose(got.t, np.arange(10) / 300, atol=2e-6)
    assert_allclose(got.gaze[1:4, 0], [[45, 0], [NAN, NAN], [45, 0]])
    assert_array_equal(got.pupil[1:4, 0], [3.125, NAN, 3.125])
    assert (got.markers, got.recording.person) == ([(0.012, "KeyboardEvent space")], "Ann")


def export(tmp_path, columns):
    """Three samples with these values."""
    rows = [[20 * n, "Eye Tracker", *columns.values()] for n in range(3)]
    names = ["Recording timestamp", "Sensor", *columns]
    return write(tmp_path / "a.tsv", made.lines([names, *rows], "\t"))


@pytest.mark.parametrize(
    "name", ["Gaze direction left {} [HUCS norm]", "Gaze point 3D {} [HUCS mm]", "Gaze point 3D {}"]
)
def test_glasses_point_left_and_up(tmp_path, name):
    columns = dict(zip(map(name.format, "XYZ"), [0.5, 0.5**0.5, 0.5], strict=True))
    got = read(export(tmp_path, columns | {"Gaze point X": 10, "Gaze point Y": 10}))
    assert_allclose(got.gaze[0, 0], [-45, -45])
    assert (got.recording.screen, got.recording.notes) == (None, (HEAD_RELATIVE,))


def test_glasses_with_only_the_videos_pixels_say_which_camera_is_assumed(tmp_path):
    video = {"Recording media width": 1920, "Recording media height": 1080}
    got = read(export(tmp_path, video | {"Gaze point X": 1920, "Gaze point Y": 540}))
    assert_allclose(got.gaze[0, 0], [47.5, 0])
    assert "Glasses 3" in got.recording.notes[1]


def test_a_video_of_the_screen_makes_no_glasses(tmp_path):
    sizes = {"Recording media width": 1920, "Recording resolution width": 1920}
    assert read(export(tmp_path, sizes | {"Gaze point X": 9, "Gaze point Y": 9})).recording.screen


@pytest.mark.parametrize("unit", ["(MCSnorm)", "[MCS norm]"])
@pytest.mark.parametrize(("media", "x_deg"), [((), 45), ((0, 250, 500, 500), 0)])
def test_normalised_gaze_is_of_what_was_shown(tmp_path, unit, media, x_deg):
    parts = ("position X [DACS px]", "position Y [DACS px]", "width [px]", "height [px]")
    columns = {f"Presented Media {part}": px for part, px in zip(parts, media, strict=False)}
    columns |= {f"Gaze point X {unit}": "1,0", f"Gaze point Y {unit}": "0,5"}
    got = read(export(tmp_path, columns), screen=ScreenHints((1000, 1000), (500, 500), 250))
    assert_allclose(got.gaze[0, 0], [x_deg, 0])
    assert bool(got.recording.notes) != bool(media)


def test_whole_milliseconds_give_the_true_rate(tmp_path):
    rows = [[round(n * 10 / 3), 3] for n in range(600)]
    content = made.lines([["Recording timestamp", "Pupil diameter left"], *rows], "\t")
    assert 1 / typical_step_s(read(write(tmp_path / "a.tsv", content)).t) == approx(300, abs=0.1)


def test_eye_openness_outlasts_an_invalid_eye(tmp_path):
    content = made.tobii().replace("Pupil diameter left", "Eye openness left")
    assert read(write(tmp_path / "a.tsv", content)).lids[:, 0].tolist() == [3.125] * 10


def test_real_eye_openness(shared):
    lids = read(shared / "recordings/other/tobii_pro_lab.tsv").lids
    assert np.isfinite(lids).sum(axis=0).tolist() == [1751, 1751]  # the filled cells of its samples


def test_a_trackers_clock_that_a_spreadsheet_has_rounded_is_passed_over(tmp_path):
    names = ["Recording timestamp", "Eyetracker timestamp", "Pupil diameter left"]
    rows = [[10 * n, "9.12E+11", 3] for n in range(50)]
    assert read(write(tmp_path / "a.tsv", made.lines([names, *rows], "\t"))).t[-1] == 0.49
