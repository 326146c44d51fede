"""Real files against facts that were measured on them without gazestate."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy import nan
from pytest import approx

from gazestate_drivers.errors import RecordingError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.readers import read_recording
from tests.drivers.readers.made import read

MANUAL = Path(__file__).parents[3] / "docs/column-maps.md"
VIVE, PICO = "htc-vive/vive_pro_eye_sranipal.csv", "pico/neo3_pro_eye.csv"
UNITY, EYETRIBE = "unity/vr_pupil_log.csv", "eyetribe/pygaze_eyetribe.tsv"
GAZEPOINT, GLASSES = "gazepoint/user1_all_gaze.csv", "tobii-glasses3/gazedata.gz"
TITTA = "tobii-sdk/titta_x3-120.csv"
HEADINGS = {VIVE: "HTC Vive", PICO: "Pico", UNITY: "Unity", EYETRIBE: "EyeTribe"}

# Samples, seconds, share with gaze, each pupil's share and median, and the pupils' unit.
FACTS = {
    GAZEPOINT: (1165, 19.124, 0.974, [0.975, 0.924], [3.508, 3.792], "mm"),
    "bids": (51, 5.0, 1.0, [1, 0], [3277.466, nan], "au"),
    GLASSES: (6547, 65.579, 0.937, [0.910, 0.843], [3.376, 3.783], "mm"),
    VIVE: (1518, 12.639, 0.860, [0.860, 0.862], [3.421, 3.573], "mm"),
    PICO: (492, 5.456, 0.988, [0, 0], [nan, nan], "mm"),
    UNITY: (5955, 67.403, 0.0, [0.975, 0.979], [3.621, 3.657], "mm"),
    EYETRIBE: (3091, 93.092, 0.895, [0.890, 0.884], [28.13, 25.66], "au"),
    TITTA: (1687, 14.049, 0.693, [0.215, 0.231], [2.788, 2.742], "mm"),
}
# The 1st and 99th percentile in degrees, to the right and up.
RANGES = {
    "bids": (-9.5, 7.7, -6.0, 5.5),
    GLASSES: (-44.5, 50.5, -32.1, 33.6),
    VIVE: (-12.5, 10.7, -12.2, -3.1),
    PICO: (-14.4, 5.3, 6.3, 19.3),
    EYETRIBE: (-5.8, 10.3, -11.1, 5.9),
    TITTA: (-29.2, 23.0, -7.8, 38.1),
}
EYETRIBE_SCREEN = ScreenHints((1440, 900), (338, 271), 570)


def opened(shared, name):
    """With the map that the manual gives under its tracker's heading, if it needs one."""
    path = str(shared / "recordings" / name)
    if name in HEADINGS:
        path += re.search(
            rf'### {HEADINGS[name]}.*?"[\w.]+(\?.*?)"', MANUAL.read_text("utf-8"), re.S
        )[1]
    return read(path, screen=EYETRIBE_SCREEN if name == EYETRIBE else ScreenHints())


def seen_gaze(got, name):
    """The left eye's where the facts are of that eye, and else either's."""
    gaze = got.gaze[:, 0] if name in (VIVE, TITTA) else np.fmax(got.gaze[:, 0], got.gaze[:, 1])
    return gaze[np.isfinite(gaze[:, 0])]


def ends(points):
    lowest, highest = np.sort(points, axis=0)[[int(p * len(points)) for p in (0.01, 0.99)]]
    return lowest[0], highest[0], lowest[1], highest[1]


@pytest.mark.parametrize("name", FACTS)
def test_measured_facts(shared, name):
    samples, duration_s, gaze_share, pupil_shares, medians, unit = FACTS[name]
    got = opened(shared, name)
    assert (len(got.t), got.unit, got.recording.dropped) == (samples, unit, {})
    assert got.t[-1] - got.t[0] == approx(duration_s, abs=1e-3)
    assert len(seen_gaze(got, name)) / samples == approx(gaze_share, abs=0.002)
    assert np.isfinite(got.pupil).mean(axis=0) == approx(pupil_shares, abs=0.002)
    found = [np.median(p[p > 0]) if (p > 0).any() else nan for p in got.pupil.T]
    assert found == approx(medians, rel=5e-4, nan_ok=True)
    if name in RANGES:
        # EyeTribe's facts count six rows at (0, 0) as gaze, because their state is 7.
        tolerance = 0.6 if name == EYETRIBE else 0.06
        assert ends(seen_gaze(got, name) * [1, -1]) == approx(RANGES[name], abs=tolerance)


def test_gazepoints_shares_of_the_screen(shared):
    got = opened(shared, GAZEPOINT)
    screen = got.recording.screen
    shares = screen.to_px(seen_gaze(got, GAZEPOINT)) / screen.size_px
    assert ends(shares) == approx((-0.01, 1.15, 0.02, 1.18), abs=0.01)
    assert "assumed" in got.recording.notes[0]


def test_markers_people_and_geometry(shared):
    assert len(opened(shared, EYETRIBE).markers) == 39
    bids = opened(shared, "bids").recording
    screen = bids.screen
    assert (screen.size_px, screen.size_mm, screen.distance_mm) == ((800, 600), (290, 180), 680)
    assert bids.person == "sub-EP10"


@pytest.mark.parametrize("name", HEADINGS)
def test_a_suggested_map_holds_only_what_is_right(shared, name):
    with pytest.raises(RecordingError, match="no known format") as error:
        read_recording(shared / "recordings" / name)
    path, _, query = str(error.value).split('"')[-2].partition("?")
    certain = [pair for pair in query.split("&") if not pair.endswith("=")]
    assert not [pair for pair in certain if "_dir=" in pair or "_valid=" in pair]
    if any("pupil" in pair for pair in certain):
        got, wanted = read(f"{path}?{'&'.join(certain)}"), opened(shared, name)
        np.testing.assert_array_equal(got.t, wanted.t)
        np.testing.assert_array_equal(got.pupil, wanted.pupil)
    assert any("pupil" in pair for pair in certain) == (name in (VIVE, UNITY))
