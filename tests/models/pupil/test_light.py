import math
from dataclasses import replace
from functools import cache
from itertools import pairwise, zip_longest

import numpy as np
import pytest

from gazestate_drivers.inputs import Luminance, ScreenReading
from gazestate_drivers.samples import Block
from gazestate_drivers.simulator import Simulation, simulate
from gazestate_models.pupil.light import adapted_diameter_mm
from tests.models.helpers import Course, course, engine, person, phase, push_all, scaled, scenario

LIGHT, DARK = 200, 5
# Between these screens their pupils differ by 55 to 100%.
PEOPLE = pytest.mark.parametrize(("seed", "light_gain"), [(0, 0.8), (1, 1.0), (2, 1.25)])


def reported(*phases, **options):
    return list(simulate(scenario(*phases, report_luminance=True, **options)))


def as_screen(items, screen=1, named=False):
    return [
        ScreenReading(item.t, item.cd_m2, screen, named) if isinstance(item, Luminance) else item
        for item in items
    ]


def without_light(items):
    return [item for item in items if isinstance(item, Block)]


def states(items):
    return {m["t"]: m for m in push_all(engine(), items) if m["type"] == "state"}


@cache
def switching():
    """Changes that are too small for the step guard."""
    return reported(*(phase(30, luminance_cd_m2=each) for each in (150, 30) * 6))


def test_the_steady_size_is_watson_and_yellotts():
    # The published values are for age 30, which moves them by under 0.07 mm.
    found = [adapted_diameter_mm(cd_m2, 900 * math.pi) for cd_m2 in (1, 10, 100, 1000)]
    assert found == pytest.approx([5.120, 3.828, 2.887, 2.383], abs=0.07)


@PEOPLE
@pytest.mark.parametrize(("before", "after"), [(LIGHT, DARK), (DARK, LIGHT)])
def test_an_unreported_theme_switch_is_named_and_then_outlived(seed, light_gain, before, after):
    phases = phase(200, luminance_cd_m2=before), phase(90, luminance_cd_m2=after)
    messages = engine().push(person(*phases, seed=seed, light_gain=light_gain))
    assert "light_change" in Course(messages, "effort").values("reason", 200, 215)
    found = Course(messages, "workload")
    assert found.share("high" if after == DARK else "low", 200) < 0.1  # unrest alone gives some
    assert set(found.values("reason", 225)) == {None}


def test_a_restless_pupil_is_seldom_taken_for_light():
    target = engine("workload")
    found = Course(target.push(person(phase(400), pupil_unrest=0.12)), "workload")
    assert set(found.values("reason", 100)) == {None}
    assert target.reference_status()["light_changes"] == 0


@PEOPLE
def test_with_reported_luminance_answers_continue_and_the_gain_is_learnt(seed, light_gain):
    lights = (DARK, 40, LIGHT, DARK)
    phases = [phase(120), *(phase(50, luminance_cd_m2=each) for each in lights)]
    items = reported(
        *phases, phase(40, luminance_cd_m2=DARK, load=1), seed=seed, light_gain=light_gain
    )
    target = engine("workload")
    found = Course(push_all(target, items), "workload")
    assert set(found.values("reason", 140)) == {None}
    assert found.share("medium", 140, 320) > 0.8
    assert found.share("high", 335) == 1
    assert target.reference_status()["light_gain"] == pytest.approx(light_gain, abs=0.15)


def test_a_screen_that_never_stops_changing_gives_answers():
    rng = np.random.default_rng(0)
    cuts = [
        phase(1.5, luminance_cd_m2=rng.uniform(DARK, LIGHT), load=int(cut >= 120))
        for cut in range(160)
    ]
    found = course("workload", *reported(*cuts))
    assert set(found.values("reason", 60)) == {None}
    assert found.share("high", 60, 180) < 0.1
    assert found.share("high", 195) == 1


def test_effort_does_not_take_a_reported_switch_for_load():
    items = reported(
        *(phase(30, luminance_cd_m2=each) for each in (LIGHT, DARK) * 4), pupil_unrest=0
    )
    found = course("effort", *items)
    assert found.estimates[152]["reason"] == "light_change"
    assert found.share("high", 120) < 0.1


def test_a_screen_counts_once_the_pupil_has_followed_it_and_changes_nothing_before():
    measured, unknown = states(as_screen(switching())), states(without_light(switching()))
    found_t = min(t for t, state in measured.items() if state["light"] == "measured")
    assert 30 < found_t < 130
    assert all(measured[t] == unknown[t] for t in measured if t < found_t)

    def high(served):
        return np.mean(
            [served[t]["states"]["workload"]["label"] == "high" for t in range(150, 359)]
        )

    assert high(measured) < 0.1 < 0.3 < high(unknown)


def test_the_persons_screen_is_told_from_the_experimenters():
    rng = np.random.default_rng(0)
    target = engine()
    for item in as_screen(switching(), screen=2):
        target.push(item)
        if isinstance(item, Block):
            target.push(ScreenReading(item.t[-1], rng.choice([DARK, LIGHT]), 1, False))
    assert target.reference_status()["screen"] == 2


def test_a_screen_that_darkens_with_each_hard_task_is_not_the_persons():
    block = person(*(phase(30, load=load) for load in (0, 1) * 6))
    items = []
    for part in range(12):
        items += [
            ScreenReading(30 * part, (LIGHT, DARK)[part % 2], 1, False),
            block[900 * part :][:900],
        ]
    assert states(items) == states([block])


