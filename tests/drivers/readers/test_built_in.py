"""Each built-in map on a made-up table: gaze at the right edge, and the third sample lost."""

import numpy as np
import pytest
from numpy import nan

from gazestate_drivers.errors import PupilSizeError, RecordingError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.readers import find_recordings, read_rows
from tests.drivers.readers.made import lines, read, write

SCREEN = ScreenHints((200, 100), (400, 400), 200, pupil_size="diameter")


def table(names, cells, lost, ticks=10, separator="\t", between=()):
    rows = [[1000 + ticks * n, *(lost if n == 2 else cells)] for n in range(40)]
    return lines([names.split("|"), *rows[:4], *between, *rows[4:]], separator)


STUDIO = table(
    "RecordingTimestamp|ParticipantName|RecordingResolution|GazePointLeftX (ADCSpx)"
    "|GazePointLeftY (ADCSpx)|GazePointLeftX (ADCSmm)|DistanceLeft|PupilLeft|ValidityLeft"
    "|StudioEvent|StudioEventData",
    ["Ann", "200 x 100", 200, 50, "600,00", "300,00", "3,50", 0],
    ["Ann", "200 x 100", 200, 50, "600,00", "300,00", "3,50", 4],
    between=[[1035, "Ann", *[""] * 7, "ImageStart", "a.png"], [1036, "Ann"]],
)
DATA_VIEWER = table(
    "TIMESTAMP|RECORDING_SESSION_LABEL|LEFT_GAZE_X|LEFT_GAZE_Y|LEFT_PUPIL_SIZE|RIGHT_GAZE_X"
    "|RIGHT_GAZE_Y|LEFT_IN_BLINK|SAMPLE_MESSAGE",
    ["Ann", 200, 50, 3.5, ".", ".", 0, "."],
    ["Ann", 200, 50, 3.5, ".", ".", 1, "go"],
)
E_PRIME = table(
    "RTTime|TETTime|Subject|XGazePosLeftEye|YGazePosLeftEye|DiameterPupilLeftEye|ValidityLeftEye",
    ["1.5E+12", "Ann", 1, 0.5, 3.5, 0],
    ["1.5E+12", "Ann", -1, -1, -1, 4],
)
# The content and its markers
TABLES = {
    "Tobii Studio export": (STUDIO, [(1.035, "ImageStart a.png")]),
    "Tobii Studio 2 or PyGaze log": (
        "Participant:\tAnn\n\n"
        + table(
            "Timestamp|GazePointXLeft|GazePointYLeft|PupilLeft|ValidityLeft|Event",
            [200, 50, 3.5, 1],
            [200, 50, 3.5, 2],
            between=[[1035, "", "", "", "", "go"]],
        ),
        [(1.035, "go")],
    ),
    "E-Prime gaze data": (E_PRIME, []),
    "E-Prime 3 gaze data": (
        table(
            "RTTime|Subject|GazePointPositionDisplayXLeftEye|GazePointPositionDisplayYLeftEye"
            "|PupilDiameterLeftEye",
            ["Ann", 1, 0.5, 3.5],
            ["Ann", *["-1.#IND0"] * 3],
        ),
        [],
    ),
    "iMotions export": (
        "#INFO\n#Respondent Name,Ann,,\n#DATA\n"
        + table(
            "Timestamp|EventSource|ET_GazeLeftx|ET_GazeLefty|ET_PupilLeft|EventSource|MarkerName|GSR",
            [1, 200, 50, 3.5],
            [1, -1, -1, -1],
            separator=",",
            between=[[1030, *[""] * 4, 1, "", 0.3], [1035, *[""] * 5, '"go, now"']],
        ),
        [(1.035, "go, now")],
    ),
    "iMotions export, older layout": (
        table(
            "TimeSignal|Name|GazeLeftx|GazeLefty|PupilLeft|MarkerText",
            ["Ann", 200, 50, 3.5],
            ["Ann", -1, -1, -1, "go"],
        ),
        [(1.02, "go")],
    ),
    "Data Viewer sample report": (DATA_VIEWER, [(1.02, "go")]),
}


