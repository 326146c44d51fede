import numpy as np
import pytest

from gazestate_drivers.errors import RecordingError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.readers import find_recordings, read_rows
from tests.drivers.readers.made import lines, read, write


def export():
    """The left eye is lost in the second row, and the second medium starts TIME again."""
    names = "MEDIA_NAME;TIME(2026/03/02 09:15:00.156);TIMETICK(f=1000);BPOGX;BPOGY;BPOGV;USER"
    names += ";LPMM;LPMMV;RPMM;RPMMV;"
    rows = [
        ["a", 0.5, 9000, 1, 0.5, 1, "", 3.5, 1, 4.5, 1, ""],
        ["a", 0.516, 9016, 1, 0.5, 1, "go", 3.5, 0, 4.6, 1, ""],
        ["b", 0.0, 9032, 1, 0.5, 0, "go", 3.5, 0, 4.5, 0, ""],
    ]
    return lines([names.split(";"), *rows])


@pytest.mark.parametrize("content", [export(), export().replace(",", ";").replace(".", ",")])
def test_flags_markers_and_one_clock(tmp_path, content):
    path = write(tmp_path / "a.csv", content)
    got = read(path, screen=ScreenHints(None, (400, 400), 200))
    np.testing.assert_allclose(got.t, [0.5, 0.516, 0.532])
    np.testing.assert_allclose(got.gaze[..., 0], [[45, 45], [np.nan, 45], [np.nan, np.nan]])
    np.testing.assert_array_equal(got.pupil, [[3.5, 4.5], [np.nan, 4.6], [np.nan, np.nan]])
    assert got.markers == [(0.516, "go")]
    assert next(read_rows(path)).columns["stimulus"].to_list() == ["a", "a", "b"]


def test_a_field_without_its_flag_is_refused(tmp_path):
    with pytest.raises(RecordingError, match="without 'RPMMV'"):
        read(write(tmp_path / "a.csv", export().replace("RPMMV", "other")))


def test_the_table_of_fixations_is_no_second_recording(tmp_path):
    paths = [write(tmp_path / f"User 1_{kind}.csv", export()) for kind in ("all_gaze", "fixations")]
    assert find_recordings(tmp_path) == paths[:1]


def test_ticks_that_a_spreadsheet_has_rounded_give_way_to_the_time(tmp_path):
    names = ["MEDIA_NAME", "TIME", "TIMETICK(f=10000000)", "BPOGX", "BPOGY", "BPOGV"]
    rows = [[medium, n / 50, "4.12E+12", 0.5, 0.5, 1] for medium in "ab" for n in range(51)]
    got = read(write(tmp_path / "a.csv", lines([names, *rows])))
    np.testing.assert_allclose(got.t[[0, 50, 51, -1]], [0, 1, 11, 12])
