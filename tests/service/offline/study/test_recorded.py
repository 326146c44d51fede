"""What the daemon knew while recording, and the regions that a study is given."""

import numpy as np
import pytest

from gazestate.live.recorder import Recorder
from gazestate_drivers import inputs
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.inputs import NOTE_PREFIX, Marker
from gazestate_drivers.readers.contents import Rows
from gazestate_drivers.readers.timeline import as_items
from gazestate_drivers.source import SourceStatus
from gazestate_models.check import result as check
from gazestate_models.engine import Engine
from gazestate_models.model_file import default_models
from tests.constructed import as_table, during, still_eyes, viewing
from tests.service.offline.study.made import column, study

SCREEN = Screen.resolve(ScreenHints())
HALVES = {"text": (0, 0, 0.5, 1), "hint": (0.5, 0, 0.5, 0.5), "menu": (0.5, 0.5, 0.5, 0.5)}
TRIALS = [Marker(40, "load=easy"), Marker(60, "load=hard"), Marker(80, "load=")]


def record(folder, block, timed, opening=(), name="p1"):
    """As the daemon would, with these inputs among the samples."""
    recorder = Recorder(folder, name, {}, SourceStatus("test", screen=SCREEN))
    for item in (*opening, *as_items([Rows(block, markers=timed)])):
        recorder.write(item)
    recorder.close()
    return recorder.path


def loaded_for_long():
    """Calm for 30 s, and 10% wider from then on, which is the sitting's median."""
    block = viewing(duration_s=82, rate_hz=30)
    block.pupil[:] = np.where(block.t < 30, 3.0, 3.3)[:, None] + (block.pupil - 3.5) / 20
    return block


@pytest.mark.parametrize(
    ("changes", "options", "relative"),
    [
        ([], {}, 0),
        ([inputs.FixReference(29, 28)], {}, 0.1),
        ([inputs.FixReference(29, 28), inputs.FixReference(50, 2)], {}, 0.1),  # which failed
        ([inputs.FixReference(29, 28), inputs.ResetReference(35)], {}, 0),
        ([inputs.FixReference(29, 28)], {"reference": "sitting"}, 0),
    ],
)
def test_a_reference_that_was_fixed_live_is_the_studys(tmp_path, changes, options, relative):
    found = study(record(tmp_path, loaded_for_long(), [*TRIALS, *changes]), **options)
    assert column(found, "pupil_relative") == pytest.approx([relative] * 2, abs=0.003)
    assert (found.trials["workload.score"] > 0.65).to_list() == [bool(relative)] * 2
    assert ("fixed while recording" in found.methods) == bool(relative)


def test_so_is_one_that_was_fixed_before_the_recording_began(tmp_path):
    block, engine = loaded_for_long(), Engine(default_models())
    engine.push(block[: 29 * 30])
    engine.push(engine.fix_reference_input(28))
    found = study(record(tmp_path, block[29 * 30 :], TRIALS, engine.opening_inputs()))
    assert column(found, "pupil_relative") == pytest.approx([0.1, 0.1], abs=0.003)
    assert min(column(found, "workload.score")) > 0.65


def test_a_screen_that_the_daemon_measured_and_used_is_checked(tmp_path):
    shares, block, timed = [1, 0.05] * 4, viewing(duration_s=121, rate_hz=30), []
    is_dark = (block.t > 25) & ((block.t - 25.3) % 24 > 12)
    following = np.convolve(is_dark, np.ones(30) / 30)[: len(block), None]
    block.pupil[:] = 3 + (block.pupil - 3.5) / 20 + 1.2 * following
    for trial, share in enumerate([1, *shares]):
        t = float(block.t[0]) + (trial and 13 + 12 * trial)
        timed += [inputs.ScreenReading(t, ScreenHints().cd_m2(share), 1, named=False)]
        timed += [inputs.ScreenReading(t, 80, 2, named=False)]
        timed += [Marker(t, f"load={'easy' if share == 1 else 'hard'}")] * bool(trial)
    found = study(record(tmp_path, block, [*timed, Marker(float(block.t[-1]), "load=")]))
    assert column(found, "luminance_cd_m2") == pytest.approx([200, 14.75] * 4)
    assert "Luminance differs" in str(found) and "no luminance" not in found.report


