import time

import numpy as np
import polars as pl
import pytest

import gazestate
from gazestate_drivers.samples import Block
from gazestate_drivers.simulator import Simulation
from tests.clients.guide import blocks
from tests.service.helpers import write_model
from tests.tracker import simulated_block, table_columns


@pytest.fixture(scope="module")
def block():
    return simulated_block(60, 60)


def test_numbers_lists_and_arrays_give_the_same_states(block):
    columns = table_columns(block)
    at_once = gazestate.InProcess().push(**columns)
    gaze, one_by_one = gazestate.InProcess(), []
    for row in zip(*(values.tolist() for values in columns.values()), strict=True):
        sample = (None if np.isnan(value) else value for value in row)
        one_by_one += gaze.push(**dict(zip(columns, sample, strict=True)))
    assert at_once == one_by_one
    assert at_once == gazestate.InProcess().push(**{k: list(v) for k, v in columns.items()})
    assert at_once[0].workload.reason == "warming_up"
    assert gaze.latest() == at_once[-1]
    assert isinstance(gaze.latest(), gazestate.State)
    reasons = {name: each.reason for name, each in gaze.latest().states.items() if not each.label}
    assert (reasons, gaze.latest().gaze_reason) == ({"presence": "no_screen"}, "no_screen")


def test_the_manuals_example_ends_with_a_label(capsys):
    [example] = [code for code in blocks("clients.md", "python") if "InProcess" in code]
    exec(example, {})
    assert "reason=None" in capsys.readouterr().out


def test_it_takes_the_commands_options(block, tmp_path):
    gaze = gazestate.InProcess(hop=2, model=[str(write_model(tmp_path / "mood.gsm"))])
    states = gaze.push(**table_columns(block))
    assert [state.t for state in states[:2]] == [2, 4]
    assert states[-1]["mood"].label == "tense"
    with pytest.raises(gazestate.GazestateError, match="hopp"):
        gazestate.InProcess(hopp=2)


@pytest.mark.parametrize("clock", ["perf_counter", "time"])
def test_the_label_goes_when_the_samples_stop_or_the_computer_sleeps(block, clock, monkeypatch):
    gaze = gazestate.InProcess()
    gaze.push(**table_columns(block))
    assert gaze.latest().workload.label
    read = getattr(time, clock)
    monkeypatch.setattr(time, clock, lambda: read() + 3)
    assert gaze.latest().workload.reason == "disconnected"


def test_luminance_comes_by_call_or_by_column(block):
    called, tabled = gazestate.InProcess(), gazestate.InProcess()
    assert called.push(**table_columns(block[:60]))[-1].light == "unknown"
    called.report_luminance(0.2)
    called.push(**table_columns(block[60:]))
    tabled.push(**table_columns(block), luminance=np.where(block.t < 1, np.nan, 0.2))
    for gaze in (called, tabled):
        assert gaze.latest().light == "reported"
        assert gaze.reference["luminance_cd_m2"] == pytest.approx(44)


def test_the_reference_can_be_fixed_and_learned_afresh(block):
    gaze = gazestate.InProcess()
    gaze.push(**table_columns(block[: 7 * 60]))
    with pytest.raises(gazestate.GazestateError, match=r"too little valid pupil.*: [67](\.5)? s"):
        gaze.fix_reference()
    gaze.push(**table_columns(block[7 * 60 : -60]))
    assert gaze.fix_reference(30)["valid_s"] == pytest.approx(30, abs=2)
    assert gaze.reference["kind"] == "fixed"
    gaze.reset_reference()
    assert gaze.push(**table_columns(block[-60:]))[-1].workload.reason == "warming_up"


