from dataclasses import replace

import numpy as np
import pytest

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.inputs import NOTE_PREFIX, Luminance, Marker, Rested, ScreenReading
from gazestate_drivers.samples import Block
from gazestate_drivers.simulator import Scenario, Simulation
from gazestate_models.check.evidence import Evidence
from gazestate_models.check.judging import judge
from gazestate_models.check.responses import LATER_AUC, rest_stretches
from gazestate_models.check.result import CheckResult
from gazestate_models.engine import Engine
from gazestate_models.model_file import load_model
from tools import check as tool

SCREEN = Screen.resolve(ScreenHints())
PLACES = [(0.5, 0.5), (0.1, 0.1), (0.9, 0.1), (0.1, 0.9), (0.9, 0.9)]
GREY = 69
DOTS = [(f"dot x={x} y={y}", 2, {"point": (x, y)}) for x, y in PLACES]
LIGHTS = [("dark", 8, {"luminance_cd_m2": 5}), ("bright", 6, {"luminance_cd_m2": 200})] * 2
SUMS = [("multiply", 10, {"load": 1}), ("", 4, {}), ("rest", 10, {})] * 4
SLIDE = [("", 6, {})]
CHECK = SLIDE + DOTS + SLIDE + LIGHTS + SLIDE + SUMS


def run(steps=CHECK, **person):
    """What the daemon takes in while a simulated person does these steps."""
    scenario = {"phases": [{"duration_s": 1e4}], "rate_hz": 60, "report_luminance": True}
    simulation, items = Simulation(Scenario(**scenario | person)), []
    for kind, duration_s, condition in steps:
        simulation.control(**{"point": None, "load": 0, "luminance_cd_m2": GREY} | condition)
        items += [Marker(simulation.now_s, f"check={kind}")] if kind else []
        items += simulation.step(duration_s)
        items += [Marker(simulation.now_s, "check=")] if kind else []
    return items


def judged(items, screen=SCREEN):
    return judge(Evidence(items), screen)


def verdicts(result):
    return [part.verdict for part in result.parts.values()]


def with_blocks(items, change):
    return [change(item) if isinstance(item, Block) else item for item in items]


@pytest.fixture(scope="module")
def items():
    return run()


def test_a_good_set_up_passes_and_its_result_is_read_back(items):
    result = judged(items)
    assert verdicts(result) == ["good", "answers", "learnt", "clear", "offered"]
    assert result.light.dilation == pytest.approx(40**0.15 - 1, abs=0.1)
    assert 0.05 < result.effort.dilation < 0.2
    assert 38 <= result.reference.calm_s <= 40
    assert all(part.text.count(". ") == 0 for part in result.parts.values())

    note = Marker(0, NOTE_PREFIX + result.note())
    assert CheckResult.last_in([*items, note]) == result
    assert CheckResult.last_in(items) is None
    with pytest.raises(GazestateError, match="later gazestate"):
        CheckResult.last_in([replace(note, text=note.text.replace('"version":1', '"version":2'))])


@pytest.mark.parametrize(
    ("offset_deg", "verdict"), [((0.6, 0.8), "good"), ((-2.4, 1.8), "recalibrate")]
)
def test_the_dots_measure_a_known_offset_and_noise(offset_deg, verdict):
    gaze = judged(run(DOTS, gaze_offset_deg=offset_deg, gaze_noise_deg=0.3)).gaze
    assert gaze.verdict == verdict
    assert gaze.accuracy_deg == pytest.approx(np.hypot(*offset_deg), abs=0.25)
    # Two axes, and the mean of two eyes.
    assert gaze.sd_deg == pytest.approx(0.3, rel=0.2)
    assert gaze.rms_s2s_deg == pytest.approx(0.3 * np.sqrt(2), rel=0.2)
    assert gaze.region_deg == pytest.approx(2 * (gaze.worst_deg + 2 * gaze.sd_deg), abs=0.02)
    assert gaze.region_px == pytest.approx(41 * gaze.region_deg, rel=0.02)


def test_blinks_are_loss_and_no_noise():
    steps = [(kind, 6, condition | {"attention": "internal"}) for kind, _, condition in DOTS]
    gaze = judged(run(steps, rate_hz=250)).gaze
    assert gaze.loss > 0.05
    assert gaze.sd_deg < 0.15


