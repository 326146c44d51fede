import numpy as np
import pytest
from sklearn import metrics as reference

from gazestate_models.training.evaluation import metrics


@pytest.mark.parametrize("count", [2, 3])
def test_each_draw_scores_as_scikit_learn_would_also_with_ties(count):
    rng = np.random.default_rng(0)
    truth = rng.choice(count, 300, p=np.arange(1, count + 1) / sum(range(count + 1)))
    votes = rng.integers(1, 5, (300, count)) + np.eye(count)[truth]
    probabilities, people = votes / votes.sum(1, keepdims=True), np.arange(300) % 6
    draws = metrics.Bootstrap(people, seed=3)
    for draw, drawn in enumerate([range(6), *np.random.default_rng(3).integers(6, size=(3, 6))]):
        rows = np.concatenate([np.flatnonzero(people == person) for person in drawn])
        own, found = truth[rows], probabilities[rows]
        assert draws.balanced_accuracy(truth, probabilities)[draw] == pytest.approx(
            reference.balanced_accuracy_score(own, found.argmax(1))
        )
        area = reference.roc_auc_score(own, found[:, 1] if count == 2 else found, multi_class="ovr")
        assert draws.auc(truth, probabilities)[draw] == pytest.approx(area)


def test_one_label_has_no_balanced_accuracy_or_auc():
    truth, probabilities = np.ones(5, int), np.tile([0.0, 1.0], (5, 1))
    draws = metrics.Bootstrap(np.arange(5))
    assert np.isnan(draws.balanced_accuracy(truth, probabilities)).all()
    assert np.isnan(draws.auc(truth, probabilities)).all()


def test_calibration_error_is_the_weighted_gap_in_each_bin():
    scores = np.repeat([0.25, 0.95], 4)
    truth = np.array([0, 0, 0, 1, 0, 1, 1, 1])
    error = metrics.Bootstrap(truth).calibration_error(truth, np.column_stack((1 - scores, scores)))
    assert error[0] == pytest.approx(0.1)


def test_the_interval_is_over_people_not_windows():
    truth, people = np.tile([0, 1], 500), np.repeat(np.arange(10), 100)
    probabilities = np.eye(2)[np.where(people < 5, truth, 1 - truth)]
    draws, one_person = metrics.Bootstrap(people), metrics.Bootstrap(0 * people)
    assert draws.interval(draws.balanced_accuracy(truth, probabilities)) == pytest.approx(
        (0.2, 0.8)
    )
    assert one_person.interval(one_person.auc(truth, probabilities)) is None


def test_wilcoxon_is_one_sided_and_skips_missing_pairs():
    worse = np.array([0.5, 0.5, 0.5, 0.5, 0.5, np.nan])
    better = np.array([0.6, 0.7, 0.8, 0.9, 1.0, 0.1])
    assert metrics.wilcoxon_p(better, worse) == pytest.approx(1 / 32)
    assert metrics.wilcoxon_p(worse, better) == metrics.wilcoxon_p(worse, worse) == 1
