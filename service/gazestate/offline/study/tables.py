"""The people's trials as the study's tables: by trial, by person and condition, and by person."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from gazestate.offline.statistics import Design
from gazestate.offline.study import columns
from gazestate.offline.study.participant import Participant
from gazestate.offline.study.plan import OWN_PREFIX, Plan
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.readers.table import PERSON
from gazestate_drivers.readers.text.keys import key_of
from gazestate_models.sittings.trials import in_order, level_of

ROW = ("participant", "row")  # which tell a trial, since its name need not
SAID_ALREADY = {"trial", "file", *PERSON}
RESERVED = {*columns.TEXTS, *columns.MEASURES, "row", "start_s", "excluded", "trials", "made_by"}
SHOWN_REGIONS = 12  # in the report
CHECK_FIGURES = {"gaze": ("accuracy_deg", "rms_s2s_deg", "loss"), "effort": ("auc",)}


@dataclass(frozen=True)
class Factors:
    """Each factor's levels in their order, by the name of its column."""

    within: dict[str, tuple[str, ...]]
    between: dict[str, tuple[str, ...]]

    @classmethod
    def of(cls, trials: pl.DataFrame, plan: Plan) -> Self:
        """`--labels` chooses among the levels of each factor that has any of them."""
        asked = [level_of(each) for each in plan.comparing.levels]

        def levels_of(name: str) -> tuple[str, ...]:
            found = set(trials[name].drop_nulls())
            return in_order(found, [each for each in asked if each in found])

        within = {name: levels_of(name) for name in map(factor_column, plan.conditions)}
        between = {name: levels_of(name) for name in map(factor_column, plan.labelling.between)}
        known = {level for each in (*within.values(), *between.values()) for level in each}
        if absent := [each for each in asked if each not in known]:
            raise GazestateError(f"No trial is in the condition {absent[0]!r}. Check --labels.")
        return cls(within, between)

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        return self.within | self.between

    @property
    def design(self) -> Design:
        return Design(tuple(self.within), tuple(self.between), "participant")

    def varying(self) -> Self:
        """Those that have something to compare."""
        both = (self.within, self.between)
        return type(self)(*({n: own for n, own in each.items() if len(own) > 1} for each in both))

    def can_compare(self, trials: pl.DataFrame) -> bool:
        """There is a factor, and these trials have two levels of each."""
        return bool(self.levels) and all(trials[name].n_unique() > 1 for name in self.levels)

    def sort(self, table: pl.DataFrame, *first: pl.Expr) -> pl.DataFrame:
        places = [pl.col(name).cast(pl.Enum(levels)) for name, levels in self.levels.items()]
        return table.sort(*first, *places, maintain_order=True)


def factor_column(name: str) -> str:
    return OWN_PREFIX + name if name in RESERVED else name


def trial_table(people: Sequence[Participant], plan: Plan) -> tuple[pl.DataFrame, list[str]]:
    """Every trial with its levels, and the names of the numeric columns that it brought along."""
    frames = [each.trials.with_row_index("row").cast({"row": int}) for each in people]
    measured = pl.concat(frames, how="diagonal")
    measured = measured.select(columns.in_order(measured.columns))
    measured = measured.with_columns(pl.col(r"^.*\.forced$").fill_null(0))

    found = [(person, trial) for person in people for trial in person.found]
    levels = {name: [trial.levels[name] for _, trial in found] for name in plan.conditions}
    groups = {name: [p.groups.get(name) for p, _ in found] for name in plan.labelling.between}
    factors = pl.DataFrame(
        pl.Series(factor_column(name), cells, pl.String)
        for name, cells in (levels | groups).items()
    )
    if "condition" not in factors.columns:
        cell = pl.concat_str(factors.columns[: len(levels) or None], separator=" / ")
        factors = factors.select(cell.alias("condition"), pl.all())

    said = SAID_ALREADY | {key_of(name) for name in levels | groups}
    ours = {*RESERVED, *measured.columns, *factors.columns}
    keys = dict.fromkeys(key for _, trial in found for key in trial.columns if key not in said)
    carried = [
        as_numbers(
            pl.Series(
                OWN_PREFIX * (key in ours) + key, [t.columns.get(key) for _, t in found], pl.String
            )
        )
        for key in keys
    ]
    table = measured.select(
        "participant", "trial", *factors, pl.exclude("participant", "trial"), *carried
    )
    return table, [each.name for each in carried if each.dtype.is_numeric()]


def as_numbers(texts: pl.Series) -> pl.Series:
    """Unchanged unless each is a number or missing. `007` is a name."""
    numbers = texts.cast(float, strict=False)
    if numbers.null_count() > texts.null_count() or texts.str.contains(r"^0\d").any():
        return texts
    whole = texts.cast(int, strict=False)
    return whole if whole.null_count() == texts.null_count() else numbers.fill_nan(None)


