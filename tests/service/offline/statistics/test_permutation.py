import numpy as np
import polars as pl
import pytest
from scipy import stats

from gazestate.offline.statistics import clusters
from tests import needs

TIMES_S = np.arange(80) / 10


def wandering(rng, people):
    return rng.normal(size=(people, len(TIMES_S))).cumsum(axis=1) / 10


def arithmetic_curves(shared):
    """Each person's mean pupil at rest and while multiplying, against the trial's start."""
    curves = {"high": [], "low": []}
    for path in sorted((shared / "corpora" / "arithmetic").glob("*.parquet")):
        table = pl.read_parquet(path).with_columns(trial=pl.col("workload").rle_id())
        for label, people in curves.items():
            seen = table.filter(pl.col("left_pupil_au") > 0, workload=label)
            trials = np.log(
                [
                    np.interp(trial["t"][0] + TIMES_S, trial["t"], trial["left_pupil_au"])
                    for trial in seen.partition_by("trial")
                ]
            )
            people.append((trials - trials[:, :5].mean(axis=1, keepdims=True)).mean(axis=0))
    return np.array(curves["high"]), np.array(curves["low"])


@pytest.mark.parametrize(("paired", "people"), [(True, 11), (True, 18), (False, 18)])
def test_clusters_are_mnes_on_real_pupils(shared, paired, people):
    mne = needs.module("mne.stats")
    a, b = (curves[:people] for curves in arithmetic_curves(shared))
    options = {"n_permutations": 2000, "seed": 0, "verbose": "error"}
    if paired:
        t, theirs, p, _ = mne.permutation_cluster_1samp_test(a - b, **options)
    else:
        a, b = a[:10], b[10:]
        # With a signed t between groups, MNE's null has the positive clusters only.
        t = mne.ttest_ind_no_p(a, b)
        options |= {"stat_fun": lambda *groups: np.abs(mne.ttest_ind_no_p(*groups)), "tail": 1}
        limit = stats.t.ppf(0.975, people - 2)
        _, theirs, p, _ = mne.permutation_cluster_test([a, b], limit, **options)
    expected = sorted(
        (TIMES_S[at][0], TIMES_S[at][-1], t[at].sum(), each)
        for at, each in zip(theirs, p, strict=True)
    )
    found = clusters(a, b, TIMES_S, paired).select("start_s", "end_s", "mass", "p").to_numpy()
    assert found[:, :3] == pytest.approx(np.array(expected)[:, :3])
    assert found[:, 3] == pytest.approx(np.array(expected)[:, 3], abs=0.03)
    assert found[:, 3].min() < 0.05


@pytest.mark.parametrize("paired", [True, False])
def test_a_difference_is_found_where_it_is_although_points_are_missing(paired):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 14, len(TIMES_S)))
    a[:, 20:40] += 4
    a[:, 40:50] -= 4
    a[rng.random(a.shape) < 0.1] = a[0] = b[:, 70] = np.nan
    found = clusters(a, b, TIMES_S, paired).filter(pl.col("p") < 0.05)
    assert found.select("start_s", "end_s").rows() == [(2.0, 3.9), (4.0, 4.9)]
    t = (stats.ttest_rel if paired else stats.ttest_ind)(a[:, :50], b[:, :50], nan_policy="omit")
    expected = [t.statistic[20:40].sum(), t.statistic[40:].sum()]
    assert found["mass"].to_list() == pytest.approx(expected)
    assert found["n_a"][0] == 13


@pytest.mark.parametrize("paired", [True, False])
def test_without_a_difference_one_run_in_twenty_has_a_cluster(paired):
    rng, runs = np.random.default_rng(1), []
    for seed in range(800):
        a, b = wandering(rng, 12), wandering(rng, 12 if paired else 8)
        runs.append((clusters(a, b, TIMES_S, paired, 200, seed)["p"] <= 0.05).any())
    assert 0.025 < np.mean(runs) < 0.08


def test_few_people_get_the_exact_p_and_many_the_same_for_one_seed():
    rng = np.random.default_rng(2)
    a, b = wandering(rng, 4) + 50, wandering(rng, 4)
    assert clusters(a, b, TIMES_S, True)["p"].to_list() == [2 / 16]
    assert clusters(a, b, TIMES_S, False)["p"].to_list() == [2 / 70]
    a, b = wandering(rng, 20) + 0.3, wandering(rng, 20)
    assert clusters(a, b, TIMES_S, True).equals(clusters(a, b, TIMES_S, True))
    assert not clusters(a, b, TIMES_S, True).equals(clusters(a, b, TIMES_S, True, seed=1))


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("people", [0, 1, 5])
def test_curves_that_are_alike_or_too_few_have_no_clusters(paired, people):
    curves = np.full((people, len(TIMES_S)), 0.1)
    assert clusters(curves, curves, TIMES_S, paired).is_empty()
