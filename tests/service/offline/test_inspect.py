import json
import socket

import numpy as np
import pytest
from pytest import approx

from gazestate.offline.inspection import inspect_source
from gazestate_drivers.geometry import ScreenHints
from tests.daemon import free_port, run_command
from tests.drivers.readers import made
from tests.drivers.readers.test_built_in import DATA_VIEWER


def report(tmp_path, content):
    return inspect_source(str(made.write(tmp_path / "a.csv", content)), ScreenHints(), 1)


def test_json_has_the_facts(tmp_path):
    times = [*(100 + np.arange(2000) / 125), *(400 + np.arange(1001) / 125)]
    rows = [[t, n % 9, 2, 30 + n % 3] for n, t in enumerate(times)]
    names = ["t", "right_x_deg", "right_y_deg", "right_pupil_px"]
    path = made.write(tmp_path / "a.csv", made.lines([names, *rows]))
    facts = json.loads(run_command("inspect", path, "--json").stdout)
    expected = {
        "samples": 3001,
        "duration_s": 308,
        "sampled_s": 23.992,
        "rate_hz": 125,
        "eyes": ["right"],
        "has_gaze": True,
        "pupil_unit": "px",
        "pupil_median": {"left": None, "right": 31},
        "gaps": 1,
        "problems": [],
    }
    assert {key: facts[key] for key in expected} == expected


def test_text_names_the_geometry_averaged_gaze_and_a_remedy(tmp_path):
    path = made.write(tmp_path / "é.txt", made.smi())
    done = run_command("inspect", path, "--distance-mm", 500, env={"PYTHONIOENCODING": "ascii"})
    for part in ("4 at 250 Hz", "600 px (file)", "500 mm away (options)", "averaged", "Remedy"):
        assert part in done.stdout


@pytest.mark.parametrize(
    ("row", "step_s", "problems"),
    [
        (lambda n: [n % 9, 1, ""], 0.05, ["no_pupil"]),
        (lambda n: ["", "", 3], 0.05, ["no_gaze"]),
        (lambda n: ["", "", ""], 0.05, ["no_eyes"]),
        (lambda n: [n % 9, 1, 3] if n % 4 == 0 else ["", "", ""], 0.05, ["poor_tracking"]),
        (lambda n: [n % 9, 1, 31], 0.05, ["pupil_unit"]),
        (lambda n: [960 + n % 9, 540, 3], 0.05, ["gaze_unit"]),
        (lambda n: [n % 9 / 9, 0.5, 3], 0.05, ["gaze_unit"]),
        (lambda n: [np.radians(n % 20 - 10), 0.1, 3], 0.05, ["gaze_unit"]),
        (lambda n: [n % 9, 1, 3], 0.1, ["rate_too_low"]),
        (lambda n: [n % 9, 1, 3], 0.01, ["too_short"]),
    ],
)
def test_each_problem_has_its_remedy(tmp_path, row, step_s, problems):
    rows = [[n * step_s, *row(n)] for n in range(500)]
    facts = report(
        tmp_path, made.lines([["t", "left_x_deg", "left_y_deg", "left_pupil_mm"], *rows])
    )
    assert [each["problem"] for each in facts["problems"] if each["remedy"]] == problems


@pytest.mark.parametrize(("steps_ms", "rate_hz"), [((3, 3, 4), 300), ((4, 4, 4, 8), 200)])
@pytest.mark.parametrize("repeats", [20, 300])
def test_the_rate_of_rounded_and_uneven_steps(tmp_path, steps_ms, rate_hz, repeats):
    facts = report(tmp_path, made.table(np.cumsum(steps_ms * repeats) / 1000))
    assert facts["rate_hz"] == approx(rate_hz, rel=0.005)


def test_the_person_and_repeated_rows_are_named(tmp_path):
    rows = [[n / 240, n // 4, 1, "P07"] for n in range(400)]
    facts = report(tmp_path, made.lines([["t", "left_x_deg", "left_y_deg", "subject"], *rows]))
    assert facts["person"] == "P07"
    assert facts["notes"][0].startswith("75% of the samples repeat")


def test_rows_left_out_are_counted_by_cause(tmp_path):
    facts = report(tmp_path, made.table([0.0, 0.01, 0.01, 500, *np.arange(2, 30) / 100]))
    assert (facts["samples"], facts["dropped"]) == (30, 2)
    assert "1 for a wild time, 1 for a repeated time" in facts["problems"][0]["cause"]


def test_a_live_source_is_listened_to():
    facts = inspect_source("sim:calm", ScreenHints(), 0.5)
    assert (facts["rate_hz"], facts["eyes"], facts["problems"]) == (250, ["left", "right"], [])
    assert facts["pupil_median"]["left"] == approx(3.3, abs=0.6)


def test_a_device_that_cannot_be_reached_fails_with_its_remedy():
    with socket.socket(type=socket.SOCK_DGRAM) as mute:
        mute.bind(("127.0.0.1", 0))
        spec = f"iviewx://127.0.0.1:{mute.getsockname()[1]}?listen={free_port(socket.SOCK_DGRAM)}"
        done = run_command("inspect", spec, "--json", "--seconds", 2)
    (problem,) = json.loads(done.stdout)["problems"]
    assert (done.returncode, problem["problem"]) == (1, "no_answer")
    assert problem["remedy"] in done.stderr


def test_a_wrong_file_is_one_line_without_a_traceback(tmp_path):
    done = run_command("inspect", made.write(tmp_path / "a.idf", b"\0\1\2"))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "IDF Converter" in done.stderr


def problems_of(tmp_path, content):
    return [each["problem"] for each in report(tmp_path, content)["problems"]]


@pytest.mark.parametrize(
    ("times", "is_problem"),
    [
        ([-2, 3], False),
        ([-300, 0.1, 0.2], False),
        ([-300, -200, 0.1], True),
        ([0.1, 0.2, 7e5], True),
    ],
)
def test_markers_outside_the_samples(tmp_path, times, is_problem):
    cell = json.dumps([{"t": t, "text": "go"} for t in times]).replace('"', '""')
    content = made.table().replace("workload", "marker").replace("low", f'"{cell}"')
    assert ("markers_outside" in problems_of(tmp_path, content)) == is_problem


def test_fixating_is_no_fault_where_the_format_states_the_scale(tmp_path):
    rows = [[20 * n, 960 + n % 3, 540] for n in range(600)]
    stated = ["Recording timestamp", "Gaze point X", "Gaze point Y"]
    assert "gaze_unit" not in problems_of(tmp_path, made.lines([stated, *rows]))
    named = ["t_ms", "both_x_px", "both_y_px"]
    assert "gaze_unit" in problems_of(tmp_path, made.lines([named, *rows]))


def test_all_else_is_told_of_a_file_whose_pupil_may_be_an_area(tmp_path):
    facts = report(tmp_path, DATA_VIEWER)
    assert (facts["samples"], facts["problems"][-1]["problem"]) == (40, "pupil_size")


def test_eyelids_alone_are_eyes(tmp_path):
    facts = report(
        tmp_path, made.lines([["t", "left_eyelid"], *([n / 30, n % 5] for n in range(60))])
    )
    assert (facts["eyes"], facts["valid"], facts["has_eyelids"]) == (["left"], 1, True)
