"""What the study shows: differences, correlations, curves, and what else could explain them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gazestate.offline.study import statistics, tables
from gazestate.offline.study.columns import PUPIL, column
from gazestate.offline.study.measures import Row
from gazestate.offline.study.person import LEVELS, Person, mean_and_count
from gazestate.offline.study.plan import Plan
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.readers.text.cell_values import key_of
from gazestate_drivers.samples import Floats
from gazestate_models.sittings.trials import in_order

MAX_CONDITIONS = 8  # 28 pairs
CURVE_SHARE = 0.9  # a curve ends where fewer of its trials still run
# What can fake a pupil effect, and the least difference that matters: a share of the mean for
# those in `RELATIVE`, else in the column's unit.
CHECKS = {
    "luminance_cd_m2": 0.03,
    "gaze_x_deg": 1.0,
    "gaze_y_deg": 1.0,
    "gaze_eccentricity_deg": 1.0,
    "valid": 0.02,
    "order": 0.1,
    "duration_s": 0.1,
    "pupil_baseline": 0.03,
}
RELATIVE = {"luminance_cd_m2", "duration_s", "pupil_baseline"}


class Curve(NamedTuple):
    """The pupil as a share above `level`: the mean over people, with its interval."""

    condition: str
    level: str  # one of `LEVELS`
    time_s: Floats
    mean: Floats
    margin: Floats
    people: Floats


class Findings:
    """The study's tables, as lists of rows.

    `everybody` is all who had a file, and `people` names those with a trial that is `kept`.
    `order` has the conditions, `measures` the tested columns, and `pairs` each (a, b).
    """

    def __init__(self, people: Sequence[Person], plan: Plan) -> None:
        self.plan, self.everybody = plan, people
        self.exclusions = [each for person in people for each in person.exclusions]
        people = [person for person in people if person.rows]
        self.key = key_of(plan.labelling.name)
        self.trials, self._numeric = tables.trial_rows(people, self.key)
        self.kept = [row for row in self.trials if not row["excluded"]]
        labels, asked = {row["condition"] for row in self.trials}, plan.comparing.conditions
        if absent := [label for label in asked if label not in labels]:
            raise GazestateError(f"No trial is in the condition {absent[0]!r}. Check --labels.")
        self.order = in_order(labels, asked)
        self.is_numeric = len(labels) > 2 and tables.as_numbers(labels) is not None
        if self.key not in self._numeric:
            self.key = "condition"  # the column to correlate, if the conditions are numbers

        self.names = names = tables.measure_names(people[0].rows[0])
        self.conditions = tables.condition_rows(self.trials, [*names, *self._numeric], self.order)
        self.people = list(dict.fromkeys(row["participant"] for row in self.conditions))
        self.units = sorted({row["pupil_unit"] for row in self.kept} - {None})
        self.measures = self._measures([name for name in names if name not in tables.TEXTS])
        self.pairs = [(a, b) for b, a in combinations(self.order, 2)]
        self.pairs = self.pairs if len(self.order) <= MAX_CONDITIONS else []
        self.comparisons = _corrected(self._compare(self.measures))
        self.correlations = _corrected(
            [
                {"measure": name, "column": each, **found}
                for each in self._correlated()
                for name in self.measures
                if (found := statistics.within_correlation(self.by_person(each, name)))["n"]
            ]
        )
        checked = [name for name in CHECKS if len(self.units) < 2 or column(name).unit != PUPIL]
        self.checks: list[Row] = [
            row | {"differs": _differs(row)} for row in self._compare(checked)
        ]

    def means(self, name: str, condition: str) -> Floats:
        """For each of `people`; NaN if they have none."""
        return np.array([self._cells.get((p, condition), {}).get(name) for p in self.people], float)

    def by_person(self, x: str, y: str) -> list[tuple[Floats, Floats]]:
        """Two columns of each person's kept trials."""
        values = defaultdict(list)
        for row in self.kept:
            values[row["participant"]].append((row[x], row.get(y)))
        return [tuple(np.array(pairs, float).T) for pairs in values.values()]

    def unit(self, name: str) -> str:
        unit = column(name).unit
        return " or ".join(self.units) if unit == PUPIL else unit

    @cached_property
    def curves(self) -> list[Curve]:
        """Against the baseline too, unless that is everybody's reference anyway."""
        if not self.units or len(self.order) > MAX_CONDITIONS:
            return []
        has_own = any(row["baseline"] == "window" for row in self.kept)
        return [
            self._curve(people, condition, level)
            for level in LEVELS[: 1 + has_own]
            for condition in self.order
            if (people := [each for each in self.everybody if (condition, level) in each.curves])
        ]

    def _curve(self, people: Sequence[Person], condition: str, level: str) -> Curve:
        durations_s = [row["duration_s"] for row in self.kept if row["condition"] == condition]
        rate_hz, first_s = self.plan.measuring.epoch_rate, people[0].first_s
        count = round((np.quantile(durations_s, 1 - CURVE_SHARE) - first_s) * rate_hz)
        curves = [person.curves[condition, level][:count] for person in people]
        mean, counts = mean_and_count(curves)
        squares, _ = mean_and_count([(curve - mean[: len(curve)]) ** 2 for curve in curves])
        margin = statistics.t_factor(counts) * np.sqrt(squares / (counts - 1).clip(1))
        time_s = first_s + np.arange(len(mean)) / rate_hz
        return Curve(condition, level, time_s, mean, margin, counts)

    @cached_property
    def _cells(self) -> dict[tuple[str, str], Row]:
        return {(row["participant"], row["condition"]): row for row in self.conditions}

    def _measures(self, names: list[str]) -> list[str]:
        """Diameters in different units cannot be pooled, so their shares stand in."""
        asked = self.plan.comparing.measure
        if unknown := [name for name in asked or () if name not in (*names, *self._numeric)]:
            raise GazestateError(
                f"There is no measure {unknown[0]!r}. Choose from: {', '.join(names)}."
            )
        chosen = asked or tables.tested_by_default(names)
        if len(self.units) > 1:
            chosen = ["pupil_relative" if name == "pupil" else name for name in chosen]
            chosen = [name for name in chosen if column(name).unit != PUPIL]
        return [n for n in dict.fromkeys(chosen) if any(r.get(n) is not None for r in self.kept)]

    def _correlated(self) -> list[str]:
        possible = list(dict.fromkeys([self.key] * self.is_numeric + self._numeric))
        asked = [key_of(name) for name in self.plan.comparing.correlate or ()]
        if unknown := [name for name in asked if name not in possible]:
            raise GazestateError(
                f"The trials have no numeric column {unknown[0]!r} to correlate. "
                f"They have: {', '.join(possible) or 'none'}."
            )
        return asked or [name for name in possible if self.is_numeric or name != self.key]

    def _compare(self, names: Sequence[str]) -> list[Row]:
        units = {name: self.unit(name).replace("%", "share") for name in names}
        return [
            {"measure": name, "a": a, "b": b, **found, "unit": units[name]}
            for name in names
            for a, b in self.pairs
            if (found := statistics.paired(self.means(name, a), self.means(name, b)))["n"]
        ]


def _corrected(rows: list[Row]) -> list[Row]:
    corrected = statistics.holm([row["p"] for row in rows])
    return [row | {"p_holm": p} for row, p in zip(rows, corrected, strict=True)]


def _differs(row: Row) -> bool:
    """By enough to matter, and reliably or in everybody. Uncorrected, since it is a warning."""
    scale = abs(row["mean_a"] + row["mean_b"]) / 2 if row["measure"] in RELATIVE else 1
    in_all = max(row["people_higher"], row["people_lower"]) == row["n"]
    is_reliable = in_all or (not math.isnan(row["p"]) and row["p"] < statistics.ALPHA)
    return bool(is_reliable and abs(row["difference"]) >= CHECKS[row["measure"]] * scale)
