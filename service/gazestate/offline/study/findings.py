"""From the people's measured trials to all that the study shows."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from gazestate.offline.study import checks, columns, curves, effects, exclusions, tables
from gazestate.offline.study.participant import Exclusion, Participant
from gazestate.offline.study.plan import OWN_PREFIX, Plan
from gazestate.offline.study.tables import Factors
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.readers.text.keys import key_of

MAX_LEVELS = 8  # 28 pairs
HALF = "half of the range"  # the factor that stands for a rating in checks and figures


class Findings:
    """`everybody` had a file, `people` have trials, and no rule excludes the `kept` trials.

    `factors` are those compared. If the condition is a `rating`, it is correlated instead, and
    `factors` tells each person's lower values from their higher ones.
    """

    def __init__(
        self, everybody: Sequence[Participant], plan: Plan, omitted: Sequence[Exclusion] = ()
    ) -> None:
        self.plan, self.everybody = plan, everybody
        self.people = [each for each in everybody if len(each.trials)]
        trials, self.carried = tables.trial_table(self.people, plan)
        self.all_factors = Factors.of(trials, plan)
        chosen = (
            pl.col(n).is_in(own).fill_null(True) for n, own in self.all_factors.levels.items()
        )
        self.unchosen = len(trials) - len(trials := trials.filter(chosen))
        trials, excluded = exclusions.exclude(trials, everybody, self.all_factors, plan.rules)
        self.exclusions = [*omitted, *(e for each in everybody for e in each.exclusions), *excluded]

        regions = pl.concat(
            each.tables["regions"].with_columns(participant=pl.lit(each.name))
            for each in self.people
        )
        self.regions = regions["region"].unique(maintain_order=True).to_list()
        self.trials = tables.with_region_measures(trials, regions, plan.comparing.measure or ())
        self.kept = self.trials.filter(pl.col("excluded").is_null())
        self.units = self.kept["pupil_unit"].drop_nulls().unique().sort().to_list()
        self.factors, self.rating = self._factors()
        self.primary, exploratory = self._measures()

        self.tested = self._select(exploratory)
        units = {name: self.unit(name).replace("%", "share") for name in self.tested}
        compared = {} if self.rating else self.tested
        self.effects, self.comparisons = effects.test_measures(
            compared, self.primary, self.factors, units
        )
        self.correlations = effects.correlate(self.kept, self.primary, self._correlated())

        # The rest shows and checks the very trials of the test that leads the report.
        self.used = self.tested[self.primary[0]] if self.primary else self.kept
        shown = self.factors if len(self.used) else Factors({}, {})
        self.checks = checks.check(self.used, shown)
        self.curves = curves.mean_curves(self.used, self.people, shown, plan.measuring.epoch_rate)
        clustered = [each for each in self.curves if each.relative_to == self.clustered]
        self.clusters = curves.cluster_table([] if self.rating else clustered, shown)

    @property
    def clustered(self) -> str:
        """What the curves of the cluster test are relative to: the same as the leading measure."""
        is_from_baseline = set(self.primary[:1]) <= set(columns.FROM_BASELINE)
        has_own = (self.used["baseline"] == "window").any()
        return "pupil_baseline" if is_from_baseline and has_own else "pupil_reference"

    @property
    def has_cluster_test(self) -> bool:
        return not self.rating and any(len(curve.people) > 1 for curve in self.curves)

    @property
    def has_outside_reference(self) -> bool:
        """Everybody's is from a rest, and so does not hold what the trials did to the pupil."""
        kept = set(self.kept["participant"])
        return all(each.reference != "sitting" for each in self.people if each.name in kept)

    @property
    def passed_over(self) -> Counter[str]:
        """The trials that never reached the table, by rule."""
        listed = (each for person in self.everybody for each in person.exclusions)
        return Counter(each.rule for each in listed if each.what == "trial")

    def is_relative_to_sitting(self, name: str) -> bool:
        """Whether a measure is taken against a median that the trials themselves have set."""
        uses_reference = (
            name in columns.FROM_BASELINE and (self.kept["baseline"] == "reference").any()
        )
        needs_rest = uses_reference or name in ("pupil_relative", "workload.score")
        return needs_rest and not self.has_outside_reference

    def unit(self, name: str) -> str:
        unit = columns.measure(name).unit
        return " or ".join(self.units) if unit == columns.PUPIL else unit

    def _is_numeric(self, factor: str) -> bool:
        levels = pl.Series(self.all_factors.levels[factor], dtype=pl.String)
        return len(levels) > 2 and tables.as_numbers(levels).dtype.is_numeric()

    def _factors(self) -> tuple[Factors, str | None]:
        factors = self.all_factors.varying()
        is_too_many = any(len(levels) > MAX_LEVELS for levels in factors.levels.values())
        if (
            len(factors.levels) == 1
            and factors.within
            and self._is_numeric(name := min(factors.within))
        ):
            whole = exclusions.complete(self.kept, "valid", factors)["participant"].n_unique()
            if is_too_many or 2 * whole <= self.kept["participant"].n_unique():
                value, halves = pl.col(name).cast(float), (f"lower {name}", f"higher {name}")
                is_higher = value > value.mean().over("participant")
                half = pl.when(is_higher).then(pl.lit(halves[1])).otherwise(pl.lit(halves[0]))
                self.kept = self.kept.with_columns(half.alias(HALF))
                return Factors({HALF: halves}, {}), name
        return Factors({}, {}) if is_too_many else factors, None

    def _measures(self) -> tuple[list[str], list[str]]:
        """The primary ones and the exploratory ones."""
        names = [n for n, kind in self.trials.schema.items() if kind.is_numeric() and n != "row"]
        if asked := self.plan.comparing.measure:
            if unknown := [name for name in asked if name not in names]:
                of_regions = f", or as in {self.regions[0]}.dwell_s" if self.regions else ""
                raise GazestateError(
                    f"There is no measure {unknown[0]!r}. "
                    f"Choose from: {', '.join(names)}{of_regions}."
                )
            return list(dict.fromkeys(map(self._poolable, asked))), []
        own = [n for n in names if columns.measure(n).explored and n not in self.carried]
        explored = [self._poolable(name) for name in own if self.kept[name].count()]
        primary = [self._usual_primary()] if self.units else explored[:1]
        return primary, [name for name in explored if name not in primary]

    def _usual_primary(self) -> str:
        """People's pupils differ in size for reasons of their own, so groups need a share."""
        if not self.factors.between:
            return self._poolable("pupil")
        has_baselines = (self.kept["baseline"] == "window").all()
        return (
            "pupil_change_share"
            if has_baselines and not self.has_outside_reference
            else "pupil_relative"
        )

    def _poolable(self, name: str) -> str:
        """Diameters in different units cannot be pooled, so their shares stand in."""
        if len(self.units) < 2 or columns.measure(name).unit != columns.PUPIL:
            return name
        if name == "pupil":
            return "pupil_relative"
        raise GazestateError(
            f"Pupils are in {' and '.join(self.units)}, so {name} cannot be pooled. Test a share."
        )

    def _select(self, exploratory: Sequence[str]) -> dict[str, pl.DataFrame]:
        """The trials of each measure's test. What that leaves out joins the exclusions."""
        tested = {}
        for name in self.primary:
            tested[name] = exclusions.complete(self.kept, name, self.factors)
            self.exclusions += exclusions.left_out_of_test(
                self.kept, tested[name], name, self.factors
            )
        whole = exclusions.complete(self.kept, "valid", self.factors)
        for name in [] if self.rating else exploratory:
            tested[name] = exclusions.complete(self.kept, name, self.factors)
            self.exclusions += exclusions.left_out_of_exploring(whole, tested[name], name)
        return tested

    def _correlated(self) -> list[str]:
        """What was asked for, and a condition whose levels are numbers."""
        numeric = [name for name in self.all_factors.within if self._is_numeric(name)]
        possible = {key_of(n).removeprefix(OWN_PREFIX): n for n in (*self.carried, *numeric)}
        possible |= {key_of(name): name for name in possible.values()}
        asked = [key_of(name) for name in self.plan.comparing.correlate or ()]
        if unknown := [name for name in asked if name not in possible]:
            raise GazestateError(
                f"The trials have no numeric column {unknown[0]!r} to correlate. "
                f"They have: {', '.join((*self.carried, *numeric)) or 'none'}."
            )
        return list(dict.fromkeys([*numeric, *(possible[name] for name in asked)]))
