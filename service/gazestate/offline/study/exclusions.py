"""The rules that leave trials and people out, of every test or of one measure's."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import polars as pl

from gazestate.offline.study import columns
from gazestate.offline.study.participant import Exclusion, Participant
from gazestate.offline.study.plan import Rules
from gazestate.offline.study.tables import Factors
from gazestate_drivers.errors import GazestateError

POOR = ("min_duration", "min_valid")  # the rules that count towards `max_excluded`


def exclude(
    trials: pl.DataFrame, people: Sequence[Participant], factors: Factors, rules: Rules
) -> tuple[pl.DataFrame, list[Exclusion]]:
    """The trials with a column `excluded`, which has the rule that each fails."""
    named, person = rules.exclude or [], pl.col("participant")
    full_name = pl.concat_str(person, "trial", separator=":")
    names = set(trials.select(full_name).to_series())
    if unknown := set(named) - names - {each.name for each in people}:
        raise GazestateError(f"--exclude {min(unknown)} names no trial. Write as in {min(names)}.")

    others = {each.name: each.other_pupils for each in people}
    other_pupil = [others[name][row] for name, row in trials.select(person, "row").iter_rows()]
    seen = pl.when(pl.col("pupil_unit").is_null()).then("valid").otherwise("pupil_valid")
    of_trial = _first(
        exclude=full_name.is_in(named),
        min_duration=pl.col("duration_s") < rules.min_duration,
    ).fill_null(pl.when(seen < rules.min_valid).then(pl.col("other_pupil").fill_null("min_valid")))
    poor = pl.col("rule").is_in(POOR).sum().over(person)
    of_person = _first(
        exclude=person.is_in(named),
        no_group=pl.any_horizontal(False, *(pl.col(name).is_null() for name in factors.between)),
        max_excluded=poor > rules.max_excluded * pl.len().over(person),
    )
    left = pl.col("rule").is_null().sum().over(person, *factors.within)
    is_too_few = pl.col("whole").is_null() & (pl.col("left") < rules.min_trials)
    judged = (
        trials.with_columns(other_pupil=pl.Series(other_pupil, dtype=pl.String))
        .select(
            "participant",
            "trial",
            "condition",
            "file",
            "duration_s",
            "pupil_unit",
            *(n for n in factors.levels if n != "condition"),
            seen=seen,
            rule=of_trial,
        )
        .with_columns(whole=of_person, poor=poor, total=pl.len().over(person), left=left)
        .with_columns(pl.col("rule").fill_null(_first(min_trials=is_too_few)))
    )

    found = []
    for (name,), own in judged.group_by(person, maintain_order=True):
        if (first := own.row(0, named=True))["whole"]:
            reason = _reason(first["whole"], first, factors)
            found.append(Exclusion("person", name, None, None, None, first["whole"], reason))
        for row in own.drop_nulls("rule").iter_rows(named=True):
            found.append(_of_trial(row, row["rule"], _reason(row["rule"], row, factors)))
    return trials.with_columns(excluded=judged["rule"].fill_null(judged["whole"])), found


def complete(kept: pl.DataFrame, name: str, factors: Factors) -> pl.DataFrame:
    """The trials that a measure's test uses: those with a value, of people who fill every cell."""
    cells = math.prod(map(len, factors.within.values()))
    filled = pl.struct("participant", *factors.within).n_unique().over("participant")
    return kept.drop_nulls(name).filter(filled == cells)


def left_out_of_test(
    kept: pl.DataFrame, tested: pl.DataFrame, name: str, factors: Factors
) -> Iterator[Exclusion]:
    """Each kept trial that has no value of a primary measure, and each person left incomplete."""
    for row in kept.filter(pl.col(name).is_null()).iter_rows(named=True):
        if name in columns.FROM_BASELINE and row["pupil_baseline"] is None:
            why = (
                "no_baseline",
                "Its baseline lies in another trial, or in a gap too long to bridge.",
            )
        else:
            why = "no_value", f"It has no {name}."
        yield _of_trial(row, *why)._replace(measure=name)
    people = set(tested["participant"])
    for (person,), own in kept.group_by("participant", maintain_order=True):
        if person not in people:
            cell = _empty_cell(own.drop_nulls(name), factors)
            reason = f"No trial with {name} is left{f' in “{cell}”' if cell else ''}."
            yield Exclusion("person", person, None, cell or None, None, "empty_cell", reason, name)


def left_out_of_exploring(
    kept: pl.DataFrame, tested: pl.DataFrame, name: str
) -> Iterator[Exclusion]:
    """The same in one line, for an exploratory measure."""
    people = kept["participant"].unique(maintain_order=True)
    absent = [person for person in people if person not in set(tested["participant"])]
    if len(tested) < len(kept):
        reason = f"{kept[name].null_count()} of {len(kept)} trials have no {name}."
        if absent:
            reason += f" Its test is without {', '.join(absent) if len(tested) else 'anybody'}."
        yield Exclusion("measure", None, None, None, None, "no_value", reason, name)


def _empty_cell(trials: pl.DataFrame, factors: Factors) -> str:
    filled = set(trials.select(list(factors.within)).iter_rows())
    cells = product(*factors.within.values())
    return " / ".join(next((cell for cell in cells if cell not in filled), ()))


def _first(**rules: pl.Expr) -> pl.Expr:
    """The name of the first that holds, else null."""
    return pl.coalesce(pl.when(holds).then(pl.lit(name)) for name, holds in rules.items())


def _of_trial(row: Mapping[str, Any], rule: str, reason: str) -> Exclusion:
    place = (row[key] for key in ("participant", "trial", "condition", "file"))
    return Exclusion("trial", *place, rule, reason)  # type: ignore[call-arg]


def _reason(rule: str, row: Mapping[str, Any], factors: Factors) -> str:
    signal = "a pupil" if row["pupil_unit"] else "gaze"
    lacking = " and ".join(name for name in factors.between if not row[name])
    return {
        "exclude": "Excluded by name.",
        "min_duration": f"It lasts only {row['duration_s']:.2f} s.",
        "min_valid": f"Only {row['seen']:.0%} of it has {signal}.",
        "other_eye": "It has only the other eye, and the two were never recorded together.",
        "other_unit": f"Its pupil is not in {row['pupil_unit']}, as the person's others are.",
        "no_group": f"Nothing gives their {lacking}.",
        "max_excluded": f"{row['poor']} of {row['total']} trials are excluded.",
        "min_trials": f"Only {row['left']} left in this condition.",
    }[rule]