def test_lost_gaze_is_told_before_any_offset():
    steps = DOTS[:3] + [(kind, s, {"absent": True}) for kind, s, _ in DOTS[3:]]
    gaze = judged(run(steps, gaze_offset_deg=(3, 0))).gaze
    assert gaze.verdict == "lossy"
    assert gaze.loss == pytest.approx(0.4, abs=0.08)


def test_attention_is_silent_on_a_noisy_tracker():
    attention = judged(run(DOTS + SUMS[:3], gaze_noise_deg=4)).attention
    assert (attention.verdict, attention.reason) == ("silent", "noisy_gaze")


def test_a_person_who_does_not_respond():
    result = judged(run(light_gain=0, load_dilation=0))
    assert (result.light.verdict, result.effort.verdict) == ("no_response", "weak")


def test_the_light_is_learnt_only_if_it_is_reported_or_read():
    items = run(SLIDE * 3 + LIGHTS + SLIDE)
    unlit = [item for item in items if not isinstance(item, Luminance)]
    assert judged(unlit).light.verdict == "unreported"

    def read(item):
        if not isinstance(item, Luminance):
            return [item]
        return [ScreenReading(item.t, 100, 1, False), ScreenReading(item.t, item.cd_m2, 2, False)]

    light = judged([each for item in items for each in read(item)]).light
    assert (light.verdict, light.screen) == ("learnt", 2)


def test_what_the_source_cannot_do_is_skipped_with_the_reason(items):
    no_pupil = judged(with_blocks(items, lambda b: replace(b, pupil=b.pupil * np.nan)), None)
    assert verdicts(no_pupil) == ["skipped", "answers", "skipped", "skipped", "skipped"]
    assert "no screen" in no_pupil.gaze.text
    assert "no pupil" in no_pupil.effort.text

    no_gaze = judged(with_blocks(items, lambda b: replace(b, gaze_deg=b.gaze_deg * np.nan)))
    assert verdicts(no_gaze) == ["skipped", "skipped", "learnt", "clear", "offered"]
    assert "no gaze" in no_gaze.attention.text

    with pytest.raises(GazestateError, match="saw no eye"):
        judged(with_blocks(items[:9], lambda block: Block.missing(block.t)))


def test_steps_that_were_broken_off_or_never_ended_do_not_count():
    items = run(SLIDE * 4 + SUMS[:9])
    assert judged(items).effort.verdict == "clear"
    for ending in ([], [replace(items[-1], text="check= void=true")]):
        result = judged(items[:-1] + ending)
        assert result.effort.verdict == "skipped"
        assert "3 pairs" in result.effort.text


@pytest.mark.parametrize("accepted", [False, True])
def test_the_multiplying_is_not_carried_over_to_the_next_page(accepted):
    items = run(pupil_unrest=0)
    rests, engine = rest_stretches(Evidence(items)), Engine([load_model("workload")])
    list(engine.run(items))
    end_t = engine.now_t
    fix = engine.fix_reference_input(600, rests)
    for item in (Rested(end_t, fix.rests_s), Luminance(end_t, None), *([fix] if accepted else [])):
        engine.push(item)
    on_white = run([*CHECK, ("", 120, {"luminance_cd_m2": 200})], pupil_unrest=0)
    later = [item for item in on_white if isinstance(item, Block) and item.t[0] > end_t]
    states = [message for message in engine.run(later) if message["type"] == "state"]
    assert {m["states"]["workload"]["label"] for m in states if m["t"] > end_t + 30} == {"medium"}


def test_too_little_rest_is_not_offered():
    assert judged(run(SUMS[:3])).reference.verdict == "skipped"


@pytest.mark.parametrize("place", ["", "x=960 y=540", "x=nan y=0.5", "x=left y=top"])
def test_a_dot_without_a_place_is_named(place):
    gaze = judged(run([*DOTS[:2], (f"dot {place}", 2, {})])).gaze
    assert gaze.verdict == "skipped"
    assert f"check=dot {place}" in gaze.text


def test_the_verdicts_quote_what_they_meant_for_real_people(shared):
    people = [tool.predict(path) for path in (shared / "corpora/arithmetic").glob("*.parquet")]
    for verdict, quoted in LATER_AUC.items():
        later = [person.later_auc for person in people if person.effort.verdict == verdict]
        assert np.mean(later) == pytest.approx(quoted, abs=0.01)
