import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from gazestate_drivers.inputs import Luminance, Marker, Regions
from gazestate_drivers.samples import EYELID, Block
from gazestate_drivers.simulator import (
    Phase,
    Scenario,
    ScenarioError,
    Simulation,
    Simulator,
    load_scenario,
    simulate,
)
from gazestate_models.engine import Engine
from gazestate_models.model_file import default_models

QUIET = {"gaze_noise_deg": 0, "pupil_noise_mm": 0, "pupil_unrest": 0, "dropouts_per_min": 0}


def joined(items):
    return Block.join([item for item in items if isinstance(item, Block)])


def run(*phases, **options):
    return joined(simulate(Scenario(phases=[Phase(**phase) for phase in phases], **options)))


def runs(mask):
    edges = np.diff(mask.astype(int), prepend=0, append=0)
    return np.flatnonzero(edges == 1), np.flatnonzero(edges == -1)


def saccades(block):
    """Amplitudes and peak speeds, away from blinks."""
    xy = block.gaze_deg[:, 0]
    speed = np.hypot(*np.diff(xy, axis=0).T) / np.diff(block.t)
    found = [
        (np.hypot(*(xy[end] - xy[start])), speed[start:end].max())
        for start, end in zip(*runs(speed > 20), strict=True)
        if end - start > 8 and np.isfinite(speed[max(start - 40, 0) : end + 40]).all()
    ]
    return np.array(found).T


@given(st.sampled_from([0.013, 0.1, 0.25, 1.7]), st.sampled_from([30, 119.6, 500]))
def test_a_seed_gives_the_same_samples_however_time_is_stepped(step_s, rate_hz):
    phases = [Phase(duration_s=1.5), Phase(duration_s=2, load=1, point=(0, 0), drowsiness=1)]
    scenario = Scenario(phases=phases, rate_hz=rate_hz, dropouts_per_min=60)
    whole, stepped = joined(simulate(scenario)), joined(Simulation(scenario).items(step_s))
    np.testing.assert_array_equal(whole.t, np.arange(np.ceil(3.5 * rate_hz)) / rate_hz)
    np.testing.assert_allclose(stepped.gaze_deg, whole.gaze_deg)
    np.testing.assert_allclose(stepped.pupil, whole.pupil)
    np.testing.assert_allclose(stepped.channel(EYELID), whole.channel(EYELID))


def test_another_seed_is_another_person():
    sizes = {np.nanmean(run({"duration_s": 1}, seed=seed).pupil).round(2) for seed in range(3)}
    assert len(sizes) == 3


def pupil_ratio(before, after, **options):
    """Against the same person left as they were, so that blinks cancel."""
    lead = {"duration_s": 1, **before}
    changed = run(lead, {"duration_s": 15, **after}, **QUIET, **options)
    same = run(lead, {"duration_s": 15, **before}, **QUIET, **options)
    ratio = changed.pupil[:, 0] / same.pupil[:, 0]
    return lambda s: np.interp(1 + s, changed.t[ratio > 0], ratio[ratio > 0])


@pytest.mark.parametrize("load", [0.4, 1])
def test_load_dilates_the_pupil_by_up_to_15_percent(load):
    ratio = pupil_ratio({}, {"load": load})
    assert (ratio(0.3), ratio(10)) == (approx(1), approx(1 + 0.15 * load, abs=1e-3))


def test_light_acts_late_and_constricts_faster_than_it_dilates():
    dark, light = {"luminance_cd_m2": 5}, {"luminance_cd_m2": 200}
    dilation, constriction = pupil_ratio(light, dark), pupil_ratio(dark, light)
    assert dilation(0.2) == constriction(0.2) == 1
    assert dilation(14) == approx(1.74, rel=0.005)
    assert constriction(2) < 0.97 * constriction(14)  # it overshoots
    assert (dilation(1.25) - 1) / (dilation(14) - 1) < 0.5
    assert (constriction(1.25) - 1) / (constriction(14) - 1) > 0.9
    assert pupil_ratio(light, dark, light_gain=0.5)(14) == approx(dilation(14) ** 0.5, rel=0.005)


def test_saccades_follow_the_main_sequence():
    amplitude, peak = saccades(run({"duration_s": 120}, rate_hz=500, **QUIET))
    assert 2.5 < np.median(amplitude) < 4.5
    assert np.corrcoef(np.log(amplitude), np.log(peak))[0, 1] > 0.97
    assert 350 < np.median(peak[abs(amplitude - 10) < 1.5]) < 500


