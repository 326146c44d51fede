"""The pupil's mean course at each level of each factor, and when two courses differ."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from gazestate.offline import statistics
from gazestate.offline.study.effects import joined
from gazestate.offline.study.participant import Participant
from gazestate.offline.study.tables import Factors
from gazestate_drivers.samples import Floats

CURVE_SHARE = 0.9  # a curve ends where fewer of its trials still run
MAX_TESTED_STEPS = 600  # longer curves are tested in wider steps, which the slow pupil allows
SEED = 0
CURVES = {"condition": str, "relative_to": str, "time_s": float, "mean": float}
CURVES |= {"ci_low": float, "ci_high": float, "n": int, "factor": str}
CLUSTERS = {"a": str, "b": str, "start_s": float, "end_s": float, "p": float}
CLUSTERS |= {"factor": str, "relative_to": str, "p_uncorrected": float, "mass": float}


class Curve(NamedTuple):
    """The pupil as a share above `relative_to`, for each person who has this level."""

    factor: str
    level: str
    relative_to: str  # the column `pupil_reference` or `pupil_baseline`
    time_s: Floats
    people: list[str]
    values: Floats  # (people, steps)

    def thinned(self, width: int) -> "Curve":
        """In steps that are so many times as long."""
        time_s, values = (_means(each, width) for each in (self.time_s[None], self.values))
        return self._replace(time_s=time_s[0], values=values)

    def summary(self) -> tuple[Floats, Floats, Floats]:
        """The mean over people, the margin of its interval, and their number."""
        mean, counts = _mean_and_count(self.values)
        squares, _ = _mean_and_count((self.values - mean) ** 2)
        return mean, statistics.t_factor(counts) * np.sqrt(squares / (counts - 1).clip(1)), counts


def mean_curves(
    tested: pl.DataFrame, people: Sequence[Participant], factors: Factors, rate_hz: float
) -> list[Curve]:
    """Against the baseline too, unless that is everybody's reference anyway."""
    by_name, curves = {each.name: each for each in people}, []
    has_own_baseline = (tested["baseline"] == "window").any()
    for relative_to in ("pupil_reference", "pupil_baseline")[: 1 + has_own_baseline]:
        trials = tested.drop_nulls(relative_to)
        for factor, levels in factors.levels.items():
            for level in levels:
                if not len(own := trials.filter(pl.col(factor) == level)):
                    continue
                first_s = by_name[own["participant"][0]].first_s
                last_s = np.quantile(own["duration_s"], 1 - CURVE_SHARE)
                time_s = first_s + np.arange(round((last_s - first_s) * rate_hz)) / rate_hz
                means = {
                    name: _person_mean(by_name[name], rows, relative_to, factors, len(time_s))
                    for (name,), rows in own.group_by("participant", maintain_order=True)
                }
                values = np.array(list(means.values()))
                curves.append(Curve(factor, level, relative_to, time_s, list(means), values))
    return curves


def curve_table(curves: Sequence[Curve]) -> pl.DataFrame:
    tables = []
    for curve in curves:
        mean, margin, counts = curve.summary()
        values = (curve.level, curve.relative_to, curve.time_s, mean, mean - margin, mean + margin)
        named = dict(zip(CURVES, (*values, counts.astype(int), curve.factor), strict=True))
        tables.append(pl.DataFrame(named))
    return joined(tables, CURVES)


def cluster_table(curves: Sequence[Curve], factors: Factors) -> pl.DataFrame:
    """The significant clusters. `p` is multiplied by the number of the factor's pairs."""
    tables = []
    width = tested_width(curves)
    for factor in factors.levels:
        own = [curve.thinned(width) for curve in curves if curve.factor == factor]
        for b, a in combinations(own, 2):
            steps, is_paired = min(len(a.time_s), len(b.time_s)), factor in factors.within
            both = set(a.people) & set(b.people)
            of_a, of_b = (
                curve.values[
                    [curve.people.index(p) for p in sorted(both if is_paired else curve.people)],
                    :steps,
                ]
                for curve in (a, b)
            )
            if min(len(of_a), len(of_b)) < 2:
                continue
            found = statistics.clusters(of_a, of_b, a.time_s[:steps], paired=is_paired, seed=SEED)
            named = {"a": a.level, "b": b.level, "factor": factor, "relative_to": a.relative_to}
            found = found.with_columns(
                **{name: pl.lit(text) for name, text in named.items()},
                p=pl.col("p") * math.comb(len(own), 2),
                p_uncorrected="p",
            )
            tables.append(found.filter(pl.col("p") < statistics.ALPHA))
    return joined(tables, CLUSTERS)


def tested_width(curves: Sequence[Curve]) -> int:
    """How many steps of the epochs make one of the cluster test."""
    return math.ceil(max((len(each.time_s) for each in curves), default=1) / MAX_TESTED_STEPS)


def _person_mean(
    person: Participant, trials: pl.DataFrame, relative_to: str, factors: Factors, steps: int
) -> Floats:
    """Over the cells, each of which counts alike, as in the tests."""
    epochs = np.full((len(trials), steps), np.nan)
    for epoch, (row, level) in zip(
        epochs, trials.select("row", relative_to).iter_rows(), strict=True
    ):
        own = person.epochs[row][:steps]
        epoch[: len(own)] = own / level - 1
    cells = (
        trials.select(pl.struct("participant", *factors.within).rank("dense")).to_numpy().ravel()
    )
    means = np.array([_mean_and_count(epochs[cells == cell])[0] for cell in np.unique(cells)])
    return _mean_and_count(means)[0]


def _mean_and_count(rows: Floats) -> tuple[Floats, Floats]:
    """At each step, over the rows that have no gap there."""
    counts = np.isfinite(rows).sum(axis=0)
    return np.nansum(rows, axis=0) / np.where(counts, counts, np.nan), counts


def _means(rows: Floats, width: int) -> Floats:
    firsts = np.arange(0, rows.shape[1], width)
    sums = np.add.reduceat(np.nan_to_num(rows), firsts, axis=1)
    counts = np.add.reduceat(np.isfinite(rows).astype(int), firsts, axis=1)
    return np.asarray(sums / np.where(counts, counts, np.nan))