def with_region_measures(
    trials: pl.DataFrame, regions: pl.DataFrame, names: Sequence[str]
) -> pl.DataFrame:
    """With a column for each of these names that is REGION.MEASURE."""
    for name in dict.fromkeys(names):
        region, _, part = name.rpartition(".")
        own = regions.filter(region=region)
        if part in columns.OF_REGIONS and len(own) and name not in trials.columns:
            values = own.select(*ROW, pl.col(part).cast(float).alias(name))
            trials = trials.join(values, on=ROW, how="left", maintain_order="left")
    return trials


def long_table(
    name: str, people: Sequence[Participant], trials: pl.DataFrame, factors: Factors
) -> pl.DataFrame:
    """The regions or an export, with each row's trial. Excluded trials are there, and say so."""
    own = [each.tables[name].with_columns(participant=pl.lit(each.name)) for each in people]
    table = pl.concat(own, how="diagonal")
    keys = list(dict.fromkeys(["participant", "trial", "condition", *factors.levels, "excluded"]))
    table = table.rename({key: OWN_PREFIX + key for key in keys[1:] if key in table.columns})
    how = "left" if name == "markers" else "inner"  # a marker need not lie in a trial
    joined = table.join(trials.select("row", *keys), on=ROW, how=how, maintain_order="left")  # type: ignore[arg-type]
    groups = [pl.col(group).drop_nulls().first().over("participant") for group in factors.between]
    return joined.with_columns(groups).select(*keys, pl.exclude("row", *keys))


def region_summary(regions: pl.DataFrame) -> pl.DataFrame:
    """Means over the kept trials of each condition, for the regions with the longest dwell."""
    kept = regions.filter(pl.col("excluded").is_null())
    longest = (
        kept.group_by("region")
        .agg(pl.col("dwell_s").sum())
        .top_k(SHOWN_REGIONS, by=["dwell_s", "region"])
    )
    return (
        kept.join(longest, on="region", how="semi")
        .group_by("region", "condition")
        .agg(
            pl.col("dwell_s", "fixations", "first_look_s", "pupil_relative").mean(),
            trials=pl.len(),
            looked=pl.col("first_look_s").count(),
        )
        .sort("region", "condition")
    )


def condition_table(kept: pl.DataFrame, factors: Factors, carried: Sequence[str]) -> pl.DataFrame:
    """The mean of each person's kept trials in each condition."""
    keys = list(dict.fromkeys(["participant", "condition", *factors.levels]))
    texts = ("pupil_unit", "baseline")
    names = [
        name
        for name, kind in kept.schema.items()
        if name in (*texts, *carried) or (kind.is_float() and name != "start_s")
    ]
    means = (pl.col(name).first() if name in texts else pl.col(name).mean() for name in names)
    table = kept.group_by(keys, maintain_order=True).agg(pl.len().cast(int).alias("trials"), *means)
    people = pl.Enum(kept["participant"].unique(maintain_order=True))
    return factors.sort(table, pl.col("participant").cast(people))


def people_table(
    people: Sequence[Participant], trials: pl.DataFrame, factors: Factors
) -> pl.DataFrame:
    """Everybody who had a file, with the result of their check if anybody has one."""
    summary = trials.group_by("participant").agg(
        *(pl.col(group).first() for group in factors.between),
        pl.len().cast(int).alias("trials"),
        pl.col("excluded").is_null().sum().cast(int).alias("kept"),
        pl.col("valid", "pupil_valid").mean(),
        pl.col("pupil_unit", "pupil_reference", "baseline").first(),
    )
    rows = [
        {
            "participant": each.name,
            "files": len(each.files),
            "rate_hz": each.rate_hz,
            "reference": each.reference,
            **_check_columns(each),
        }
        for each in people
    ]
    table = pl.DataFrame(rows, infer_schema_length=None)
    table = table.join(summary, on="participant", how="left", maintain_order="left")
    first = ("participant", *factors.between, "files", "trials", "kept", "valid", "pupil_valid")
    then = ("rate_hz", "pupil_unit", "pupil_reference", "baseline")
    return table.with_columns(pl.col("trials", "kept").fill_null(0)).select(
        *first, *then, pl.exclude(*first, *then)
    )


def _check_columns(person: Participant) -> dict[str, str | float | None]:
    row: dict[str, str | float | None] = {}
    for name, part in (person.check.parts if person.check else {}).items():
        row[f"check_{name}"] = part.verdict
        row |= {f"check_{name}_{each}": getattr(part, each) for each in CHECK_FIGURES.get(name, ())}
    return row