def test_forced_labels_and_the_applications_markers_are_in_the_tables(tmp_path):
    timed = [
        Marker(35, "show hint=on level=2"),
        Marker(50, NOTE_PREFIX + "forced workload to high"),
        Marker(55, "adapt level=1 trial=x"),
        Marker(65, NOTE_PREFIX + "released workload"),
        Marker(70, "adapt level=3"),
    ]
    found = study(
        record(tmp_path, viewing(duration_s=82, rate_hz=30), [*TRIALS, *timed]), export="markers"
    )
    assert found.trials["workload.forced", "workload.forced_label"].rows() == [
        (0.5, "high"),
        (0.25, "high"),
    ]
    assert any("forced labels for workload" in note for note in found.notes)
    acts = found.markers.drop_nulls("level")
    names = (
        "t",
        "time_s",
        "condition",
        "level",
        "workload.label",
        "workload.forced",
        "workload.own_label",
    )
    assert acts.select(names).rows() == [
        (35, None, None, "2", "medium", False, "medium"),
        (55, 15, "easy", "1", "high", True, "medium"),
        (70, 10, "hard", "3", "medium", False, "medium"),
    ]
    assert acts["hint", "own_trial"].rows() == [("on", None), (None, "x"), (None, None)]


def test_each_persons_check_is_listed_also_from_a_file_of_its_own(tmp_path):
    skipped = {"verdict": "skipped", "text": "", "remedy": ""}
    parts = dict.fromkeys(check.CheckResult.model_fields, skipped)
    parts |= {"version": 1, "effort": skipped | {"verdict": "weak", "auc": 0.6}}
    result = check.CheckResult(**parts)
    record(tmp_path, viewing(1, 5, 30), [Marker(4, NOTE_PREFIX + result.note())])
    for seed, name in enumerate(("p1", "p2")):
        record(tmp_path, viewing(seed + 2, 82, 30), TRIALS, name=name)
    found = study(tmp_path)
    assert found.people["check_effort", "check_effort_auc", "kept"].rows() == [
        ("weak", 0.6, 2),
        (None, None, 2),
    ]


def reading():
    """In each trial: the text for 4 s, the hint for 6 s, and the text again. The hint is harder."""
    block = still_eyes(82, 60, pupil=3)
    block.gaze_deg[:] = (-10, 0)
    for start_s in (44, 64):
        block.gaze_deg[during(block, start_s, start_s + 6)] = (10, -5)
        block.pupil[during(block, start_s + 1, start_s + 7)] = 3.09
    return block


def test_a_recordings_own_regions_give_a_row_for_each_trial_and_region(tmp_path):
    changes = [inputs.Regions(1, HALVES), inputs.Regions(67, {"text": HALVES["text"]})]
    found = study(record(tmp_path, reading(), [*TRIALS, *changes]), measure="hint.dwell_s")
    assert found.regions["region"].to_list() == ["hint", "menu", "text"] * 2
    expected = {
        "dwell_s": [6, 0, 14, 3, 0, 14],
        "visits": [1, 0, 2] * 2,
        "fixations": [1, 0, 2] * 2,
        "first_look_s": [4, None, 0] * 2,
    }
    for name, values in expected.items():
        assert found.regions[name].to_list() == pytest.approx(values, abs=0.1), name
    assert found.regions["pupil"].to_list() == pytest.approx([3.09, None, 3] * 2, abs=0.003)
    assert found.comparisons["difference"].item() == pytest.approx(-3, abs=0.05)
    assert 'aria-label="Regions"' in found.report


@pytest.fixture
def pixels(tmp_path):
    """The same reading as a tracker exports it, with a stimulus for each trial."""
    block = reading()
    table = as_table(block).select("t", "left_pupil_mm")
    x_px, y_px = SCREEN.to_px(block.gaze_deg[:, 0]).T
    load = np.select([block.t >= 80, block.t >= 60, block.t >= 40], ["", "hard", "easy"], "")
    table = table.with_columns(
        left_x_px=x_px, left_y_px=y_px, load=load, stimulus=np.where(block.t < 60, 1, 2)
    )
    table.write_csv(tmp_path / "p1.csv")
    return tmp_path


@pytest.mark.parametrize(("ending", "width", "height"), [("", 0.5, 1), ("_px", 960, 1080)])
def test_a_table_gives_each_stimulus_its_rectangles(pixels, ending, width, height):
    header = f"stimulus,region,left{ending},top{ending},width{ending},height{ending}"
    rows = (f"1,target,{width},0,{width},{height}", f"2.0,target,0,0,{width},{height}")
    (table := pixels / "regions.csv").write_text("\n".join((header, *rows)))
    found = study(pixels, regions=table)
    assert found.regions["dwell_s"].to_list() == pytest.approx([6, 14], abs=0.1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,x,y\na,1,2", "needs the columns region"),
        ("region,left,top,width,height\na,100,0,300,200", "left_px"),
        ("region,left,top,width,height\na,0,0,0,1", "size above 0"),
        ("region,left,top,width,height\na,0,0,1,1\na,0,0,0.5,1", "two regions 'a'"),
    ],
)
def test_a_bad_table_of_regions_is_refused(pixels, text, cause):
    (table := pixels / "regions.csv").write_text(text)
    with pytest.raises(GazestateError, match=cause):
        study(pixels, regions=table)