def test_internal_attention_shifts_less_blinks_more_and_longer_and_diverges():
    def habits(attention):
        block = run({"duration_s": 240, "attention": attention}, rate_hz=500, **QUIET)
        starts, ends = runs(np.isnan(block.pupil[:, 0]))
        apart_deg = np.nanmean(block.gaze_deg[:, 1, 0] - block.gaze_deg[:, 0, 0])
        return len(saccades(block)[0]) / 240, len(starts) / 4, np.median(ends - starts), apart_deg

    external, internal = habits("external"), habits("internal")
    assert 2 < external[0] < 3 and 0.5 < internal[0] < 1.4
    assert (external[1], internal[1]) == (approx(14, rel=0.25), approx(28, rel=0.25))
    assert internal[2] > 1.3 * external[2]
    assert internal[3] - external[3] == approx(0.5, abs=0.02)


def test_a_blinks_edges_have_a_small_pupil_and_low_gaze():
    block = run({"duration_s": 60}, rate_hz=500, **QUIET)
    starts, _ = runs(np.isnan(block.pupil[:, 0]))
    assert (block.pupil[starts - 1] < 0.7 * np.nanmedian(block.pupil, axis=0)).all()
    assert np.median(block.gaze_deg[starts - 1, 0, 1] - block.gaze_deg[starts - 20, 0, 1]) > 3


def test_the_trackers_eyes_noise_and_dropouts():
    phase = {"duration_s": 30}
    assert np.isnan(run(phase, eyes="right").pupil).all(axis=0).tolist() == [True, False]
    averaged = run(phase, eyes="averaged", dropouts_per_min=60)
    np.testing.assert_array_equal(averaged.gaze_deg[:, 0], averaged.gaze_deg[:, 1])
    assert (np.isnan(averaged.pupil).sum(axis=1) == 1).any()
    noise = run(phase, **QUIET | {"gaze_noise_deg": 0.5}).gaze_deg - run(phase, **QUIET).gaze_deg
    assert np.nanstd(noise) == approx(0.5, rel=0.02)


@pytest.mark.parametrize("reports", [True, False])
def test_controls_hold_until_they_are_released(reports):
    phases = [Phase(duration_s=2, name="one"), Phase(duration_s=2, load=1, luminance_cd_m2=50)]
    simulation = Simulation(Scenario(phases=phases, report_luminance=reports))
    items = simulation.step(1)
    simulation.control(absent=True, luminance_cd_m2=20)
    items += (away := simulation.step(2))
    assert np.isnan(joined(away).pupil).all()
    assert (simulation.condition.load, simulation.condition.luminance_cd_m2) == (1, 20)
    simulation.control(absent=None, luminance_cd_m2=None)
    items += (back := simulation.step(5))
    assert np.isfinite(joined(back).pupil).any() and simulation.ended
    lights = [Luminance(0, 100), Luminance(1, 20), Luminance(3, 50)] * reports
    assert [item for item in items if not isinstance(item, Block)] == [Marker(0, "one"), *lights]


def shares(simulation, duration_s):
    """Of the screen, at which the left eye is seen open once it has had time to get there."""
    simulation.step(0.4)
    block = joined(simulation.step(duration_s))
    is_open = block.channel(EYELID)[:, 0] > 0.95 * np.nanmedian(block.channel(EYELID)[:, 0])
    return simulation.screen.to_px(block.gaze_deg[is_open, 0]) / simulation.screen.size_px


def test_the_person_follows_an_applications_region_until_it_is_withdrawn():
    simulation = Simulation("calm")
    with pytest.raises(ScenarioError, match="no region 'hint'"):
        simulation.control(region="hint")
    for left, top in [(0.7, 0.1), (0.02, 0.8)]:
        simulation.see(Regions(0, {"hint": (left, top, 0.2, 0.15)}, "page"))
        simulation.control(region="hint")
        inside = (shares(simulation, 10) - (left, top)) / (0.2, 0.15)
        assert 0 < inside.min() < inside.max() < 1
    simulation.see(Regions(0, {}, "page"))
    assert np.median(shares(simulation, 30), axis=0) == approx(0.5, abs=0.15)


