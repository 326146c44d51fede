"""The methods paragraph, with the settings of this run and the works that it cites."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from gazestate.offline import statistics
from gazestate.offline.study import columns, curves, measures
from gazestate.offline.study.findings import Findings
from gazestate.offline.study.numerals import count, listed, people
from gazestate.offline.study.words import used
from gazestate_models.engine import WINDOW_S
from gazestate_models.features import cleaning
from gazestate_models.features.detector import MAX_BLINK_S
from gazestate_models.features.series import MIN_BLINK_S
from gazestate_models.gaze.regions import MIN_LOOK_S, PUPIL_LAG_S
from gazestate_models.sittings.trace import TREND_S
from gazestate_models.sittings.trials import describe_ends

WORKS = {
    "Bakdash & Marusich, 2017": "Bakdash, J. Z., & Marusich, L. R. (2017). Repeated measures "
    "correlation. Frontiers in Psychology, 8, 456. doi:10.3389/fpsyg.2017.00456",
    "Duchowski et al., 2018": "Duchowski, A. T., et al. (2018). The Index of Pupillary Activity: "
    "Measuring cognitive load vis-à-vis task difficulty with pupil oscillation. Proceedings of "
    "CHI 2018. doi:10.1145/3173574.3173856",
    "Duchowski et al., 2020": "Duchowski, A. T., et al. (2020). The Low/High Index of Pupillary "
    "Activity. Proceedings of CHI 2020. doi:10.1145/3313831.3376394",
    "Greenhouse & Geisser, 1959": "Greenhouse, S. W., & Geisser, S. (1959). On methods in the "
    "analysis of profile data. Psychometrika, 24(2), 95-112. doi:10.1007/BF02289823",
    "Holm, 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics, 6(2), 65-70.",
    "Jayawardena et al., 2025": "Jayawardena, G., Jayawardana, Y., & Gwizdka, J. (2025). Measuring "
    "mental effort in real time using pupillometry. Journal of Eye Movement Research, 18(6), 70. "
    "doi:10.3390/jemr18060070",
    "Kret & Sjak-Shie, 2019": "Kret, M. E., & Sjak-Shie, E. E. (2019). Preprocessing pupil size "
    "data: Guidelines and code. Behavior Research Methods, 51, 1336-1342. "
    "doi:10.3758/s13428-018-1075-y",
    "Maris & Oostenveld, 2007": "Maris, E., & Oostenveld, R. (2007). Nonparametric statistical "
    "testing of EEG- and MEG-data. Journal of Neuroscience Methods, 164(1), 177-190. "
    "doi:10.1016/j.jneumeth.2007.03.024",
    "Olejnik & Algina, 2003": "Olejnik, S., & Algina, J. (2003). Generalized eta and omega squared "
    "statistics: Measures of effect size for some common research designs. Psychological Methods, "
    "8(4), 434-447. doi:10.1037/1082-989X.8.4.434",
}
LEFT_OUT = {  # by rule, for one and for several
    "other_eye": ("trial with the other eye", "trials with the other eye"),
    "other_unit": ("trial in another unit", "trials in another unit"),
    "no_baseline": ("trial without a baseline", "trials without a baseline"),
    "no_value": ("trial without the primary measure", "trials without the primary measure"),
    "no_group": ("person without a group", "people without a group"),
    "empty_cell": ("person without a trial in some cell", "people without a trial in some cell"),
    "exclude": ("person or trial by name", "people or trials by name"),
}
INDICES = {
    "ipa": "IPA (Duchowski et al., 2018)",
    "lhipa": "LHIPA (Duchowski et al., 2020)",
    "ripa2": "RIPA2 (Jayawardena et al., 2025)",
}


def methods(findings: Findings, record: Mapping[str, Any]) -> tuple[str, list[str]]:
    """The paragraph, and its references."""
    rates = sorted({each.rate_hz for each in findings.people if each.rate_hz})
    rate = f"{rates[0]} to {rates[-1]}" if len(rates) > 1 else f"{rates[0]}"
    sentences = [
        f"Eye data ({rate} Hz) were analysed with gazestate {record['version']}.",
        describe_ends(trial for person in findings.people for trial in person.found),
        *_pupil(findings),
        *_measures(findings, record),
        *_exclusions(findings),
        *_anova(findings),
        *_pairs(findings),
        *_correlations(findings),
        *_clusters(findings),
    ]
    text = " ".join(filter(None, sentences))
    return text, [work for cited, work in WORKS.items() if cited in text]


def _pupil(findings: Findings) -> Iterator[str]:
    if not findings.units:
        return
    measuring = findings.plan.measuring
    least_mm, most_mm = cleaning.PUPIL_RANGE_MM
    outside = f"outside {least_mm:g} to {most_mm:g} mm, " if "mm" in findings.units else ""
    yield (
        f"In steps adapted from the usual guidelines (Kret & Sjak-Shie, 2019), pupil samples were "
        f"removed if they lay {outside}at an outlier of dilation speed, in a dip below a running "
        f"median over {TREND_S:g} s, or from "
        f"{1000 * cleaning.BEFORE_BLINK_S:g} ms before to {1000 * cleaning.AFTER_BLINK_S:g} ms "
        f"after a loss of at least {1000 * cleaning.BLINK_GAP_S:g} ms. Where both eyes were "
        "recorded they were averaged, and a missing one was rebuilt from the other. "
        f"Gaps of up to {measuring.max_gap:g} s were interpolated "
        "linearly, also in baselines, and the diameter was averaged in steps of "
        f"{1000 / measuring.epoch_rate:.3g} ms, with no correction for light. A "
        f"trial's mean leaves out its first {measuring.settle:g} s (at most half of it), and its "
        f"peak is the largest mean over {measures.PEAK_S:g} s."
    )
    stretches = {
        "sitting": "their whole sitting",
        "rest": f"the rest block ({findings.plan.reference and findings.plan.reference.text})",
        "fixed": "the calm stretch that was fixed while recording",
    }
    sources = Counter(each.reference for each in findings.people if each.reference)
    said = [stretches[source] for source in sources]
    if len(sources) > 1:
        said = [f"{stretches[source]} ({people(n)})" for source, n in sources.items()]
    yield f"Each person's reference was their median diameter over {listed(said, 'or')}."
    kinds = findings.kept.unique("participant")["baseline"]
    by_reference = int((kinds == "reference").sum())
    if by_reference == len(kinds):
        yield "That reference also served as the baseline of their trials."
        return
    start_s, end_s = measuring.baseline_s
    yield f"The baseline was the mean from {start_s:g} to {end_s:g} s, with the trial's start at 0."
    overlap = "in another trial or " if measuring.baseline == "auto" else ""
    yield f"A trial had none if that time lay {overlap}wholly in a longer gap."
    if by_reference:
        yield f"The reference served for {people(by_reference)} with no time for baselines."


def _measures(findings: Findings, record: Mapping[str, Any]) -> Iterator[str]:
    tested = set(findings.tested)
    if states := [state for state in record["models"] if f"{state}.score" in tested]:
        yield (
            f"Scores for {listed(states)} are model probabilities, averaged over windows that lay "
            "inside the trial."
        )
    if named := [words for name, words in INDICES.items() if name in tested]:
        yield f"We averaged {listed(named)} over windows of up to {WINDOW_S:g} s."
    if tested & set(columns.FROM_SACCADES) or findings.regions:
        yield "Fixations and saccades were detected by a velocity threshold that adapts to noise."
    reasons = Counter(each.no_saccades for each in findings.people if each.no_saccades)
    for reason, n in reasons.items():
        yield f"Fixation durations and saccades were left out for {people(n)}, since {reason}."
    if "blink_rate_per_min" in tested:
        yield f"Losses of the eye of {MIN_BLINK_S:g} to {MAX_BLINK_S:g} s counted as blinks."
    if findings.regions:
        yield (
            "Each fixation went to the smallest region at its place, and a run of them in one "
            "region was a visit. A region's pupil is the mean over visits of at least "
            f"{MIN_LOOK_S:g} s, taken {PUPIL_LAG_S:g} s later."
        )


def _exclusions(findings: Findings) -> Iterator[str]:
    rules, signal = findings.plan.rules, "a pupil" if findings.units else "gaze"
    if passed := findings.passed_over.total():
        yield f"We passed over {count(passed, 'unlabelled, incomplete or practice trial')}."
    yield (
        f"Trials were excluded if they were shorter than {rules.min_duration:g} s or had {signal} "
        f"for less than {rules.min_valid:.0%} of their time, and people if that cost them more "
        f"than {rules.max_excluded:.0%} of their trials."
    )
    if rules.min_trials > 1:
        yield f"A person's condition needed at least {rules.min_trials} trials."
    leading = (None, *findings.primary[:1])
    applied = Counter(each.rule for each in findings.exclusions if each.measure in leading)
    further = [count(applied[rule], *words) for rule, words in LEFT_OUT.items() if applied[rule]]
    if further:
        yield f"We also left out {listed(further)}."
    yield f"This left {used(findings)}."


def _anova(findings: Findings) -> Iterator[str]:
    if findings.effects.is_empty():
        return
    factors, primary = findings.factors, findings.primary
    named = listed([f"{columns.measure(name).title.lower()} ({name})" for name in primary])
    yield f"The primary measure{'s were' if len(primary) > 1 else ' was'} {named}."
    described = [
        f"{name} ({', '.join(levels)}) {'within' if name in factors.within else 'between'} people"
        for name, levels in factors.levels.items()
    ]
    if not factors.between:
        by, kind = "person and condition", "repeated-measures"
    elif factors.within:
        by, kind = "person and condition", "mixed"
    else:
        by, kind = "person", "between-subjects"
    yield f"Trials were averaged by {by}, and entered a {kind} ANOVA with {listed(described)}."
    if factors.between:
        groups = factors.sort(findings.used).group_by(list(factors.between), maintain_order=True)
        sizes = groups.agg(pl.col("participant").n_unique()).iter_rows()
        counted = [f"{n} ({', '.join(levels)})" for *levels, n in sizes]
        yield f"The groups had {listed(counted)} people, and sums of squares were of type III."
    if any(len(levels) > 2 for levels in factors.within.values()):
        yield "Degrees of freedom were corrected for non-sphericity (Greenhouse & Geisser, 1959)."
    yield "Effect sizes are generalised eta squared (Olejnik & Algina, 2003)."
    if len(factors.levels) > 1:
        yield "The ANOVA's effects were not corrected for each other."
    if len(primary) > 1:
        yield f"Each effect was corrected for the {len(primary)} primary measures (Holm, 1979)."


def _pairs(findings: Findings) -> Iterator[str]:
    if findings.comparisons.is_empty():
        return
    factors, tests = findings.factors, []
    if factors.within:
        tests.append("paired t-tests with Cohen's dz")
    if factors.between:
        tests.append("Welch's t-tests with Hedges' g")
    sentence = f"Pairs of levels were compared by two-sided {listed(tests)}"
    if len(factors.levels) > 1:
        sentence += ", both averaged over the other factors and at each of their levels"
    yield f"{sentence}."
    if len(findings.comparisons.filter(family="primary")) > 1:
        family = "The pairs"
        if len(factors.levels) > 1:
            family = "Each factor's averaged pairs, and apart from them its others,"
        yield f"{family} were corrected as a family (Holm, 1979)."
    yield "The 95% intervals are not corrected."
    if len(explored := findings.effects.filter(family="exploratory").drop_nulls("p")):
        yield (
            f"The same analysis of {count(explored['measure'].n_unique(), 'other measure')} was "
            "exploratory. It used the people who had a measure in every condition, and was "
            f"corrected as one family of {count(len(explored), 'test')} (Holm, 1979)."
        )


def _correlations(findings: Findings) -> Iterator[str]:
    if (table := findings.correlations).is_empty():
        return
    names, others = (list(dict.fromkeys(table[key])) for key in ("measure", "column"))
    yield (
        f"We related {listed(names)} to {listed(others)} by repeated-measures correlations over "
        "trials (Bakdash & Marusich, 2017), tested by a jackknife over people."
    )
    if len(table) > 1:
        yield f"They were corrected for {len(table)} tests (Holm, 1979)."


def _clusters(findings: Findings) -> Iterator[str]:
    if not findings.has_cluster_test:
        return
    step_s = curves.tested_width(findings.curves) / findings.plan.measuring.epoch_rate
    yield (
        f"People's mean pupil courses, relative to the {findings.clustered.removeprefix('pupil_')} "
        f"and in steps of {step_s:.3g} s, were compared between levels by a two-sided cluster "
        "permutation test (Maris & Oostenveld, 2007). Clusters were formed at p < .05, and their "
        f"summed t was judged against {statistics.PERMUTATIONS} permutations (seed {curves.SEED}), "
        "or all if there were fewer."
    )
    if any(len(levels) > 2 for levels in findings.factors.levels.values()):
        yield "A cluster's p was multiplied by the number of pairs of its factor's levels."
