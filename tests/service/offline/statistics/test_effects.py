from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

from gazestate.offline.statistics import Design, anova, cell_means, pairwise
from gazestate_drivers.errors import GazestateError

HERE = Path(__file__).parent
TRIALS = pl.read_csv(HERE / "trials.csv")
AFEX = pl.read_csv(HERE / "afex.csv").fill_null("").partition_by("within", "between", as_dict=True)
MIXED = Design(within=("A",), between=("G",))


def effects(trials, design):
    return anova(cell_means(trials, "value", design))


@pytest.mark.parametrize(("within", "between"), AFEX)
def test_the_anova_is_afexs(within, between):
    expected = AFEX[within, between].drop("within", "between")
    shuffled = TRIALS.sample(fraction=1, shuffle=True, seed=0)
    found = effects(shuffled, Design(tuple(within.split()), tuple(between.split())))
    assert found["effect"].to_list() == expected["effect"].to_list()
    for name in expected.columns[1:]:
        assert found[name].to_list() == pytest.approx(expected[name].to_list(), rel=1e-6), name


def test_with_shuffled_labels_one_effect_in_twenty_is_significant():
    rng, design = np.random.default_rng(0), Design(("C",), ("G",))
    cells, p = cell_means(TRIALS, "value", design), []
    for _ in range(500):
        rng.permuted(cells.means, axis=1, out=cells.means)
        rng.shuffle(cells.groups)
        p.append(anova(cells)["p"].to_numpy())
    assert np.mean(np.array(p) < 0.05, axis=0) == pytest.approx(0.05, abs=0.03)


def test_people_with_an_empty_cell_or_no_group_are_named_and_left_out():
    def of(person):
        return pl.col("person") == person

    trials = TRIALS.with_columns(
        value=pl.when(of("p02") & (pl.col("A") == "a1")).then(np.nan).otherwise("value"),
        G=pl.when(~of("p09")).then("G"),
    )
    cells = cell_means(trials, "value", MIXED)
    assert cells.left_out == ["p02", "p09"]
    assert anova(cells).equals(effects(TRIALS.filter(~of("p02"), ~of("p09")), MIXED))


@pytest.mark.parametrize(
    ("value", "problem"),
    [
        (pl.lit(None), "too few people"),
        (pl.when(pl.col("G") != "fixed").then("value"), "a group has nobody"),
        (pl.lit(0.1), "do not vary"),
    ],
)
def test_what_cannot_be_tested_says_why(value, problem):
    cells = cell_means(TRIALS.with_columns(value=value), "value", MIXED)
    found = anova(cells)
    assert found["p"].is_nan().all()
    assert found["problem"].str.contains(problem).all()
    assert pairwise(cells).filter(b="fixed")["p"].is_nan().all()


def test_a_design_that_the_trials_do_not_have_is_refused():
    with pytest.raises(GazestateError, match="p01 has more than one `A`"):
        cell_means(TRIALS, "value", Design(between=("A",)))
    with pytest.raises(GazestateError, match="only the level `a1`"):
        cell_means(TRIALS.filter(A="a1"), "value", MIXED)


def test_pairs_are_compared_over_the_other_factors_and_at_each_of_their_levels():
    def means(**at):
        people = TRIALS.filter(**at).group_by("person", maintain_order=True)
        return people.agg(pl.col("value").mean())["value"]

    found = pairwise(cell_means(TRIALS, "value", MIXED))
    assert len(found) == 3 + 2 * 3 + 1 + 3
    over_all = found.filter(pl.col("at").is_null())
    for row, test in (
        (over_all.filter(factor="A"), stats.ttest_rel(means(A="a1"), means(A="a2"))),
        (
            found.filter(at="G=yoked"),
            stats.ttest_rel(means(A="a1", G="yoked"), means(A="a2", G="yoked")),
        ),
        (
            over_all.filter(a="adaptive", b="fixed"),
            stats.ttest_ind(means(G="adaptive"), means(G="fixed"), equal_var=False),
        ),
        (
            found.filter(at="A=a2", a="yoked"),
            stats.ttest_ind(means(A="a2", G="yoked"), means(A="a2", G="fixed"), equal_var=False),
        ),
    ):
        expected = (test.pvalue, *test.confidence_interval())
        assert row.select("p", "ci_low", "ci_high").row() == pytest.approx(expected)
    groups = over_all.filter(factor="G")
    assert groups["p_holm"].min() == pytest.approx(min(3 * groups["p"].min(), 1))
