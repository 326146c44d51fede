"""Where two curves differ: the cluster permutation test of Maris and Oostenveld (2007).

A cluster is a stretch in which t passes its two-sided limit with one sign, and its mass is the sum
of those t. Its p is the share of permutations whose largest mass, of either sign, is as large.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special

from gazestate.offline.statistics.differences import ALPHA, FLAT
from gazestate_drivers.samples import Floats
from gazestate_models.features.series import Indices

PERMUTATIONS = 5000  # a p of 0.05 is then within 0.006 of the exact one, 19 times in 20
CELLS_AT_ONCE = 100_000  # permutations times points; they then fit the processor's cache
ROUNDING = 1e-9  # a permutation that mirrors the data must count as just as large

_COLUMNS = {
    **dict.fromkeys(("start_s", "end_s", "p", "mass"), pl.Float64),
    **dict.fromkeys(("n_a", "n_b"), pl.Int64),
}


class _Stretches(NamedTuple):
    permutation: Indices
    first: Indices
    last: Indices
    mass: Floats


def clusters(
    a: Floats,
    b: Floats,
    times_s: Floats,
    paired: bool,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
) -> pl.DataFrame:
    """A row for every cluster of two sets of curves (person, time), whatever its p.

    Each time uses the people who have it. If `paired`, both have the same people in the same
    order, and signs are flipped; otherwise the groups are shuffled, and t has the pooled variance.
    Where there are no more permutations than asked for, all are made.
    """
    rng = np.random.default_rng(seed)
    if paired:
        curves = _not_empty(a - b)
        n_a = n_b = len(curves)
    else:
        a, b = _not_empty(a), _not_empty(b)
        curves, n_a, n_b = np.vstack((a, b)), len(a), len(b)
    if min(n_a, n_b) < 2:
        return pl.DataFrame(schema=_COLUMNS)
    weights = _signs(n_a, permutations, rng) if paired else _members(n_a, n_b, permutations, rng)

    test = _PointwiseTest(curves, paired)
    largest = np.zeros(len(weights))
    rows = max(CELLS_AT_ONCE // len(times_s), 1)
    for start in range(0, len(weights), rows):
        found = test.stretches(weights[start : start + rows])
        np.maximum.at(largest, start + found.permutation, np.abs(found.mass))
    seen = test.stretches(weights[:1])
    p = (largest >= np.abs(seen.mass)[:, None] * (1 - ROUNDING)).mean(axis=1)
    sizes = (np.full(len(p), n) for n in (n_a, n_b))
    columns = (times_s[seen.first], times_s[seen.last], p, seen.mass, *sizes)
    return pl.DataFrame(dict(zip(_COLUMNS, columns, strict=True)), _COLUMNS)


class _PointwiseTest:
    """No permutation changes a time's sum of squares, so t follows from the share explained."""

    def __init__(self, curves: Floats, paired: bool) -> None:
        self._paired = paired
        self._known = (~np.isnan(curves)).astype(float)
        self._counts = np.maximum(self._known.sum(axis=0), 1)
        centre = 0 if paired else np.nansum(curves, axis=0) / self._counts
        values = np.nan_to_num(curves - centre)
        lengths = np.linalg.norm(values, axis=0)
        self._df = self._counts - (1 if paired else 2)
        usable = (self._df > 0) & (lengths > FLAT * np.abs(centre))
        self._values = values / np.where(usable, lengths, np.inf)
        limit = special.stdtrit(self._df.clip(1), 1 - ALPHA / 2)
        self._least_explained = limit**2 / (limit**2 + self._df.clip(1))

    def stretches(self, weights: Floats) -> _Stretches:
        sums = weights @ self._values
        if self._paired:
            explained = sums**2 / self._counts
        else:
            in_a = weights @ self._known
            both_sizes = in_a * (self._counts - in_a)
            explained = sums**2 * self._counts / np.where(both_sizes, both_sizes, np.inf)
        cells = np.flatnonzero(explained > self._least_explained)
        permutation, point = np.divmod(cells, sums.shape[1])
        shares, signs = explained.take(cells), np.sign(sums.take(cells))
        t = signs * np.sqrt(self._df[point] * shares / np.maximum(1 - shares, FLAT))
        continues = (np.diff(cells, prepend=-2) == 1) & (np.diff(signs, prepend=0) == 0)
        firsts = np.flatnonzero(~continues | (point == 0))
        lasts = np.append(firsts, len(cells))[1:] - 1
        masses = np.add.reduceat(t, firsts)
        return _Stretches(permutation[firsts], point[firsts], point[lasts], masses)


def _not_empty(curves: Floats) -> Floats:
    return np.asarray(curves[~np.isnan(curves).all(axis=1)])


def _signs(n: int, permutations: int, rng: np.random.Generator) -> Floats:
    """(permutation, person), the first as it was. Flipping everyone changes nothing."""
    if 2 ** (n - 1) <= permutations:
        flipped = np.arange(2 ** (n - 1))[:, None] >> np.arange(n) & 1
    else:
        flipped = rng.integers(2, size=(permutations, n))
        flipped[0] = 0
    return np.asarray(1.0 - 2 * flipped)


def _members(n_a: int, n_b: int, permutations: int, rng: np.random.Generator) -> Floats:
    """(permutation, person) with 1 for the first group, the first as it was."""
    people = np.arange(n_a + n_b)
    if math.comb(len(people), n_a) <= permutations:
        return np.array([np.isin(people, chosen) for chosen in combinations(people, n_a)], float)
    members = np.tile(people < n_a, (permutations, 1)).astype(float)
    members[1:] = rng.permuted(members[1:], axis=1)
    return members
