"""The reference, through the engine: what it must keep, follow and forget."""

from dataclasses import replace

import numpy as np
import pytest

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.inputs import FixReference, ResetReference
from tests.models.helpers import Course, course, engine, person, phase, push_all, scaled


@pytest.mark.parametrize("factor", [0.7, 0.88, 1.12, 1.4])
def test_a_bad_first_minute_is_outvoted(factor):
    block = person(phase(420))
    found = course("workload", scaled(block, np.where(block.t < 60, factor, 1)))
    assert found.share("medium", 240) > 0.9


def test_a_hard_start_is_corrected_once_calmer_minutes_come():
    found = course("workload", person(phase(200, load=1), phase(700), phase(90, load=1)))
    assert found.share("low", 240, 360) == 1
    assert found.share("medium", 840, 900) > 0.8
    assert found.share("high", 915) == 1


def test_a_load_of_minutes_stays_high_and_its_end_shows():
    found = course("workload", person(phase(500), phase(300, load=1), phase(90), rate_hz=16))
    assert found.share("high", 515, 800) > 0.95
    assert found.share("high", 835) == 0


@pytest.mark.parametrize(
    ("times_s", "sizes"),
    [
        pytest.param([1000, 1002], [1, 1.1], id="a nearer head"),
        pytest.param([1000, 1002], [1, 1.25], id="a darker room"),
        pytest.param([200, 300, 990, 1000], [1, 0.85, 0.85, 1], id="waking from a drowsy spell"),
    ],
)
def test_a_pupil_that_is_wider_for_good_heals_within_ten_minutes(times_s, sizes):
    block = person(phase(1800), rate_hz=16)
    messages = engine("workload", 5).push(scaled(block, np.interp(block.t, times_s, sizes)))
    found = Course(messages, "workload")
    assert found.share("high", 1040, 1200) == 1
    assert found.share("high", 1600) < 0.1


@pytest.mark.parametrize(("break_s", "kept"), [(60, True), (280, True), (320, False)])
def test_the_reference_starts_afresh_after_five_minutes_of_absence(break_s, kept):
    block = person(phase(120), phase(60, load=1))
    found = course("workload", replace(block, t=block.t + break_s * (block.t > 120)))
    assert found.estimates[132 + break_s]["reason"] == (None if kept else "warming_up")
    assert found.estimates[150 + break_s]["label"] == ("high" if kept else "medium")


def test_a_fixed_reference_follows_a_long_load_and_outlasts_an_absence():
    block = person(phase(40), phase(1300, load=1), rate_hz=16)
    block = replace(block, t=block.t + 1000 * (block.t > 1200))
    found = Course(
        push_all(engine("workload", 5), [block[:640], FixReference(40, 30), block[640:]]),
        "workload",
    )
    assert found.share("high", 70, 1200) == 1
    assert found.share("high", 2215) == 1


def test_fixing_takes_enough_calm_pupil_and_says_how_much():
    block, target = person(phase(40), phase(60, absent=True), phase(40)), engine("workload")
    target.push(block[block.t < 107])
    with pytest.raises(GazestateError, match=r"last 60 s .* [67](\.5)? s, where it takes 20"):
        target.fix_reference_input(60)
    target.push(FixReference(107, 60))
    assert target.reference_status()["kind"] == "adaptive"

    target.push(block[block.t >= 107])
    target.push(target.fix_reference_input(60))
    assert target.reference_status()["kind"] == "fixed"
    assert target.reference_status()["valid_s"] == pytest.approx(40, abs=1.5)


def test_a_reference_can_be_fixed_to_the_rests_between_tasks():
    block = person(*(phase(20, load=load) for load in (0, 1, 1, 0, 1)), pupil_unrest=0)
    target = engine("workload")
    target.push(replace(block, t=block.t + 500))
    target.push(target.fix_reference_input(100, [(505, 520), (570, 580)]))
    status = target.reference_status()
    assert status["valid_s"] == pytest.approx(25, abs=1)
    assert status["pupil"] == pytest.approx(np.nanmedian(block.pupil[:600].mean(1)), rel=0.02)


def test_a_fixed_reference_holds_where_an_adaptive_one_would_move():
    block, target = person(phase(40), phase(400, load=1)), engine("workload")
    messages = push_all(target, [block[:1200], FixReference(40, 30), block[1200:]])
    assert Course(messages, "workload").share("high", 60) > 0.95
    assert course("workload", block).share("high", 200) < 0.1
    status = target.reference_status()
    assert (status["kind"], status["pupil_unit"]) == ("fixed", "mm")
    assert status["age_s"] == pytest.approx(400, abs=1)
    assert status["pupil"] == pytest.approx(np.nanmedian(block.pupil[:1200].mean(1)), rel=0.02)


def test_a_reset_starts_afresh():
    block = person(phase(120), phase(90, load=1))
    found = course("workload", block[:4500], ResetReference(150), block[4500:])
    assert [found.estimates[t]["label"] for t in (149, 160, 190)] == ["high", None, "medium"]


def test_eyes_of_different_size_may_come_and_go():
    block = person(phase(200))
    block.pupil[:, 1] *= 1.3
    both = course("workload", block).scores(30)
    block.pupil[(block.t < 40) | (block.t > 160), 0] = np.nan
    block.pupil[(block.t > 80) & (block.t < 120), 1] = np.nan
    assert np.abs(course("workload", block).scores(30) - both).max() < 0.03


@pytest.mark.parametrize("factors", [(1.25, 1), (1, 0.8), (2, 1)])
def test_one_refitted_eye_model_changes_nothing(factors):
    block = person(phase(260))
    found = course("workload", scaled(block, np.where(block.t[:, None] > 200, factors, 1)))
    assert np.abs(found.scores(200) - course("workload", block).scores(200)).max() < 0.03


@pytest.mark.parametrize("factor", [1.1, 12])
def test_a_change_of_unit_carries_the_load_over(factor):
    block = person(phase(200), phase(160, load=1))
    later = block[block.t >= 270]
    later = replace(later, pupil=later.pupil * factor, pupil_unit="px")
    found = course("workload", block[block.t < 270], later)
    assert found.share("high", 240) == 1
    assert np.abs(found.scores(270) - course("workload", block).scores(270)).max() < 0.1


@pytest.mark.parametrize("state", ["workload", "effort"])
def test_a_pupil_on_every_third_sample_is_no_loss(state):
    block = person(phase(60), phase(20, load=1), rate_hz=120)
    whole = course(state, block).scores(30)
    block.pupil[np.arange(len(block)) % 3 > 0] = np.nan
    assert np.abs(course(state, block).scores(30) - whole).max() < 0.05
