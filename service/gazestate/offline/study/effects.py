"""The tests: effects, pairwise differences and correlations, each corrected within its family."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from gazestate.offline import statistics
from gazestate.offline.study.tables import Factors
from gazestate_drivers.samples import Floats

Tested = Mapping[str, pl.DataFrame]  # for each measure, the trials that its tests use

INTERVAL = {"ci_low": float, "ci_high": float}
# The columns that a table begins with, and has even without rows.
EFFECTS = {"measure": str, "effect": str, "F": float, "df1": float, "df2": float, "p": float}
PAIRED = {"measure": str, "a": str, "b": str, "n": int, "difference": float} | INTERVAL
CORRELATIONS = {"measure": str, "column": str, "n": int, "trials": int, "r": float} | INTERVAL


def cell_means(trials: pl.DataFrame, name: str, factors: Factors) -> statistics.CellMeans:
    """With the last level first, so that a difference is the harder less the easier."""
    own = trials.select("participant", *factors.levels, name)
    return statistics.cell_means(factors.sort(own).reverse(), name, factors.design)


def level_pairs(cells: statistics.CellMeans, factors: Factors) -> pl.DataFrame:
    """In the order of the factors and their levels, with the simple effects last."""
    order = pl.col("at").is_not_null(), pl.col("factor").cast(pl.Enum(list(factors.levels)))
    return statistics.pairwise(cells).reverse().sort(order, maintain_order=True)


def test_measures(
    tested: Tested, primary: Sequence[str], factors: Factors, units: Mapping[str, str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The effects and the comparisons.

    A primary effect is corrected for the primary measures, and a primary pair also for its factor's
    other pairs. The exploratory rows of each table are one family.
    """
    effects, pairs = [], []
    for name, trials in tested.items():
        if not factors.can_compare(trials):
            continue
        cells = cell_means(trials, name, factors)
        family = "primary" if name in primary else "exploratory"
        known = {"measure": pl.lit(name), "family": pl.lit(family)}
        effects.append(
            statistics.anova(cells).with_columns(**known, trials=pl.lit(len(trials), pl.Int64))
        )
        own = level_pairs(cells, factors).with_columns(**known, unit=pl.lit(units[name]))
        pairs.append(own if name in primary else own.filter(pl.col("at").is_null()))
    if not effects:
        empty = {"family": str, "p_holm": float}
        return pl.DataFrame(schema=EFFECTS | empty), pl.DataFrame(
            schema=PAIRED | empty | {"factor": str, "at": str}
        )
    is_primary = pl.col("family") == "primary"
    by_effect = pl.when(is_primary).then("effect")
    by_factor = pl.when(is_primary).then(pl.struct("factor", pl.col("at").is_null()))
    return (
        _corrected(joined(effects, EFFECTS), by_effect),
        _corrected(joined(pairs, PAIRED), by_factor),
    )


def correlate(kept: pl.DataFrame, names: Sequence[str], others: Sequence[str]) -> pl.DataFrame:
    rows = [
        {"measure": name, "column": other, **found}
        for other in others
        for name in names
        if (found := statistics.within_correlation(by_person(kept, other, name)))["n"]
    ]
    table = joined([pl.DataFrame(rows)], CORRELATIONS | {"p": float})
    return _corrected(table, pl.lit(0))


def by_person(trials: pl.DataFrame, x: str, y: str) -> list[tuple[Floats, Floats]]:
    """Two columns of each person's trials."""
    return [
        (own[x].cast(float).to_numpy(), own[y].cast(float).to_numpy())
        for own in trials.partition_by("participant")
    ]


def joined(tables: Sequence[pl.DataFrame], first: Mapping[str, type]) -> pl.DataFrame:
    """One table that begins with these columns, and has null for NaN."""
    return pl.concat([pl.DataFrame(schema=first), *tables], how="diagonal_relaxed").fill_nan(None)


def _corrected(table: pl.DataFrame, family: pl.Expr) -> pl.DataFrame:
    p_holm = np.full(len(table), np.nan)
    for rows in table.with_row_index("row").group_by(family.alias("key")).agg("row")["row"]:
        p_holm[rows] = statistics.holm(table["p"].to_numpy()[rows].tolist())
    return table.with_columns(p_holm=pl.Series(p_holm).fill_nan(None))
