import math

import numpy as np
import pytest
from scipy import stats

from gazestate.offline.statistics import holm, paired, unpaired


def test_a_paired_test_gives_the_textbook_values():
    """Student's sleep data, as R's t.test reports it. The last person has only one value."""
    first = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0, np.nan])
    second = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4, 9.0])
    found = paired(second, first)
    expected = {"n": 10, "difference": 1.58, "ci_low": 0.7001, "ci_high": 2.4599, "t": 4.0621}
    expected |= {"p": 0.002833, "dz": 1.2846, "people_higher": 9, "people_lower": 0}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("a", [[], [3.0], [2.1, 3.1, 4.1]])
def test_too_little_gives_no_test(a):
    assert math.isnan(paired(np.array(a), np.array(a) - 0.1)["p"])


def test_holm_counts_only_the_tests_that_were_made():
    corrected = holm([0.04, math.nan, 0.01, 0.03, 0.6])
    assert corrected == pytest.approx([0.09, math.nan, 0.04, 0.09, 0.6], nan_ok=True)


@pytest.mark.parametrize(("n", "decimals"), [(6, 9), (40, 9), (10, 0), (300, 1)])
def test_the_signed_rank_test_is_scipys_with_ties_and_zeros_too(n, decimals):
    differences = np.random.default_rng(n).normal(0.3, 1.5, n).round(decimals)
    found = paired(differences, np.zeros(n))["p_wilcoxon"]
    assert found == pytest.approx(stats.wilcoxon(differences).pvalue)


def test_groups_get_welchs_test_and_hedges_g():
    rng = np.random.default_rng(0)
    a, b = rng.normal(1, 3, 7), rng.normal(0, 1, 12)
    found, test = unpaired(np.append(a, np.nan), b), stats.ttest_ind(a, b, equal_var=False)
    assert [found[name] for name in ("t", "df", "p", "ci_low", "ci_high")] == pytest.approx(
        [test.statistic, test.df, test.pvalue, *test.confidence_interval()]
    )
    cohens_d = stats.ttest_ind(a, b).statistic * math.sqrt(1 / 7 + 1 / 12)
    assert found["g"] == pytest.approx(cohens_d * (1 - 3 / (4 * 17 - 1)), rel=1e-3)
    assert math.isnan(unpaired(a[:1], b)["p"])
    assert math.isnan(unpaired(np.ones(3), np.ones(4))["p"])
