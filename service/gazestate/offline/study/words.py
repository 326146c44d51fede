"""The findings in plain sentences."""

from collections import Counter
from typing import NamedTuple

import polars as pl

from gazestate.offline.statistics import ALPHA
from gazestate.offline.study import numerals
from gazestate.offline.study.checks import CONFOUNDS
from gazestate.offline.study.columns import measure
from gazestate.offline.study.findings import MAX_LEVELS, Findings
from gazestate.offline.study.measures import Row
from gazestate.offline.study.numerals import count, fixed, listed, p_is, people
from gazestate_models.sittings.trials import describe_ends

SLOW_HZ = 100  # below this, a small saccade has too few samples
MAX_SAID_PAIRS = 3
IN_BLOCKS = 0.5  # of the sitting: how far apart two conditions lie if one wholly precedes the other
NO_PROOF = "This does not show that there is no effect."
UNTESTED = "A test needs more people, who differ from each other."


class Statement(NamedTuple):
    claim: str
    detail: str  # the figures behind it


def headline(findings: Findings) -> Statement:
    """The leading measure's result. With several effects, `statements` has each one's figures."""
    if not (rows := _leading_effects(findings)):
        rated = findings.correlations.filter(column=findings.rating or "")
        if len(rated):
            return _correlation(findings, rated.row(0, named=True))
        return Statement("The conditions could not be compared.", _why_not(findings))
    if len(rows) == 1:
        return _effect(findings, rows[0])
    clear = [row["effect"] for row in rows if _is_clear(row)]
    title, factors = _title(rows[0]["measure"]), findings.factors.levels
    crossed = [name for name in clear if name not in factors]
    if not (mains := [name for name in factors if name in clear]):
        claim = f"The {title} did not clearly differ by {listed(list(factors), 'or')} alone"
    else:
        claim = f"The {title} differed by {listed(mains)}"
        if others := [name for name in factors if name not in mains]:
            claim += f", but not clearly by {listed(others, 'or')}"
    if not crossed:
        return Statement(f"{claim.removesuffix(' alone')}. There is no clear interaction.", "")
    interacting = [name for name in factors if any(name in _parts(findings, c) for c in crossed)]
    return Statement(
        f"{claim}. There is an interaction of {listed(interacting)}.",
        "Where factors interact, read each one's own effect as an average that hides differences.",
    )


def statements(findings: Findings) -> list[Statement]:
    """The primary results that the headline does not give in full."""
    effects = findings.effects.filter(family="primary").to_dicts()
    found = [_effect(findings, row) for row in effects]
    found += [_correlation(findings, row) for row in findings.correlations.to_dicts()]
    return [each for each in found if each != headline(findings)]


def summary(findings: Findings) -> list[str]:
    """The same as lines of text."""
    return [*filter(None, headline(findings)), *map(" ".join, statements(findings))]


def explored(findings: Findings) -> str:
    """Which exploratory measures show an effect."""
    clear = findings.effects.filter(pl.col("p_holm") < ALPHA, family="exploratory")
    by_effect = clear.group_by("effect", maintain_order=True).agg("measure").iter_rows()
    parts = [
        f"{effect} shows in {listed([_title(n) for n in names])}" for effect, names in by_effect
    ]
    return f"After correction, {'; '.join(parts) or 'none shows an effect'}."


def used(findings: Findings) -> str:
    """By the test that leads the report."""
    trials = count(len(findings.trials), "trial")
    tested = findings.used["participant"].n_unique()
    return f"{len(findings.used)} of {trials}, from {tested} of {people(len(findings.everybody))}"


def leading_pair(findings: Findings) -> Row | None:
    """The first factor's last level against its first."""
    if findings.comparisons.is_empty():
        return None
    factor, levels = next(iter(findings.factors.levels.items()))
    return next(iter(_pairs(findings, findings.primary[0], factor, levels[-1], levels[0])), None)


def cautions(findings: Findings) -> list[str]:
    """What else differs, and so could explain the result: each factor's largest difference."""
    differing = findings.checks.filter("differs").sort(pl.col("difference").abs(), descending=True)
    lines = []
    for name, confound in CONFOUNDS.items():
        for row in (
            differing.filter(measure=name)
            .unique("factor", keep="first", maintain_order=True)
            .to_dicts()
        ):
            a, b = (_amount(findings, name, row[key], "%") for key in ("mean_a", "mean_b"))
            by = f" by {row['factor']}" if len(findings.factors.levels) > 1 else ""
            why = confound.why
            is_in_all = row["n"] in (row["people_higher"], row["people_lower"])
            if name == "order" and is_in_all and abs(row["difference"]) >= IN_BLOCKS:
                why += " Everybody had the same order, so no test can tell it from the effect."
            lines.append(
                f"{measure(name).title} differs{by}: {a} in {_level(findings, row, 'a')}, "
                f"{b} in {_level(findings, row, 'b')}. {why}"
            )
    return lines + _group_cautions(findings)