def assert_left_eye(got):
    assert len(got.t) == 40
    np.testing.assert_allclose(got.gaze[1:3, 0], [[45, 0], [nan, nan]], atol=1e-9)
    assert (got.recording.states_scale, got.recording.dropped) == (True, {})


@pytest.mark.parametrize("name", TABLES)
def test_samples_markers_and_person(tmp_path, name):
    content, markers = TABLES[name]
    got = read(write(tmp_path / "a.txt", content), screen=SCREEN)
    assert_left_eye(got)
    np.testing.assert_allclose(got.t, 1 + np.arange(40) / 100)
    np.testing.assert_array_equal(got.pupil[1:3], [[3.5, nan], [nan, nan]])
    assert (got.recording.format, got.recording.person, got.markers) == (name, "Ann", markers)


def test_tobii_studio_tells_its_whole_geometry(tmp_path):
    screen = read(write(tmp_path / "a.tsv", STUDIO)).recording.screen
    assert (screen.size_px, screen.size_mm, screen.distance_mm) == ((200, 100), (600, 300), 300)


def test_varjo_gives_directions_and_lids(tmp_path):
    names = "raw_timestamp|status|gaze_forward_x|gaze_forward_y|gaze_forward_z|left_eye_openness"
    content = table(names, [2, 0.7, 0, 0.7, 0.9], [0, *["-nan(ind)"] * 3, 0], 10**7, ",")
    got = read(write(tmp_path / "a.csv", content))
    assert_left_eye(got)
    assert (got.lids[1:3, 0].tolist(), got.recording.screen) == ([0.9, 0], None)


def test_gazepoint_with_only_its_filtered_gaze(tmp_path):
    names = "TIME(2026/03/02 09:15:00)|FPOGX|FPOGY|FPOGV|USER"
    content = table(names, [1, 0.5, 1, 0], [1, 0.5, 0, "go"], 0.01, ",")
    got = read(write(tmp_path / "a.csv", content), screen=SCREEN)
    assert_left_eye(got)
    assert got.markers == [(1000.02, "go")]
    assert "hides saccades" in got.recording.notes[0]


def test_the_user_says_whether_a_size_is_an_area(tmp_path):
    path = write(tmp_path / "a.txt", DATA_VIEWER.encode("utf-16"))
    with pytest.raises(PupilSizeError, match="`LEFT_PUPIL_SIZE` is an area or a diameter"):
        read(path)
    got = read(path, screen=ScreenHints(pupil_size="area"))
    assert got.pupil[0, 0] == pytest.approx(2 * np.sqrt(3.5 / np.pi))


def test_data_viewers_pixels_a_degree_set_the_scale(tmp_path):
    names = "TIMESTAMP|SAMPLE_INDEX|LEFT_GAZE_X|LEFT_GAZE_Y|RESOLUTION_X|RESOLUTION_Y"
    content = table(names, [1, 995, 540, 35, 35], [1, ".", ".", ".", "."])
    assert read(write(tmp_path / "a.txt", content)).gaze[0, 0] == pytest.approx([1, 0], abs=1e-3)


def test_e_primes_own_log_is_no_recording(tmp_path):
    path = write(tmp_path / "a-1-1.gazedata", E_PRIME.replace("Subject", "TrialId"))
    write(tmp_path / "a-1-1.txt", "*** Header Start ***\n")
    assert find_recordings(tmp_path) == [path]
    assert "trial" in next(read_rows(path)).columns


def test_a_table_that_only_looks_alike_is_not_taken(tmp_path):
    content = table("timestamp|trial_index|left_gaze_x|left_gaze_y", [1, 5, 5], [1, 5, 5])
    with pytest.raises(RecordingError, match="no known format"):
        read(write(tmp_path / "a.txt", content))
