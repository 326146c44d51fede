from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from gazestate_drivers.inputs import Silence
from tests.models.helpers import course, person, phase

WRONG = {"workload": "high", "attention": "internal"}
both_states = pytest.mark.parametrize("state", WRONG)


def without(block, lost):
    block.gaze_deg[lost] = block.pupil[lost] = np.nan
    return block


@pytest.mark.parametrize(
    ("state", "field", "reason"),
    [("workload", "pupil", "no_pupil"), ("attention", "gaze_deg", "no_gaze")],
)
def test_a_missing_signal_silences_only_the_state_that_needs_it(state, field, reason):
    block = person(phase(40))
    getattr(block, field)[:] = np.nan
    (other,) = set(WRONG) - {state}
    assert set(course(state, block).values("reason")) == {reason}
    assert set(course(other, block).values("reason", 30)) == {None}


@both_states
@pytest.mark.parametrize(("rate_hz", "reason"), [(12, "rate_too_low"), (15, None)])
def test_the_lowest_rate(state, rate_hz, reason):
    assert set(course(state, person(phase(50), rate_hz=rate_hz)).values("reason", 35)) == {reason}


@pytest.mark.parametrize("state", ["effort", "attention"])
@pytest.mark.parametrize("away_s", [3, 8, 40])
def test_looking_away_is_eyes_lost(state, away_s):
    found = course(state, person(phase(60), phase(away_s, absent=True), phase(30)))
    assert set(found.values("reason", 62, 60 + away_s)) == {"eyes_lost"}
    assert set(found.values("reason", 70 + away_s)) == {None}


@pytest.mark.parametrize(
    "lost",
    [
        pytest.param(lambda t: t % 15 < 4, id="glances at the keyboard"),
        pytest.param(lambda t: t % 24 < 12, id="long looks away"),
        pytest.param(lambda t: t % 0.2 < 0.1, id="flickering tracking"),
        pytest.param(lambda t: np.random.default_rng(0).random(len(t)) < 0.5, id="half lost"),
    ],
)
def test_losses_neither_remove_workload_nor_pull_it_to_medium(lost):
    block = person(phase(200), phase(100, load=1))
    whole = course("workload", block).scores(240)
    found = course("workload", without(block, lost(block.t) & (block.t > 60)))
    assert set(found.values("reason", 30)) == {None}
    assert found.share("high", 230) == 1
    assert np.abs(found.scores(240) - whole).mean() < 0.02


def test_workload_ends_soon_after_the_eyes_go_and_at_once_when_samples_stop():
    found = course("workload", person(phase(60), phase(40, absent=True), phase(30)))
    assert set(found.values("reason", 30, 75)) == {None}
    assert set(found.values("reason", 76, 100)) == {"eyes_lost"}
    assert set(found.values("reason", 105)) == {None}
    stopped = course("workload", person(phase(60)), Silence(70))
    assert set(stopped.values("reason", 62)) == {"disconnected"}


@both_states
@pytest.mark.parametrize("burst_s", [0.03, 0.1, 0.3, 1, 2])
@pytest.mark.parametrize("lost_share", [0.15, 0.3, 0.6])
def test_poor_tracking_never_reads_as_load_or_inward_attention(state, burst_s, lost_share):
    block = person(phase(160), rate_hz=60, pupil_unrest=0.01)
    bursts = np.random.default_rng(0).random(10_000) < lost_share
    found = course(state, without(block, bursts[(block.t / burst_s).astype(int)] & (block.t > 60)))
    assert found.share(WRONG[state]) == 0
    if lost_share > 0.5 and state == "attention":
        assert np.mean(np.array(found.values("reason", 70)) == "eyes_lost") > 0.75


def with_noise(block, noise_deg):
    """The same on both eyes, with a size for all samples or for each."""
    noise = np.random.default_rng(0).normal(size=(len(block), 1, 2))
    return replace(block, gaze_deg=block.gaze_deg + noise * np.reshape(noise_deg, (-1, 1, 1)))


@pytest.mark.parametrize("label", ["internal", "external"])
@pytest.mark.parametrize("noise_deg", [0.4, 0.7])
def test_noise_is_not_eye_movement(label, noise_deg):
    found = course("attention", with_noise(person(phase(90, attention=label)), noise_deg))
    assert found.share(label, 20) > 0.9


def test_too_much_noise_silences_attention_alone_until_it_is_over():
    block = person(phase(120))
    block = with_noise(block, 2.0 * ((block.t > 40) & (block.t < 80)))
    found = course("attention", block)
    assert set(found.values("reason", 51, 80)) == {"noisy_gaze"}
    assert set(found.values("reason", 91)) == {None}
    assert set(course("workload", block).values("reason", 30)) == {None}


def test_noise_at_the_limit_does_not_switch_attention_on_and_off():
    reasons = course("attention", with_noise(person(phase(200)), 1.2)).values("reason", 10)
    assert "noisy_gaze" in reasons
    assert sum(before != after for before, after in pairwise(reasons)) <= 2


@both_states
def test_a_tracker_that_repeats_its_last_sample_has_lost_the_eyes(state):
    block = person(phase(80))
    frozen = replace(block[np.minimum(np.arange(len(block)), 1500)], t=block.t)
    found = course(state, frozen)
    assert set(found.values("reason", 61)) == {"eyes_lost"}
    assert found.share(WRONG[state]) == 0