def notes(findings: Findings) -> list[str]:
    """What the reader should know, and no test can say."""
    counts = Counter(note for person in findings.everybody for note in set(person.notes))
    lines = [f"{note} ({people(n)})" for note, n in sorted(counts.items())]
    lines.append(describe_ends(trial for person in findings.people for trial in person.found))
    lines += _left_out(findings)
    if fixed_live := sum(person.reference == "fixed" for person in findings.people):
        lines.append(
            f"The reference is the one that was fixed while recording. ({people(fixed_live)})"
        )
    lines += _unchecked(findings)
    rates_hz = [
        person.rate_hz for person in findings.people if person.rate_hz and not person.no_saccades
    ]
    if "saccade_amplitude_deg" in findings.tested and min(rates_hz, default=SLOW_HZ) < SLOW_HZ:
        lines.append(
            f"At {min(rates_hz)} Hz small saccades are missed, so fixations seem longer and "
            "saccades larger than they are. Compare them between conditions only."
        )
    if findings.regions and any(person.no_saccades for person in findings.people):
        lines.append("Where saccades are missed, trust the dwell on large regions, and no count.")
    if findings.plan.regions and not findings.regions:
        keys = " and ".join(findings.plan.regions.keys)
        lines.append(
            f"No trial with gaze has the {keys} of a row of {findings.plan.regions.path.name}."
        )
    if len(findings.units) > 1:
        lines.append(f"Pupils are in {' and '.join(findings.units)}, so only shares are compared.")
    if "summary" in findings.plan.feature_sets:
        lines.append(
            "Report fixation_duration_s and blink_rate_per_min. The `summary` features repeat one "
            "paper's rules, which cut a noisy fixation into many."
        )
    return list(filter(None, lines))


def _leading_effects(findings: Findings) -> list[Row]:
    return findings.effects.filter(pl.col("measure").is_in(findings.primary[:1])).to_dicts()


def _pairs(findings: Findings, name: str, factor: str, a: str = "", b: str = "") -> list[Row]:
    """A factor's pairs, averaged over the other factors; or the one that is named."""
    rows = findings.comparisons.filter(pl.col("at").is_null(), measure=name, factor=factor)
    return (rows.filter(a=a, b=b) if a else rows).to_dicts()


def _parts(findings: Findings, effect: str) -> list[str]:
    """The factors of an effect, whose own names may hold a colon."""
    return [name for name in findings.factors.levels if f":{name}:" in f":{effect}:"]


def _is_clear(row: Row) -> bool:
    return row["p_holm"] is not None and row["p_holm"] < ALPHA


def _effect(findings: Findings, row: Row) -> Statement:
    name, factors = row["measure"], _parts(findings, row["effect"])
    pairs = _pairs(findings, name, factors[0])
    if row["effect"] not in findings.factors.levels:
        claim, doubt, figures = _interaction(findings, name, factors)
    elif len(pairs) == 1:
        claim, doubt, figures = _two_levels(findings, pairs[0])
    else:
        claim, doubt, figures = _several_levels(findings, pairs)
    if row["p"] is None:
        return Statement(
            doubt.replace("did not clearly", "could not be shown to"),
            f"{figures} {UNTESTED}".strip(),
        )
    tests = len(findings.effects.filter(family="primary", effect=row["effect"]).drop_nulls("p"))
    test = f"F({numerals.degrees(row)}) = {fixed(row['F'])}, {p_is(row['p_holm'])}"
    test += f", corrected for {tests} tests" if tests > 1 else ""
    detail = f"{figures} {test}, generalised η² = {fixed(row['ges'], 3).removeprefix('0')}.".strip()
    confounds = findings.checks.filter("differs", factor=row["effect"])["measure"]
    others = [_title(each) for each in dict.fromkeys(confounds) if each != "pupil_baseline"]
    if others and _is_clear(row):
        detail += f" But {listed(others)} differed too, which could bias or explain it."
    return _judged(row, claim, doubt, detail, tests)


