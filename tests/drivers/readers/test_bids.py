import gzip
import json

import numpy as np
import pytest

from gazestate_drivers.errors import RecordingError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.readers import find_recordings, read_recording
from gazestate_drivers.readers.text import lines as text_lines
from tests.daemon import run_command
from tests.drivers.readers.made import lines, read, write

ABOUT = {
    "PhysioType": "eyetrack",
    "Columns": ["timestamp", "x_coordinate", "y_coordinate", "pupil_size"],
    "SamplingFrequency": 50,
    "StartTime": -2,
    "x_coordinate": {"Units": "pixel"},
    "pupil_size": {"Units": "mm"},
}
SCREEN = {
    "ScreenResolution": [200, 100],
    "ScreenSize": [0.4, 0.4],
    "ScreenDistance": [0, 0, 0.2],
    "ScreenOrigin": ["top", "left"],
}
EVENTS = [[0, 0.2, "easy"], [0.5, "n/a", "n/a"], [1, 0.2, "hard"]]


def table(path, rows):
    return write(path, gzip.compress(lines(rows, "\t").encode()))


def steady(eye, count=200):
    return [
        [7000 + 20 * n, 200 - n % 2, 25 * eye, "n/a" if n == 1 else 2 + eye] for n in range(count)
    ]


def dataset(root, people=("01",), samples=steady, events=EVENTS, about=None, screen=None):
    """Each person has both eyes, in milliseconds from 7 s, with events from 9 s. Gives a stem."""
    write(root / "dataset_description.json", "{}")
    write(root / "participants.tsv", "participant_id\tage\nsub-01\t30\n")
    write(root / "task-a_physio.json", json.dumps(ABOUT | (about or {})))
    write(root / "task-other_physio.json", json.dumps({"StartTime": 99}))
    write(
        root / "task-a_events.json", json.dumps({"StimulusPresentation": SCREEN | (screen or {})})
    )
    for person in people:
        stem = root / f"sub-{person}/ses-1/beh/sub-{person}_ses-1_task-a"
        stem.parent.mkdir(parents=True)
        for eye, side in ((1, "right"), (2, "left")):
            name = f"{stem.name}_recording-eye{eye}_physio"
            table(stem.with_name(f"{name}.tsv.gz"), samples(eye))
            write(stem.with_name(f"{name}.json"), json.dumps({"RecordedEye": side}))
        trials = lines([["onset", "duration", "trial_type"], *events], "\t")
        write(beside(stem, "events.tsv"), trials)
    return stem


def beside(stem, ending):
    return stem.with_name(f"{stem.name}_{ending}")


def test_either_eyes_file_gives_the_run_with_its_person_screen_and_events(tmp_path):
    stem = dataset(tmp_path)
    for eye in (1, 2):
        got = read(beside(stem, f"recording-eye{eye}_physio.tsv.gz"))
        np.testing.assert_allclose(got.t, 7 + np.arange(200) / 50)
        np.testing.assert_allclose(got.gaze[0], [[45, 0], [45, -26.565]], atol=1e-3)
        np.testing.assert_array_equal(got.pupil[:2], [[4, 3], [np.nan, np.nan]])
        assert got.markers == [(9, "easy"), (10, "hard")]
        assert (got.recording.person, got.recording.notes) == ("sub-01", ())
        assert got.recording.events == (beside(stem, "events.tsv"), 9)


def test_a_root_gives_one_recording_a_run_and_nothing_else(tmp_path):
    stem = dataset(tmp_path, ["01", "02"])
    table(beside(stem, "recording-cardiac_physio.tsv.gz"), [[1]])
    write(beside(stem, "recording-cardiac_physio.json"), '{"PhysioType": "generic"}')
    (tmp_path / "derivatives").mkdir()
    write(tmp_path / "derivatives/means.csv", "a,b\n1,2\n")
    found = find_recordings(tmp_path)
    assert [read_recording(path).person for path in found] == ["sub-01", "sub-02"]
    assert find_recordings(tmp_path / "sub-02") == found[1:]


@pytest.mark.parametrize("piece_rows", [7, 8000])
def test_eyes_on_slightly_different_clocks_and_of_different_lengths(
    tmp_path, monkeypatch, piece_rows
):
    monkeypatch.setattr(text_lines, "PIECE_BYTES", 20 * piece_rows)

    def samples(eye):
        rows = steady(eye)[30:150] if eye == 1 else steady(eye)
        return [[t + 3 * eye, *rest] for t, *rest in rows]

    dataset(tmp_path, samples=samples)
    got = read(tmp_path)
    assert (len(got.t), np.isfinite(got.pupil).sum(axis=0).tolist()) == (200, [199, 120])


@pytest.mark.parametrize(
    ("about", "screen", "gaze_deg", "pupil"),
    [
        ({}, {"ScreenOrigin": ["bottom", "left"]}, [45, 26.565], 3),
        ({}, {"ScreenOrigin": ["center", "center"]}, [63.435, -26.565], 3),
        ({"x_coordinate": {"Units": "degrees"}}, {}, [200, 25], 3),
        ({"SampleCoordinateSystem": "eye-in-head"}, {}, [np.nan, np.nan], 3),
        ({"pupil_size": {"Units": "a.u.", "Description": "Pupil area"}}, {}, [45, -26.565], 1.954),
    ],
)
def test_units_and_origins(tmp_path, about, screen, gaze_deg, pupil):
    dataset(tmp_path, about=about, screen=screen)
    got = read(tmp_path)
    np.testing.assert_allclose([*got.gaze[0, 1], got.pupil[0, 1]], [*gaze_deg, pupil], atol=1e-3)
    assert bool(got.recording.notes) == np.isnan(gaze_deg[0])