def test_regions_gaze_and_events():
    simulation = Simulation("regions")
    gaze = gazestate.InProcess(topics=["blink"], screen_mm="531x299")
    gaze.set_regions(simulation.scenario.regions)

    def push(duration_s, **condition):
        simulation.control(**condition)
        blocks = [item for item in simulation.step(duration_s) if isinstance(item, Block)]
        return gaze.push(**table_columns(Block.join(blocks)))[-1]

    push(20, region="text")
    state = push(10, region="hint")
    assert (gaze.region, state.gaze.region, state.presence.label) == ("hint", "hint", "on_screen")
    assert (state.gaze.x, state.gaze.y) == pytest.approx((0.75, 0.8), abs=0.15)
    assert (push(5, off_screen=True).presence.label, gaze.region) == ("off_screen", None)

    events = gaze.events()
    entered = [each["region"] for each in events if each.get("event") == "enter"]
    assert (entered[-2:], {each["type"] for each in events}) == (
        ["text", "hint"],
        {"region", "blink"},
    )
    assert gaze.events() == []
    hint = gaze.region_statistics()["hint"]
    assert (hint["visits"], hint["dwell_s"]) == (1, pytest.approx(10, abs=0.5))
    with pytest.raises(gazestate.GazestateError, match=r"'hint'.*shares of the screen"):
        gaze.set_regions({"hint": (100, 100, 640, 480)})


def test_an_eye_that_repeats_its_last_value_hides_no_blink(block):
    clean = table_columns(block)
    repeating = pl.DataFrame(clean).with_columns(pl.col("^right_.*$").fill_nan(None).forward_fill())
    expected, found = (
        [state.attention.score for state in gazestate.InProcess().push(**columns)[60:]]
        for columns in (clean, repeating.to_dict())
    )
    assert np.mean(np.abs(np.subtract(found, expected))) < 0.01


def test_bad_samples_are_refused_with_the_cause_and_repeats_are_counted():
    gaze = gazestate.InProcess()
    gaze.push(t=[100, 100, 100.01], left_pupil_mm=[3.5, 3.5, 3.5])
    for columns, cause in [
        ({"t": 100.02, "pupil_cm": 0.35}, "pupil_cm"),
        ({"t": [100.02, 100.03], "left_pupil_mm": [3.5]}, "same length"),
        ({"t": 0, "left_pupil_mm": 3.5}, "went back"),
    ]:
        with pytest.raises(gazestate.GazestateError, match=cause):
            gaze.push(**columns)
    assert [state.t for state in gaze.push(t=100.3, left_pupil_mm=3.5)] == [0.25]
    assert gaze.dropped_samples == 1


def pushed_in_parts(columns, rows):
    gaze, table = gazestate.InProcess(), pl.DataFrame(columns)
    return gaze, [s for part in table.iter_slices(rows) for s in gaze.push(**part.to_dict())]


@pytest.mark.parametrize("rows", [1, 7, 1000])
@pytest.mark.parametrize(
    ("at", "strays"),
    [(0, [1e6]), (1, [1e6]), (70, [5]), (70, [1.7e9] * 2), (70, [600, 600.01, 600.02])],
)
def test_stray_future_times_cost_only_their_own_samples(block, rows, at, strays):
    clean = table_columns(block[:180]) | {"luminance": np.full(180, 0.5)}
    faulty = {
        name: np.insert(cells, at, [cells[at]] * len(strays)) for name, cells in clean.items()
    }
    faulty["t"][at : at + len(strays)] = strays
    gaze, states = pushed_in_parts(faulty, rows)
    assert [state.t for state in states] == [0.25 * n for n in range(1, 12)]
    assert (gaze.dropped_samples, states[-1].light) == (len(strays), "reported")


def test_a_real_gap_stays_one_and_loses_no_sample(block):
    columns = table_columns(block[(block.t < 1) | ((block.t > 9) & (block.t < 10.1))])
    (gaze, states), (_, at_once) = pushed_in_parts(columns, 1), pushed_in_parts(columns, 1000)
    assert (states, states[-1].t, gaze.dropped_samples) == (at_once, 10, 0)


@pytest.mark.parametrize("rows", [1, 30])
def test_milliseconds_given_as_seconds_are_refused(block, rows):
    with pytest.raises(gazestate.GazestateError, match="t_ms"):
        pushed_in_parts(table_columns(block[:30]) | {"t": block.t[:30] * 1000}, rows)