def _judged(row: Row, claim: str, doubt: str, detail: str, tests: int) -> Statement:
    if _is_clear(row):
        return Statement(claim, detail)
    if row["p"] < ALPHA:
        return Statement(f"{claim} Among {tests} tests, though, that could be chance.", detail)
    return Statement(doubt, f"{detail} {NO_PROOF}")


def _two_levels(findings: Findings, pair: Row) -> tuple[str, str, str]:
    """What to say if the effect is clear, what if it is not, and the figures."""
    title, a, b = _title(pair["measure"]), _level(findings, pair, "a"), _level(findings, pair, "b")
    claim = f"The {title} was {_size(findings, pair)} in {a} than in {b}"
    if pair["kind"] == "within":
        agreeing = pair["people_higher" if pair["difference"] > 0 else "people_lower"]
        claim += f", and {agreeing} of {people(pair['n'])} show it"
        size = "" if pair["dz"] is None else f", dz = {fixed(pair['dz'])}"
    else:
        size = f", with {pair['n_a']} and {people(pair['n_b'])}"
    difference = _difference(findings, pair)
    figures = f"The mean difference, “{pair['a']}” minus “{pair['b']}”, is {difference}{size}."
    return f"{claim}.", f"The {title} did not clearly differ between {a} and {b}.", figures


def _several_levels(findings: Findings, pairs: list[Row]) -> tuple[str, str, str]:
    name, factor = pairs[0]["measure"], pairs[0]["factor"]
    means = {pair[side]: pair[f"mean_{side}"] for pair in pairs for side in "ba"}
    rising = sorted(means, key=lambda level: means[level])
    most, least = ("widest", "narrowest") if name == "pupil" else ("highest", "lowest")
    claim = (
        f"The {_title(name)} differed by {factor}: it was {most} in “{rising[-1]}” "
        f"and {least} in “{rising[0]}”."
    )
    if len(pairs) > MAX_SAID_PAIRS:
        figures = f"{sum(map(_is_clear, pairs))} of its {len(pairs)} pairs differ clearly."
    else:
        figures = " ".join(
            f"“{pair['a']}” minus “{pair['b']}” is {_difference(findings, pair)}"
            + ("." if pair["p_holm"] is None else f", {p_is(pair['p_holm'])}.")
            for pair in pairs
        )
    return claim, f"The {_title(name)} did not clearly differ by {factor}.", f"{figures} Overall,"


def _interaction(findings: Findings, name: str, factors: list[str]) -> tuple[str, str, str]:
    first, *others = factors
    subject, on = f"The effect of {first} on the {_title(name)}", listed(others)
    figures = ""
    if len(findings.factors.levels) == 2:
        levels = findings.factors.levels[first]
        simple = findings.comparisons.filter(measure=name, factor=first, a=levels[-1], b=levels[0])
        parts = [
            f"{_difference(findings, pair)} in “{pair['at'].removeprefix(f'{on}=')}”"
            for pair in simple.drop_nulls("at").to_dicts()
        ]
        figures = f"“{levels[-1]}” minus “{levels[0]}” is {listed(parts)}." if parts else ""
    return f"{subject} depended on {on}.", f"{subject} did not clearly depend on {on}.", figures


def _correlation(findings: Findings, row: Row) -> Statement:
    name, other, rises = row["measure"], row["column"], row["r"] > 0
    verb = ("shrank", "grew")[rises] if name == "pupil" else ("fell", "rose")[rises]
    share = f"{row['people_higher' if rises else 'people_lower']} of {people(row['n'])}"
    claim = f"The {_title(name)} {verb} with {other}, and {share} show it."
    detail, tests = f"Within people, r = {fixed(row['r'])}", len(findings.correlations)
    if row["p"] is None:
        return Statement(claim, f"{detail}. {UNTESTED}")
    detail += f" (95% CI {fixed(row['ci_low'])} to {fixed(row['ci_high'])}), {p_is(row['p_holm'])}"
    detail += f", corrected for {tests} tests." if tests > 1 else "."
    return _judged(row, claim, f"The {_title(name)} did not clearly follow {other}.", detail, tests)


