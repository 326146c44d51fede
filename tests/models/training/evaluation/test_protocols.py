from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from gazestate_drivers.errors import GazestateError
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.training import trainer
from gazestate_models.training.data.corpus import Corpus, Selection
from gazestate_models.training.evaluation import judging
from gazestate_models.training.evaluation.protocols import PROTOCOLS, usual_protocol
from gazestate_models.training.methods.method import Method
from tests.constructed import sitting, write_study

LDA = Method.parse("marshall:lda")


def examples_of(paths, method=LDA, window_s=3, **options):
    corpus = Corpus.find(paths, Selection(Labelling("fatigue"), window_s, **options))
    return judging.prepare(corpus, [method])


def score(examples, protocol, method=LDA, seed=0):
    return judging.compare(examples, [method], protocol, seed)[0].scores[0]


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    root = tmp_path_factory.mktemp("studies")
    return examples_of([write_study(root / "one", 6), write_study(root / "two", 2, 6)], stride_s=1)


@pytest.mark.parametrize(
    ("protocol", "group", "count"),
    [
        ("people", "name", 5),
        ("tasks", "task", 2),
        ("studies", "study", 2),
        ("within-trials", "trial", 32),
    ],
)
def test_no_group_is_on_both_sides_and_each_window_is_tested_once(examples, protocol, group, count):
    folds, groups = PROTOCOLS[protocol].folds(examples, 0), getattr(examples, group)
    assert len(folds) == count
    assert not any(set(groups[train]) & set(groups[test]) for train, test in folds)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(examples)))


@pytest.mark.parametrize("protocol", ["within-trials", "within-time", "within-shuffled"])
def test_a_personal_fold_holds_one_person(examples, protocol):
    for fold in PROTOCOLS[protocol].folds(examples, 0):
        assert len(set(examples.person[np.concatenate(fold)])) == 1


def test_later_windows_share_no_sample_with_earlier_ones(tmp_path):
    examples = examples_of([write_study(tmp_path, 1, trials=2, trial_s=20)], stride_s=1)
    assert usual_protocol(examples) == "within-time"
    ((train, test),) = PROTOCOLS["within-time"].folds(examples, 0)
    for label in (0, 1):
        earlier, later = (
            examples.end_s[rows[examples.truth[rows] == label]] for rows in (train, test)
        )
        assert later.min() - earlier.max() == pytest.approx(3)


def test_only_the_thesis_protocols_are_marked_optimistic(examples):
    assert len(PROTOCOLS["shuffled"].folds(examples, 0)) == 100
    assert {name for name, each in PROTOCOLS.items() if each.optimistic} == {
        "shuffled",
        "within-shuffled",
    }


def test_each_left_out_study_has_its_own_figures(examples):
    found = score(examples, "studies")
    assert found.balanced_accuracy.value > 0.95
    assert {name: np.sum(part.confusion) for name, part in found.left_out.items()} == {
        "one": 192,
        "two": 64,
    }


def test_the_seed_decides_the_folds_and_the_number_of_jobs_nothing(examples):
    def predict(seed, jobs):
        return judging.compare(examples, [LDA], "people", seed, jobs)[1][0]

    np.testing.assert_allclose(predict(0, 1).probabilities, predict(0, 2).probabilities, atol=1e-9)
    assert not np.array_equal(predict(0, 1).rows, predict(1, 1).rows)


def test_labels_shuffled_by_trial_score_chance_unless_windows_are_shuffled(tmp_path):
    # Each trial has a pupil size and a vergence of its own, by which it can be recognised.
    rng = np.random.default_rng(0)
    for person in range(3):
        table = sitting(person, ("alert",), trials=30, trial_s=5, rate_hz=30)
        trial = table["trial"].to_numpy()
        table.with_columns(
            pl.col("^.*pupil_mm$") + rng.uniform(0, 4, 30)[trial],
            pl.col("right_x_deg") + rng.uniform(0, 9, 30)[trial],
            fatigue=rng.permutation(["alert", "fatigued"] * 15)[trial],
        ).write_parquet(tmp_path / f"p{person}.parquet")
    method = Method.parse("summary:forest")
    examples = examples_of([tmp_path], method, window_s=2, stride_s=0.5)
    for protocol in ("people", "within-trials"):
        assert score(examples, protocol, method).balanced_accuracy.value == pytest.approx(
            0.5, abs=0.1
        )
    leaky = judging.compare(examples, [method], "shuffled", 0, most_folds=2)[0]
    assert leaky.scores[0].balanced_accuracy.value > 0.8


def test_abstentions_are_counted_and_not_scored(tmp_path):
    for person in range(2):
        lost = pl.when(pl.col("trial") > 0).then(pl.col("^(left|right).*$"))
        sitting(person).with_columns(lost).write_parquet(tmp_path / f"p{person}.parquet")
    found = score(examples_of([tmp_path]), "people")
    assert (found.answered, found.abstentions) == (28 / 32, {"eyes_lost": 4})
    assert np.sum(found.confusion) == 28


def test_a_fold_without_one_label_gives_no_answer(examples):
    found = score(replace(examples, task=np.array(["a", "b"])[examples.truth]), "tasks")
    assert (found.answered, found.balanced_accuracy.value) == (0, None)
    assert set(found.abstentions) == {"too_few_training_windows"}


def test_answers_for_one_label_put_no_result_on_a_card(examples):
    one_label = replace(examples, task=np.where(examples.trial == 0, "a", "b"))
    comparison, _ = judging.compare(one_label, [LDA], "tasks", 0)
    assert comparison.scores[0].answered > 0
    assert trainer.card_results(one_label, comparison) == []


def test_the_default_method_is_refitted_in_each_fold(tmp_path):
    names = {"alert": "external", "fatigued": "internal"}
    for person in range(2):
        table = sitting(person).with_columns(attention=pl.col("fatigue").replace(names))
        table.write_parquet(tmp_path / f"p{person}.parquet")
    default = judging.default_method("attention")
    corpus = Corpus.find([tmp_path], Selection(Labelling("attention"), 6))
    examples = judging.prepare(corpus, [default, default])
    assert score(examples, "people", default).balanced_accuracy.value > 0.9
    with pytest.raises(GazestateError, match="Only workload"):
        judging.default_method("fatigue")


def test_a_pattern_joins_the_files_of_one_person(tmp_path):
    for name in ("s1_morning", "s1_evening"):
        sitting(0).write_parquet(tmp_path / f"{name}.parquet")
    examples = examples_of([tmp_path], person_pattern=r"(s\d+)_[a-z]+\.")
    with pytest.raises(GazestateError, match="across people needs at least two"):
        PROTOCOLS["people"].folds(examples, 0)
