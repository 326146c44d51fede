import gzip

import numpy as np
import pytest

from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.readers import find_recordings
from tests.drivers.readers.made import lines, read, write

POINT, ORIGIN = (630, 10, 0), (30, 10, 600)  # 45 degrees to the right


def by_axis(name, values):
    return {f"left_{name}_{axis}": value for axis, value in zip("xyz", values, strict=False)}


LAYOUTS = {
    "older Titta": by_axis("gaze_point_in_user_coordinate_system", POINT)
    | by_axis("gaze_origin_in_user_coordinate_system", ORIGIN),
    "current Titta": by_axis("gaze_point_in_user_coordinates", POINT)
    | by_axis("gaze_origin_in_user_coordinates", ORIGIN),
    "the SDK's dictionaries": {
        "left_gaze_point_in_user_coordinate_system": POINT,
        "left_gaze_origin_in_user_coordinate_system": ORIGIN,
    },
    "the display area alone": by_axis("gaze_point_on_display_area", (1, 0.5)),
}


def table(gaze, valid="validity"):
    names = ["system_time_stamp", *gaze, f"left_gaze_point_{valid}", "left_pupil_diameter"]
    rows = [[5_000_000 + 8000 * n, *gaze.values(), n != 1, 3.5, int(n != 2)] for n in range(3)]
    return lines([[*names, f"left_pupil_{valid}"], *rows], "\t")


@pytest.mark.parametrize("valid", ["validity", "valid"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_gaze_and_pupil_are_valid_separately(tmp_path, layout, valid):
    path = write(tmp_path / "a.tsv", table(LAYOUTS[layout], valid))
    got = read(path, screen=ScreenHints((200, 100), (400, 400), 200))
    np.testing.assert_allclose(got.t, [5, 5.008, 5.016])
    np.testing.assert_allclose(got.gaze[:, 0], [[45, 0], [np.nan, np.nan], [45, 0]])
    np.testing.assert_array_equal(got.pupil[:, 0], [3.5, 3.5, np.nan])
    assert (got.recording.screen is None) == ("display" not in layout)


@pytest.mark.parametrize("name", ["p1.tsv", "p1_gaze.tsv"])
def test_tittas_messages_are_markers_and_no_recording(tmp_path, name):
    path = write(tmp_path / name, table(LAYOUTS["older Titta"]))
    write(tmp_path / "p1_msg.tsv", "\tsystem_time_stamp\tmsg\n0\t5004000\tonset\n")
    assert (read(path).markers, find_recordings(tmp_path)) == ([(5.004, "onset")], [path])


def test_gzipped_messages_go_with_their_gzipped_samples(tmp_path):
    path = tmp_path / "p1.tsv.gz"
    path.write_bytes(gzip.compress(table(LAYOUTS["older Titta"]).encode()))
    messages = b"\tsystem_time_stamp\tmsg\n0\t5004000\tonset\n"
    (tmp_path / "p1_msg.tsv.gz").write_bytes(gzip.compress(messages))
    assert (read(path).markers, find_recordings(tmp_path)) == ([(5.004, "onset")], [path])


def test_a_screen_that_the_user_describes_takes_the_display_area(tmp_path):
    both = LAYOUTS["older Titta"] | by_axis("gaze_point_on_display_area", (0.5, 0.5))
    path = write(tmp_path / "a.tsv", table(both))
    assert read(path).gaze[0, 0, 0] == pytest.approx(45)
    assert read(path, screen=ScreenHints(distance_mm=600)).gaze[0, 0, 0] == 0


@pytest.mark.parametrize(("valid", "lid_mm"), [(1, 9.5), (0, np.nan)])
def test_eye_openness(tmp_path, valid, lid_mm):
    lids = {"left_eye_openness_diameter": 9.5, "left_eye_openness_valid": valid}
    got = read(write(tmp_path / "a.tsv", table(LAYOUTS["current Titta"] | lids)))
    np.testing.assert_array_equal(got.lids[:, 0], [lid_mm] * 3)