def test_how_light_is_known():
    block = person(phase(10))
    news = [
        Luminance(1, 50, guessed=True),
        ScreenReading(2, 80, 1, named=True),
        Luminance(3, 60, guessed=True),
        ScreenReading(4, None, 1, named=True),
        ScreenReading(5, 80, 1, named=True),
        Luminance(6, 70),
        Luminance(7, 20, guessed=True),
    ]
    target, known = engine(), []
    for second, item in enumerate([None, *news]):
        push_all(target, [*filter(None, [item]), block[30 * second :][:30]])
        known.append((target.idle_state()["light"], target.reference_status()["luminance_cd_m2"]))
    assert known == [
        ("unknown", None),
        ("reported", 50),
        ("measured", 80),
        ("measured", 80),
        ("reported", 60),
        ("measured", 80),
        ("reported", 70),
        ("reported", 70),
    ]


def at(block, *news):
    """The block, with these inputs at their times."""
    edges = [0, *block.t.searchsorted([item.t for item in news]), len(block)]
    pieces = [block[start:end] for start, end in pairwise(edges)]
    return [item for pair in zip_longest(pieces, news) for item in pair if item is not None]


@pytest.mark.parametrize("factor", [0.85, 1, 1.14])
@pytest.mark.parametrize("load", [0, 1])
def test_a_first_report_says_nothing_of_the_light_before_it(factor, load):
    block = person(phase(300), phase(200, load=load))
    changed = scaled(block, np.where(block.t > 380, factor, 1))
    found = course("workload", *at(changed, Luminance(380, 60)))
    assert set(found.values("reason", 30)) == {None}
    assert found.share("high" if load else "medium", 380) > 0.9


def test_a_first_report_during_the_warm_up_begins_it_again():
    block = person(phase(100))
    changed = scaled(block, np.where(block.t > 15, 1.2, 1))
    assert course("workload", *at(changed, Luminance(15, 60))).share("medium", 37) == 1


@pytest.mark.parametrize("measured", [False, True])
def test_a_report_ends_with_its_application(measured):
    block = person(phase(100, luminance_cd_m2=LIGHT), phase(120, luminance_cd_m2=70))
    screen = [ScreenReading(t, cd_m2, 1, True) for t, cd_m2 in ((0, LIGHT), (100, 70))]
    news = [Luminance(0, LIGHT), Luminance(100, None), *(screen if measured else ())]
    target = engine("workload")
    messages = push_all(target, at(block, *sorted(news, key=lambda item: item.t)))
    assert Course(messages, "workload").share("high", 100) == 0
    assert target.idle_state()["light"] == ("measured" if measured else "unknown")
    assert course("workload", Luminance(0, LIGHT), block).share("high", 130, 190) > 0.9


def test_the_same_light_from_another_teller_disturbs_nothing():
    block, first = person(phase(80)), Luminance(0, 60)
    handed_over = at(block, first, Luminance(50, None), Luminance(50, 60, guessed=True))
    assert states(handed_over) == states(at(block, first))


def test_what_was_learnt_of_the_response_outlasts_the_report():
    target = engine("workload", 60)
    push_all(
        target, reported(*(phase(20, luminance_cd_m2=x) for x in (LIGHT, DARK) * 3), light_gain=1.4)
    )
    learnt = target.reference_status()["light_gain"]
    later = person(phase(30))
    push_all(target, at(replace(later, t=later.t + 120), Luminance(121, None), Luminance(140, 50)))
    assert target.reference_status()["light_gain"] == pytest.approx(learnt, abs=0.02)
    assert learnt > 1.2


def test_a_screen_that_is_named_late_keeps_the_reference():
    block = person(phase(100), phase(60, load=1))
    late = [block[:3600], ScreenReading(120, 100, 0, named=True), block[3600:]]
    assert course("workload", *late).estimates == course("workload", block).estimates


@PEOPLE
@pytest.mark.parametrize("reports", [False, True])
def test_a_client_that_dims_under_load_neither_oscillates_nor_latches(seed, light_gain, reports):
    phases = phase(200, luminance_cd_m2=LIGHT), phase(160, load=1), phase(240)
    world = Simulation(
        scenario(*phases, seed=seed, light_gain=light_gain, report_luminance=reports)
    )
    world.control(luminance_cd_m2=LIGHT)
    target, messages, switches_s = engine("workload"), [], []
    while not world.ended:
        news = push_all(target, world.step(1))
        messages += news
        for change in (message for message in news if message["type"] == "change"):
            wanted = {"high": DARK, "low": LIGHT}.get(change["to"])
            if wanted and wanted != world.condition.luminance_cd_m2:
                world.control(luminance_cd_m2=wanted)
                switches_s.append(change["t"])

    found = Course(messages, "workload")
    assert 200 < switches_s[0] <= 215
    assert len(switches_s) <= 2
    assert min(switches_s[1:], default=600) > 360
    # An unreported switch carries over a mean of the time before it, and so only some of the load.
    assert found.share("high", 230, 360) > 0.8 if reports else found.scores(230, 360).mean() > 0.53
    assert found.share("low", 200, 360) == 0
    assert found.share("high", 400) < 0.1
