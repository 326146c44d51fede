"""The analysis of variance on people's cell means, and the differences between levels."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import special

from gazestate.offline.statistics.design import CellMeans
from gazestate.offline.statistics.differences import FLAT, holm, paired, unpaired
from gazestate_drivers.samples import Floats
from gazestate_models.features.series import Indices

_EFFECTS = {
    "effect": pl.String,
    **dict.fromkeys(("F", "df1", "df2", "p", "ges", "pes", "epsilon", "mse"), pl.Float64),
    "n": pl.Int64,
    "problem": pl.String,
}
_PAIRS = {
    **dict.fromkeys(("factor", "at", "kind", "a", "b"), pl.String),
    **dict.fromkeys(("n", "n_a", "n_b"), pl.Int64),
    **dict.fromkeys(("mean_a", "mean_b", "difference", "ci_low", "ci_high"), pl.Float64),
    **dict.fromkeys(("t", "df", "p", "p_holm", "dz", "g", "p_wilcoxon"), pl.Float64),
    **dict.fromkeys(("people_higher", "people_lower"), pl.Int64),
}
_UNTESTED = {name: math.nan for name, kind in _EFFECTS.items() if kind == pl.Float64}


class _Stratum(NamedTuple):
    """The contrasts of one term within people. All its effects share their error."""

    group_means: Floats  # (group, contrast)
    error_ss: float
    epsilon: float  # Greenhouse and Geisser's


def anova(cells: CellMeans) -> pl.DataFrame:
    """A row for each effect, as R's afex gives by default.

    That is type III sums of squares, degrees of freedom corrected after Greenhouse and Geisser,
    and generalised eta squared (`ges`) with every factor taken as manipulated.
    """
    design, n = cells.design, len(cells.means)
    shape = [len(cells.levels[name]) for name in design.between]
    group = np.ravel_multi_index(tuple(cells.groups.T), shape) if shape else np.zeros(n, int)
    sizes = np.bincount(group, minlength=math.prod(shape))
    effects = [(b, w) for w in _terms(design.within) for b in _terms(design.between) if b or w]
    problem = None
    if n <= len(sizes):
        problem = "too few people have a value in every cell"
    elif not sizes.all():
        problem = "a group has nobody with a value in every cell"
    if problem:
        rows = [_UNTESTED | {"problem": problem} for _ in effects]
    else:
        strata = {term: _stratum(cells, term, group, sizes) for term in _terms(design.within)}
        all_error_ss = sum(stratum.error_ss for stratum in strata.values())
        rows = [_test(cells, b, strata[w], sizes, all_error_ss) for b, w in effects]
    named = [
        row | {"effect": ":".join((*between, *within)), "n": n}
        for row, (between, within) in zip(rows, effects, strict=True)
    ]
    return pl.DataFrame(named, _EFFECTS)


def pairwise(cells: CellMeans) -> pl.DataFrame:
    """Each two levels of each factor: over all the other factors, then `at` each of their cells.

    A person's value is the mean of their cell means. `p_holm` corrects a factor's rows over all
    as one family, and its rows at the cells as another.
    """
    rows = []
    for factor in cells.design.factors:
        others = [name for name in cells.design.factors if name != factor]
        places = product(*(range(len(cells.levels[name])) for name in others))
        families: list[list[dict[str, int]]] = [[{}]]
        if others:
            families.append([dict(zip(others, place, strict=True)) for place in places])
        for family in families:
            found = [row for at in family for row in _pairs(cells, factor, at)]
            corrected = holm([row["p"] for row in found])
            rows += [row | {"p_holm": p} for row, p in zip(found, corrected, strict=True)]
    return pl.DataFrame(rows, _PAIRS)


def _terms(factors: Sequence[str]) -> list[tuple[str, ...]]:
    """The mean over all, the main effects, and then the interactions."""
    return [term for order in range(len(factors) + 1) for term in combinations(factors, order)]


def _contrasts(cells: CellMeans, factors: Sequence[str], term: Sequence[str]) -> Floats:
    """Orthonormal rows over the factors' cells: differences in `term`, and means over the rest."""
    rows: Floats = np.ones((1, 1))
    for name in factors:
        ones = np.ones((len(cells.levels[name]), 1))
        basis = np.linalg.qr(ones, mode="complete").Q.T  # the first row is constant
        rows = np.kron(rows, basis[1:] if name in term else basis[:1]).astype(float)
    return rows


def _stratum(cells: CellMeans, term: Sequence[str], group: Indices, sizes: Indices) -> _Stratum:
    scores = cells.means.reshape(len(group), -1) @ _contrasts(cells, cells.design.within, term).T
    group_means = np.eye(len(sizes))[group].T @ scores / sizes[:, None]
    residuals = scores - group_means[group]
    products = residuals.T @ residuals
    error_ss = float(products.trace())
    if error_ss <= FLAT**2 * (cells.means**2).sum():
        return _Stratum(group_means, 0.0, math.nan)
    return _Stratum(group_means, error_ss, error_ss**2 / (len(products) * (products**2).sum()))


def _test(
    cells: CellMeans, term: Sequence[str], stratum: _Stratum, sizes: Indices, all_error_ss: float
) -> dict[str, Any]:
    if not stratum.error_ss:
        return _UNTESTED | {"problem": "the values do not vary between people"}
    contrasts = _contrasts(cells, cells.design.between, term)
    estimates = contrasts @ stratum.group_means
    ss = float((estimates * np.linalg.solve((contrasts / sizes) @ contrasts.T, estimates)).sum())
    within_df = estimates.shape[1] * stratum.epsilon
    df1, df2 = len(contrasts) * within_df, (sizes.sum() - len(sizes)) * within_df
    mse = stratum.error_ss / df2
    f = ss / df1 / mse
    return {
        "F": f,
        "df1": df1,
        "df2": df2,
        "p": special.fdtrc(df1, df2, f),
        "ges": ss / (ss + all_error_ss),
        "pes": ss / (ss + stratum.error_ss),
        "epsilon": stratum.epsilon,
        "mse": mse,
    }


def _pairs(cells: CellMeans, factor: str, at: dict[str, int]) -> Iterator[dict[str, Any]]:
    levels, is_within = cells.levels[factor], factor in cells.design.within
    values = [_values(cells, at | {factor: index}) for index in range(len(levels))]
    place = ", ".join(f"{name}={cells.levels[name][index]}" for name, index in at.items())
    for a, b in combinations(range(len(levels)), 2):
        yield {
            "factor": factor,
            "at": place or None,
            "kind": "within" if is_within else "between",
            "a": str(levels[a]),
            "b": str(levels[b]),
            "n_a": len(values[a]),
            "n_b": len(values[b]),
            **(paired if is_within else unpaired)(values[a], values[b]),
        }


def _values(cells: CellMeans, at: dict[str, int]) -> Floats:
    """The mean, at these levels, of each person who is in them."""
    members = np.ones(len(cells.means), bool)
    for column, name in enumerate(cells.design.between):
        if name in at:
            members &= cells.groups[:, column] == at[name]
    means = cells.means[members][:, *(at.get(name, slice(None)) for name in cells.design.within)]
    return np.asarray(means.mean(axis=tuple(range(1, means.ndim))))
