import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gazestate_drivers.errors import RecordingError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.readers import find_recordings
from gazestate_drivers.readers.text import lines as text_lines
from tests.drivers.readers import made
from tests.drivers.readers.made import folder, read

NAN = np.nan


def test_neon_joins_its_files_by_time(tmp_path, monkeypatch):
    monkeypatch.setattr(text_lines, "PIECE_BYTES", 1800)
    got = read(folder(tmp_path, made.neon(2000)))
    assert_allclose(got.pupil[:, 0], [3, NAN, NAN, NAN, *(3 + np.arange(4, 2000) / 1e5)])
    assert_array_equal(got.gaze[:5, 0], [[4, -6], [4, -6], [NAN] * 2, [NAN] * 2, [4, -6]])
    assert got.markers == [(round(got.t[4], 6), "task.begin")]


def test_a_neon_file_is_read_on_its_own(tmp_path):
    folder(tmp_path, made.neon())
    assert np.isnan(read(tmp_path / "gaze.csv").pupil).all()
    assert read(tmp_path / "3d_eye_states.csv").pupil[:, 1].tolist() == [4] * 9


STAMPS = [1_700_000_000_000_000_000 + n * 5_000_000 for n in range(200)]
PUPILS = {"pupil diameter left [mm]": 3, "pupil diameter right [mm]": 4}
PIXELS = {"gaze x [px]": 800 + 1600 * 10 / 103, "gaze y [px]": 600}


def csv(columns):
    cells = [np.broadcast_to(values, len(STAMPS)).tolist() for values in columns.values()]
    return made.lines([["timestamp [ns]", *columns], *zip(STAMPS, *cells, strict=True)])


@pytest.mark.parametrize("name", ["gaze.csv", "gaze_positions.csv"])
def test_neon_players_pixels_with_its_list_of_blinks(tmp_path, name):
    blinks = [["start timestamp [ns]", "end timestamp [ns]"], [STAMPS[5], STAMPS[7]]]
    files = {name: csv(PIXELS), "3d_eye_states.csv": csv(PUPILS), "blinks.csv": made.lines(blinks)}
    got = read(folder(tmp_path, files))
    assert_allclose([*got.gaze[0, 0], *got.pupil[0]], [10, 0, 3, 4])
    for signal in (got.gaze[:, 0, 0], got.pupil[:, 1]):
        assert np.flatnonzero(np.isnan(signal)).tolist() == [5, 6, 7]


def test_without_a_list_the_eyelids_show_the_blinks(tmp_path):
    aperture_mm = np.where(np.arange(200) // 20 == 4, 1, 10)
    lids = {f"eyelid aperture {eye} [mm]": aperture_mm for eye in ("left", "right")}
    got = read(folder(tmp_path, {"gaze.csv": csv(PIXELS), "3d_eye_states.csv": csv(PUPILS | lids)}))
    assert_array_equal(np.isnan(got.gaze[:, 0, 0]), aperture_mm == 1)


def test_invisible_has_its_own_camera_and_needs_no_other_file(tmp_path):
    folder(tmp_path, {"gaze.csv": csv({"gaze x [px]": 1088, "gaze y [px]": 540})})
    assert find_recordings(tmp_path) == [tmp_path]
    got = read(folder(tmp_path, {"info.json": '{"glasses_serial_number": "abcde"}'}))
    assert_allclose(got.gaze[0, 0], [41, 0])
    assert any("blinks" in note for note in got.recording.notes)


def test_one_pupil_column_for_both_eyes(tmp_path):
    files = {"gaze.csv": csv(PIXELS), "3d_eye_states.csv": csv({"pupil diameter [mm]": 3.5})}
    assert (read(folder(tmp_path, files)).pupil == 3.5).all()


def test_gaze_on_a_surface_is_in_screen_degrees(tmp_path):
    name = "gaze position on surface {} [normalized]"
    folder(tmp_path, {"gaze.csv": csv({name.format("x"): 1, name.format("y"): 0})})
    got = read(tmp_path, screen=ScreenHints((900, 900), (400, 400), 200))
    assert_allclose(got.gaze[0, 0], [45, -45])


@pytest.mark.parametrize("content", [b"", b"\x89PNG\0\0", b"timestamp [ns],other\n1,2\n"])
@pytest.mark.parametrize("name", ["gaze.csv", "3d_eye_states.csv", "blinks.csv"])
def test_an_unreadable_file_costs_only_its_own_signal(tmp_path, name, content):
    got = read(folder(tmp_path, made.neon() | {name: content}))
    assert np.isfinite(got.gaze).any() == (name != "gaze.csv")
    assert np.isfinite(got.pupil).any() == (name != "3d_eye_states.csv")
    assert got.markers and name in got.recording.notes[-1]


@pytest.mark.parametrize("name", ["gaze.csv", "3d_eye_states.csv"])
def test_damage_further_on_ends_only_that_file(tmp_path, monkeypatch, name):
    monkeypatch.setattr(text_lines, "PIECE_BYTES", 1800)
    files = made.neon(2000)
    files[name] = files[name].replace("1700000005000000000", "torn")
    got = read(folder(tmp_path, files))
    assert len(got.t) == 2000
    assert np.isnan([got.gaze[-1, 0, 0], got.pupil[-1, 0]]).sum() == 1
    assert "damage" in next(iter(got.recording.dropped))


def test_two_recordings_in_both_files_are_refused_and_not_cut_short(tmp_path, monkeypatch):
    monkeypatch.setattr(text_lines, "PIECE_BYTES", 1000)
    ids = {"recording id": np.repeat(["a", "b"], 100)}
    folder(tmp_path, {"gaze.csv": csv(PIXELS | ids), "3d_eye_states.csv": csv(PUPILS | ids)})
    with pytest.raises(RecordingError, match="'a' and 'b'"):
        read(tmp_path)


def test_eyelids_outlast_a_blink_but_not_glasses_that_are_off(tmp_path):
    files = made.neon()
    header, *rows = files["3d_eye_states.csv"].splitlines()
    header += ",eyelid aperture left [mm],eyelid aperture right [mm]"
    files["3d_eye_states.csv"] = "\n".join([header, *(f"{row},9,-0.1" for row in rows)])
    lids = read(made.folder(tmp_path, files)).lids
    np.testing.assert_array_equal(lids[:4], [[9, 0], [np.nan] * 2, [9, 0], [np.nan] * 2])