def _group_cautions(findings: Findings) -> list[str]:
    if not findings.factors.between or not findings.primary:
        return []
    if measure(name := findings.primary[0]).unit == measure("pupil").unit:
        return [
            "Raw pupil size differs between people for reasons of its own, such as age. Between "
            "groups, prefer pupil_change_share, or pupil_relative with --reference."
        ]
    if findings.is_relative_to_sitting(name):
        return [
            "The pupil is measured against each person's median over these very trials, which "
            "hides most of a lasting difference between the groups. Name a rest block with "
            "--reference."
        ]
    return []


def _left_out(findings: Findings) -> list[str]:
    lines = []
    if findings.factors.between and findings.units and not findings.plan.comparing.measure:
        lines.append(
            "Raw pupil size differs between people for reasons of its own, so a relative measure, "
            f"{findings.primary[0]}, is the test."
        )
    if passed := findings.passed_over:
        rules = ", ".join(f"{n} {rule}" for rule, n in passed.items())
        trials = count(passed.total(), "further trial is", "further trials are")
        lines.append(f"{trials} not counted ({rules}). The exclusions name each.")
    if findings.unchosen:
        lines.append(f"--labels leaves out {count(findings.unchosen, 'trial')}.")
    absent = {e.participant for e in findings.exclusions if e.rule == "empty_cell"}
    if absent and len(findings.used):
        lines.append(
            f"Left out of a test for an empty cell: {', '.join(sorted(map(str, absent)))}."
        )
    constant = [name for name, levels in findings.all_factors.levels.items() if len(levels) == 1]
    if constant and findings.factors.levels:
        lines.append(f"There is only one level of {listed(constant)}, so it is not tested.")
    return lines


def _unchecked(findings: Findings) -> list[str]:
    unchecked = set(findings.checks.filter(verdict="not checked")["measure"])
    lines = []
    if "luminance_cd_m2" in unchecked:
        has_some = findings.trials["luminance_cd_m2"].count()
        known = (
            "Luminance is known for only some trials"
            if has_some
            else "The recordings hold no luminance"
        )
        lines.append(f"{known}. Make sure the conditions were equally bright.")
    if "order" in unchecked:
        lines.append("The files do not say which condition came first, so order is not checked.")
    return lines


def _title(name: str) -> str:
    title = measure(name).title
    return (
        "pupil"
        if name == "pupil"
        else title
        if title[:2].isupper() or title == name
        else title[0].lower() + title[1:]
    )


def _level(findings: Findings, row: Row, side: str) -> str:
    if findings.rating:
        return f"trials with a {row[side]}"
    return f"group “{row[side]}”" if row["factor"] in findings.factors.between else f"“{row[side]}”"


def _difference(findings: Findings, pair: Row) -> str:
    shown = numerals.of_pair(pair)
    interval = "" if pair["ci_low"] is None else f" (95% CI {shown['interval']})"
    return shown["difference"] + _unit(findings, pair["measure"]) + interval


def _amount(findings: Findings, name: str, value: float, percent: str = " points") -> str:
    return numerals.number(numerals.scale(name) * value) + _unit(findings, name, percent)


def _unit(findings: Findings, name: str, percent: str = " points") -> str:
    unit = findings.unit(name)
    return {"%": percent, "°": "°", "": ""}.get(unit, f" {unit}")


def _size(findings: Findings, pair: Row) -> str:
    difference, name = pair["difference"], pair["measure"]
    if name == "pupil":
        return f"{abs(difference / pair['mean_b']):.1%} {'wider' if difference > 0 else 'narrower'}"
    return f"{_amount(findings, name, abs(difference))} {'higher' if difference > 0 else 'lower'}"


def _why_not(findings: Findings) -> str:
    levels = findings.all_factors.levels
    if any(each.rule == "other_eye" for each in findings.exclusions) and findings.used.is_empty():
        return (
            "They share no eye: the two eyes were never recorded together, and may differ in size."
        )
    if findings.kept.is_empty():
        return "Every trial is excluded. The exclusions say why, and each rule has a flag."
    if many := [name for name in levels if len(levels[name]) > MAX_LEVELS]:
        return f"There are more than {MAX_LEVELS} levels of {many[0]}. Choose some with --labels."
    if not findings.factors.levels:
        return f"Every trial is in “{findings.kept['condition'][0]}”."
    if not findings.primary or not findings.kept[findings.primary[0]].count():
        return f"No trial has a value of {''.join(findings.primary[:1]) or 'any measure'}."
    if findings.used.is_empty():
        return (
            "Nobody has a measure in every condition. If several files are one person's, say so "
            "with --person. If the conditions are groups of different people, use --between."
        )
    return "Only one group has anybody left. The exclusions say why."