def test_geometry_that_is_not_given_is_assumed_and_said(tmp_path):
    dataset(tmp_path, screen={"ScreenSize": "n/a", "ScreenDistance": 60})
    (note,) = read_recording(tmp_path).notes
    assert "--screen-mm, --distance-mm" in note


@pytest.mark.parametrize(("source", "onset"), [("timestamp", 7100), ("n/a", 5)])
def test_the_trackers_messages_are_markers(tmp_path, source, onset):
    stem = dataset(tmp_path, events=[])
    about = {"Columns": ["onset", "trial_type", "message"], "OnsetSource": source}
    write(tmp_path / "task-a_physioevents.json", json.dumps(about))
    rows = [[onset, "n/a", "TRIAL 1"], [onset, "blink", "n/a"]]
    table(beside(stem, "recording-eye1_physioevents.tsv.gz"), rows)
    assert read(tmp_path).markers == [(7.1, "TRIAL 1")]


@pytest.mark.parametrize(
    ("sidecar", "cause"),
    [
        ("{", "no JSON object"),
        ("{}", "no valid `RecordedEye`"),
        ('{"RecordedEye": "left"}', "two files of its run"),
        ('{"RecordedEye": "right", "SamplingFrequency": 0}', "no valid `SamplingFrequency`"),
        ('{"RecordedEye": "right", "Columns": ["a", "b", "c", "d"]}', "rising `timestamp`"),
    ],
)
def test_a_wrong_sidecar_is_named_and_its_run_is_still_found(tmp_path, sidecar, cause):
    write(beside(dataset(tmp_path), "recording-eye1_physio.json"), sidecar)
    with pytest.raises(RecordingError, match=cause):
        read_recording(find_recordings(tmp_path)[0])


def test_a_dataset_trains_a_model_from_its_events(tmp_path):
    noise = np.random.default_rng(0).normal

    def samples(_):
        hard = (np.arange(6100) - 100) // 1000 % 2
        return [[20 * n, noise(100), noise(50), noise(3 + h / 2, 0.01)] for n, h in enumerate(hard)]

    events = [[20 * n, 20, ["easy", "hard"][n % 2]] for n in range(6)]
    (root := tmp_path / "dataset").mkdir()
    dataset(root, ["01", "02", "03"], samples, events)
    options = ["--state", "load", "--column", "trial_type", "--out", tmp_path / "load.gsm"]
    done = run_command("train", root, *options)
    assert done.returncode == 0, done.stderr
    assert "18 easy, 18 hard" in done.stdout
    assert "3 people, as the files say" in done.stdout


def test_what_eye2bids_writes(tmp_path):
    about = ABOUT | {"RecordedEye": "Left", "StartTime": [7000], "Manufacturer": "SR-Research"}
    about |= {"x_coordinate": {"Units": "a.u."}, "SampleCoordinateUnits": "pixel"}
    about |= {"pupil_size": {"Description": "Pupil area of the recorded eye", "Units": "a.u."}}
    events = {"Columns": ["onset", "duration", "message"], "ForeignIndexColumn": "timestamp"}
    messages = [[7000, "n/a", "!MODE RECORD CR"], [7100, 80, "nan"], [7500, "n/a", "100 go"]]
    for name, eye in (("a", "Left"), ("b", "Right")):
        stem = tmp_path / f"{name}_recording-eye1"
        table(beside(stem, "physio.tsv.gz"), steady(1))
        table(beside(stem, "physioevents.tsv.gz"), messages)
        write(beside(stem, "physio.json"), json.dumps(about | {"RecordedEye": eye}))
        write(beside(stem, "physioevents.json"), json.dumps(events))
    first, second = map(read, find_recordings(tmp_path))
    assert (first.markers, first.recording.person) == ([(7.4, "go")], None)
    assert first.pupil[0, 0] == second.pupil[0, 1] == pytest.approx(2 * np.sqrt(3 / np.pi))
    assert np.isfinite(first.gaze[:, 0]).all()


def test_a_start_time_on_the_trackers_clock_is_that_of_the_first_sample(tmp_path):
    dataset(tmp_path, about={"StartTime": 7000})
    assert read(tmp_path).markers == [(7, "easy"), (8, "hard")]


@pytest.mark.parametrize("described", ["Pupil size of the recorded eye", "Area or diameter"])
def test_a_size_that_may_be_an_area_is_asked_about(tmp_path, described):
    dataset(tmp_path, about={"pupil_size": {"Description": described, "Units": "arbitrary"}})
    with pytest.raises(RecordingError, match="Add --pupil-size area or"):
        read(tmp_path)
    for answer, diameter in (("diameter", 4), ("area", 4 / np.sqrt(np.pi))):
        assert read(tmp_path, screen=ScreenHints(pupil_size=answer)).pupil[0, 0] == diameter
