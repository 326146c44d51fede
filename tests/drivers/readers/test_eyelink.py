import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from gazestate_drivers.errors import RecordingError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.pupil_labs.scene import HEAD_RELATIVE
from gazestate_drivers.readers import read_rows
from tests.drivers.readers import made
from tests.drivers.readers.made import read, write

NAN = np.nan


def test_eyelink_follows_each_blocks_eye_rate_and_unit(tmp_path):
    got = read(write(tmp_path / "a.asc", made.eyelink()))
    assert_allclose(got.t, [0.1, 0.1005, 0.101, 0.2])
    assert_allclose(got.pupil, [[NAN, 20], [NAN, 20], [NAN, NAN], [50, NAN]], rtol=1e-5)
    edge_deg = np.degrees(np.arctan(398 / 2 / 650))  # as high as the default screen, and 4:3
    assert_allclose(got.gaze[:, 1, 0], [0, edge_deg, NAN, NAN])
    assert (got.unit, got.markers) == ("au", [(0.101, "TRIALID 7")])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("START", "", "START"), ("800.0", "x", "`x`")],
)
def test_eyelink_refusals(tmp_path, old, new, cause):
    with pytest.raises(RecordingError, match=cause):
        read(write(tmp_path / "a.asc", made.eyelink().replace(old, new)))


def asc(tmp_path, position="687 209 1200", kind="GAZE", coords="0 0 1023 767", after="", count=3):
    return write(
        tmp_path / "a.asc",
        f"** TYPE: EDF_FILE\nMSG\t90 GAZE_COORDS {coords}\nSTART\t1000 \tLEFT\tSAMPLES\tEVENTS\n"
        f"SAMPLES\t{kind}\tLEFT\tRATE\t 250.00\n"
        + "".join(f"{1000 + 4 * n}\t{position}\t...\n" for n in range(count))
        + after,
    )


@pytest.mark.parametrize(
    "options", [ScreenHints(), ScreenHints(distance_mm=900), ScreenHints(size_mm=(400, 300))]
)
def test_the_files_pixels_a_degree_set_the_scale(tmp_path, options):
    got = read(asc(tmp_path, after="END\t1012 \tSAMPLES\tRES\t 35.00\t 35.00\n"), screen=options)
    assert_allclose(got.gaze[0, 0], [5, -5], atol=0.02)
    assert not any("assumed" in note for note in got.recording.notes)


def test_a_size_and_a_distance_together_overrule_them(tmp_path):
    path = asc(tmp_path, "1024 384 1200", after="END\t1012 \tSAMPLES\tRES\t 35.00\t 35.00\n")
    got = read(path, screen=ScreenHints(size_mm=(400, 300), distance_mm=200))
    assert_allclose(got.gaze[0, 0], [45, 0])


@pytest.mark.parametrize("resolution", ["0.00 0.00", ". .", "inf inf"])
def test_without_them_pixels_are_square(tmp_path, resolution):
    got = read(asc(tmp_path, after=f"END\t1012 \tSAMPLES\tRES\t{resolution}\n"))
    assert got.gaze[0, 0, 0] == approx(-got.gaze[0, 0, 1], rel=0.003)
    assert got.recording.screen.origins["size_mm"] == "default"


@pytest.mark.parametrize(
    ("coords", "position"), [("-512 -384 511 383", "175 -175"), ("-512 384 512 -384", "175 175")]
)
def test_the_origin_may_be_the_screens_centre(tmp_path, coords, position):
    expected = read(asc(tmp_path)).gaze
    assert_allclose(read(asc(tmp_path, f"{position} 1200", coords=coords)).gaze, expected)


def test_head_referenced_samples_need_no_screen(tmp_path):
    got = read(asc(tmp_path, "15000 0 1200", "HREF"))
    assert_allclose(got.gaze[0, 0], [45, 0])
    assert (got.recording.screen, got.recording.notes) == (None, (HEAD_RELATIVE,))


def test_camera_positions_are_no_gaze_but_the_pupil_is_kept(tmp_path):
    got = read(asc(tmp_path, kind="PUPIL"))
    assert np.isnan(got.gaze).all() and (got.pupil[:, 0] > 0).all()


@pytest.mark.parametrize("lost", ["0", "-1", "-32768", "1e8"])
def test_a_number_in_the_place_of_lost_gaze_hides_no_blink(tmp_path, lost):
    assert np.isnan(read(asc(tmp_path, f"{lost} {lost} 0.0")).gaze).all()


def test_messages(tmp_path):
    messages = ["-12 picture_on", "20", "0 DISPLAY_COORDS 0 0 9 9", "!CMD 0 sample_rate = 250"]
    messages += [">>>>>>> CALIBRATION (HV5)", "PUPIL_DATA_TYPE RAW", "VALIDATE_answer", "1.5 s"]
    got = read(asc(tmp_path, after="".join(f"MSG\t2000 {text}\r\n" for text in messages)))
    assert got.markers == [(2, "20"), (2, "VALIDATE_answer"), (2, "1.5 s"), (2.012, "picture_on")]


def test_a_message_that_is_dated_far_back_comes_in_its_place(tmp_path):
    got = read(asc(tmp_path, after="MSG\t101000 99990 picture_on\n", count=25_000))
    assert (got.items[0].t[-1], got.items[1].t) == (1.008, 1.01)


def trial_columns(path):
    frames = [pl.DataFrame(dict(rows.columns)) for rows in read_rows(path)]
    return pl.concat(frames).to_dict(as_series=False)


def test_trial_variables_are_columns_from_trialid_to_trial_result(tmp_path):
    texts = {999: "TRIALID a", 1005: "-1 !V TRIAL_VAR Load very hard", 1006: "TRIAL_RESULT 0"}
    texts |= {1007: "!V TRIAL_VAR rt 512", 1010: "TRIALID b", 1011: "!V TRIAL_VAR rt ."}
    after = "".join(f"MSG\t{ms} {text}\n" for ms, text in texts.items())
    assert trial_columns(asc(tmp_path, after=after, count=4)) == {
        "trial": ["a", "a", None, "b"],
        "load": ["very hard", "very hard", None, None],
        "rt": ["512", "512", None, None],
    }


def test_without_trialid_a_recording_block_is_a_trial(tmp_path):
    after = "MSG\t1 TRIAL_VAR_LABELS load side\nMSG\t1020 !V TRIAL_VAR_DATA hard left\n"
    found = trial_columns(asc(tmp_path, after=after, count=1))
    assert found == {"trial": ["1"], "load": ["hard"], "side": ["left"]}


def test_samples_without_their_events_are_named(tmp_path):
    with pytest.raises(RecordingError, match="edf2asc again"):
        read(write(tmp_path / "a.asc", "500\t  540.2\t  512.0\t 1000.0\t...\n" * 3))
