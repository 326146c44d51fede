from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from gazestate.calibration import personal
from gazestate.calibration.capture import Capture
from gazestate.calibration.trainer import Job, train
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.inputs import Marker
from gazestate_drivers.samples import Block
from gazestate_models.card import Feature
from gazestate_models.model_file import DEFAULT_NAMES, Model, load_model
from gazestate_models.training.data.examples import WindowSet
from gazestate_models.training.methods.logistic import Logistic
from tests.tracker import simulated_block

PRIOR = Logistic([Feature(name="a"), Feature(name="b")], np.array([1.0, 0.0]), 0.0)


def person(effect, seed, trials=16, windows=8):
    """Windows of one trial are nearly alike, as overlapping ones are."""
    rng = np.random.default_rng(seed)
    trial = np.repeat(np.arange(trials), windows)
    truth = trial % 2
    scaled = rng.normal(size=(trials, 2))[trial] + 0.05 * rng.normal(size=(len(trial), 2))
    scaled += np.outer(truth - 0.5, effect)
    return WindowSet(None, scaled, truth, trial, *np.full((2, len(trial)), ""))


def test_a_person_unlike_the_others_is_told_to_use_their_own_model():
    comparison = personal.compare(PRIOR, person([-1, 4], seed=0, trials=30), trials_run=31)
    assert comparison.recommended
    assert comparison.personal.value > 0.85
    assert comparison.pretrained.value < 0.5
    assert (comparison.trials, comparison.trials_lost) == (30, 1)


@threadpool_limits.wrap(limits=1)  # as in the daemon; spinning threads slow small fits down
def test_noise_scores_chance_and_is_seldom_recommended():
    comparisons = [personal.compare(PRIOR, person([0, 0], seed), 16) for seed in range(100)]
    assert np.mean([each.personal.value for each in comparisons]) < 0.53
    assert sum(each.recommended for each in comparisons) <= 15


def test_a_model_that_fits_already_is_kept():
    comparison = personal.compare(PRIOR, person([12, 0], seed=0), 16)
    assert not comparison.recommended
    assert comparison.pretrained.interval == pytest.approx((0.806, 1), abs=1e-3)  # Wilson, 16 of 16


def test_more_trials_move_the_prior_further_but_more_windows_do_not():
    def moved(**size):
        return personal.correct(PRIOR, person([0, 3], seed=1, **size)).weights[1]

    assert moved(trials=200) > 1.5 * moved(trials=8)
    assert moved(trials=8, windows=80) == pytest.approx(moved(trials=8), rel=0.05)


@pytest.mark.parametrize(
    ("feature", "recommended"), [("state.pupil_rise", False), ("state.shifts", True)]
)
def test_an_offset_is_learnt_unless_it_comes_from_the_pupils_reference(feature, recommended):
    prior = Logistic([Feature(name=feature), Feature(name="b")], PRIOR.weights, 0.0)
    batch = person([4, 0], seed=0, trials=30)
    shifted = replace(batch, values=batch.values - [3, 0])
    assert personal.compare(prior, shifted, 30).recommended == recommended
    assert (personal.correct(prior, shifted).bias != 0) == recommended


@pytest.mark.parametrize("state", DEFAULT_NAMES)
def test_the_pretrained_weights_are_read_exactly(state):
    base = load_model(state)
    values = np.random.default_rng(0).normal(0, 0.1, size=(50, len(base.card.features)))
    served = base.predict(base.scaled(values))
    assert Logistic.of(base.card).predict(values) == pytest.approx(served, abs=1e-4)


def job(block, labels):
    marks = [Marker(30 + 12 * index, f"workload={label}") for index, label in enumerate(labels)]
    return Job("workload", "Ada", [block, *marks], simulated=True)


def test_the_model_says_that_it_came_from_the_simulator():
    archive, comparison = train(job(simulated_block(130, 60), ["low", "high"] * 4))
    card = Model(archive).card
    assert (card.name, card.training_data[0].name) == ("Ada", "a simulated person")
    assert card.results[0].value == comparison.personal.value
    base = load_model("workload").card
    assert (card.bands, card.features, card.needs) == (base.bands, base.features, base.needs)
    assert card.method["weights"] != base.method["weights"]


def test_unusable_trials_are_refused_with_the_cause():
    nobody = Block.missing(np.arange(0, 130, 1 / 60))
    with pytest.raises(GazestateError, match=r"Only 0 low trials.*eyes_lost"):
        train(job(nobody, ["low", "high"] * 4))
    with pytest.raises(GazestateError, match="'hard'"):
        train(job(nobody, ["low", "hard"]))


def test_a_capture_keeps_every_sample_in_few_blocks_until_its_limit():
    block, capture = simulated_block(20, 100), Capture("calibration", 120)
    for index in range(len(block)):
        capture.add(block[index : index + 1])
    assert len(capture.items()) < 10
    np.testing.assert_array_equal(Block.join(capture.items()).pupil, block.pupil)

    capture.add(Block.missing(block.t[-1:] + 7200))
    assert "120 minutes" in capture.spoilt
    assert capture.items() == []