def test_the_person_fixates_a_point_or_looks_beside_the_screen():
    scenario = load_scenario("calm").model_copy(update=QUIET)
    simulation = Simulation(scenario)
    simulation.control(point=(0.1, 0.9))
    assert np.abs(shares(simulation, 10) - (0.1, 0.9)).max() < 0.025
    simulation.control(off_screen=True)
    assert shares(simulation, 10)[:, 0].min() > 1.2


def test_a_miscalibrated_tracker_shifts_all_gaze():
    shifted, true = run({"duration_s": 2}, gaze_offset_deg=(2, -1)), run({"duration_s": 2})
    assert np.nanmean(shifted.gaze_deg - true.gaze_deg, axis=(0, 1)) == approx([2, -1])


def test_the_lids_close_for_longer_the_drowsier_the_person_is():
    def slow_closures(drowsiness):
        block = run({"duration_s": 300, "drowsiness": drowsiness}, rate_hz=100, **QUIET)
        lids = block.channel(EYELID)[:, 0]
        assert np.isfinite(lids).all()
        assert np.isnan(block.pupil[lids == 0, 0]).mean() > 0.95
        starts, ends = runs(lids < 5)
        return (ends - starts > 60).sum() / 5

    assert [slow_closures(each) for each in (0, 0.5, 1)] == approx([0, 5, 10], abs=1.5)
    assert not run({"duration_s": 1}, eyelids=False).channels
    assert np.isnan(run({"duration_s": 1, "absent": True}).channel(EYELID)).all()


def test_no_marker_names_a_phase_while_it_is_overridden():
    simulation = Simulation("overload")
    simulation.control(load=0)
    assert simulation.held == ["load"]
    assert not any(isinstance(item, Marker) for item in simulation.step(61))


def test_a_senseless_control_changes_nothing():
    simulation = Simulation("calm")
    with pytest.raises(ScenarioError, match="load"):
        simulation.control(load=2, absent=True)
    assert not simulation.condition.absent


def test_as_a_source():
    simulator = Simulator("calm", speed=20)
    simulator.control(absent=True)
    assert np.isnan(joined(simulator.read(5)).pupil).all()
    assert (simulator.status.name, simulator.status.simulated) == ("sim:calm", True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version = 3\nnews = 1", "version 3 scenario.*Upgrade"),
        ("[[phases]]\nduration = 5", "phases 1 duration: no such key"),
        ("[[phases]]\nduration_s = 5\nload = 3", "phases 1 load: .* 1"),
        ("rate_hz = 5000\n[[phases]]\nduration_s = 5", "rate_hz: .*2000"),
        ("regions.a = [0, 0, 800, 600]\n[[phases]]\nduration_s = 5", "regions a 3: .* 1"),
        ("", "phases"),
        ("a = " + "[" * 5000, "too deeply"),
        ("[[phases", "cannot be read as TOML"),
        (None, "calm, demo, drowsy"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_scenario_gets_its_cause(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "a.toml").write_text(text)
    with pytest.raises(ScenarioError, match=cause):
        load_scenario(str(tmp_path / "a.toml"))


@pytest.mark.parametrize(
    ("name", "promised"),
    [
        ("overload", {"workload": {58: "medium", 80: "high", 119: "eyes_lost"}}),
        (
            "wandering",
            {
                "attention": {38: "external", 65: "internal", 118: "external"},
                "drowsiness": {80: "alert", 90: "alert"},
            },
        ),
        ("theme", {"workload": {70: "medium", 115: "medium"}, "effort": {65: "light_change"}}),
        (
            "demo",
            {
                "workload": {40: "medium", 65: "high"},
                "effort": {48: "high", 145: "eyes_lost"},
                "attention": {90: "external", 118: "internal"},
                "presence": {130: "on_screen", 147: "away"},
            },
        ),
        ("regions", {"presence": {80: "on_screen", 95: "off_screen", 108: "away"}}),
        ("drowsy", {"drowsiness": {55: "alert", 100: "drowsy", 230: "alert"}}),
    ],
)
def test_built_in_scenarios_show_what_they_promise(name, promised):
    simulation = Simulation(name)
    until_s = 1 + max(max(times) for times in promised.values())
    messages = Engine(default_models(), screen=simulation.screen).run(simulation.step(until_s))
    said = {m["t"]: m["states"] for m in messages if m["type"] == "state"}
    assert promised == {
        state: {t: said[t][state]["label"] or said[t][state]["reason"] for t in times}
        for state, times in promised.items()
    }
