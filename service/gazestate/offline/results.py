"""An evaluation for the terminal, and its predictions as a table."""

from collections.abc import Iterator, Sequence

import polars as pl
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from gazestate_models.sittings.people import describe
from gazestate_models.training.data.examples import Examples
from gazestate_models.training.evaluation.figures import (
    NO_ANSWER,
    Evaluation,
    Figure,
    MethodComparison,
    MethodScore,
)
from gazestate_models.training.evaluation.judging import Outcome

Grid = list[list[str]]  # a header, then rows

FEW_UNITS = 5  # a bootstrap of fewer people or trials gives too narrow an interval
CLEAR_P = 0.025  # one-sided, so 0.05 for a winner that is picked after looking
SHOWN_OMISSIONS = 5
OPTIMISTIC = (
    "Optimistic: neighbouring windows of one trial fall on both sides of the split, "
    "so these figures do not carry over to new recordings."
)


def p_text(p: float | None) -> str:
    return "-" if p is None else f"{p:.3f}"


def overview(evaluation: Evaluation) -> str:
    counts = ", ".join(f"{count} {label}" for label, count in evaluation.windows.items())
    return (
        f"From {', '.join(evaluation.studies)}. "
        f"Windows of {evaluation.window_s:g} s: {counts}. Seed {evaluation.seed}."
    )


def warnings(evaluation: Evaluation) -> list[str]:
    left_out = (f"{name} was left out. {why}" for name, why in evaluation.unusable.items())
    omitted = [each.reason for each in evaluation.omissions[:SHOWN_OMISSIONS]]
    if more := len(evaluation.omissions[SHOWN_OMISSIONS:]):
        omitted.append(f"{more} more are left out, which --report and --json name.")
    return [*left_out, *omitted, *evaluation.notes]


def beats_chance(score: MethodScore) -> bool:
    interval = score.balanced_accuracy.interval
    return interval is not None and interval[0] > 1 / len(score.confusion)


def verdict(comparison: MethodComparison, labels: list[str]) -> str:
    """The result in plain sentences. A model that has seen the data is not ranked."""
    scored = [score for score in comparison.scores if score.balanced_accuracy.value is not None]
    if not scored:
        return f"On {comparison.description}, no method answered for more than one label."
    ranked = [score for score in scored if not score.in_sample] or scored
    first, *rivals = sorted(ranked, key=lambda score: -(score.balanced_accuracy.value or 0))
    sentences = [*_ranking(comparison, first, rivals), *_of_one(comparison, first, labels)]
    served = [(score.served.lead.value or 0, score.method) for score in ranked if score.served]
    if first.served and (largest := max(served))[0] > (own := first.served.lead.value or 0) + 0.01:
        lead, name = largest
        sentences.append(f"But {name} has the larger lead as served: {lead:.2f} against {own:.2f}.")
    sentences += [
        f"{score.method} was trained on this data, so its {score.balanced_accuracy.value:.0%} "
        "says nothing of new people, and it is not ranked."
        for score in scored
        if score not in ranked
    ]
    return " ".join(sentences)


def tested_on(comparison: MethodComparison, score: MethodScore) -> str:
    """A ready model is not refitted, so the protocol holds nothing back from it."""
    if score.in_sample:
        return "data that it was trained on"
    return "these recordings" if score.ready else comparison.description


def heading(comparison: MethodComparison, title: str) -> str:
    """Where the methods were not all tested alike, their rows say on what."""
    places = {tested_on(comparison, score) for score in comparison.scores}
    return f"{title}, on {places.pop()}" if len(places) == 1 else title


def _ranking(
    comparison: MethodComparison, first: MethodScore, rivals: list[MethodScore]
) -> Iterator[str]:
    if not rivals:
        return
    p_over = comparison.wilcoxon_p[comparison.scores.index(first)]
    for rival in rivals:
        p = p_over[comparison.scores.index(rival)]
        if p is None or p >= CLEAR_P:
            yield (
                f"No method is clearly the best: {first.method} and {rival.method} differ by no "
                f"more than luck may explain ({first.balanced_accuracy.value:.0%} and "
                f"{rival.balanced_accuracy.value:.0%}, p = {p_text(p)})."
            )
            return
    yield f"{first.method} did best on single windows."


def _of_one(comparison: MethodComparison, score: MethodScore, labels: list[str]) -> Iterator[str]:
    accuracy, spread = score.balanced_accuracy, ""
    if accuracy.interval:
        spread = " (95% interval {:.0%} to {:.0%})".format(*accuracy.interval)
    yield (
        f"On {tested_on(comparison, score)}, {score.method} called {accuracy.value:.0%} of the "
        f"windows right{spread}."
    )
    better = "better" if beats_chance(score) else "not clearly better"
    yield f"That is {better} than chance, which is {1 / len(labels):.0%}."
    if beats_chance(score) and len(score.by_unit) < FEW_UNITS:
        yield f"But {len(score.by_unit)} {comparison.units} are too few to be sure."
    if round(1 - score.answered, 2):
        yield f"It gave no answer for {1 - score.answered:.0%} of the windows."
    if score.served and (lead := score.served.lead.value) is not None:
        hit_rate = score.served.shares[labels[-1]][labels[-1]]
        yield (
            f"As served, it said {labels[-1]} for {hit_rate:.0%} of the time when that was true, "
            f"and for {hit_rate - lead:.0%} of the rest."
        )


def remarks(comparison: MethodComparison) -> list[str]:
    lines = [OPTIMISTIC] if comparison.optimistic else []
    for score in comparison.scores:
        if score.note:
            lines.append(f"{score.method}: {score.note}.")
        if score.abstentions:
            reasons = ", ".join(f"{count} {reason}" for reason, count in score.abstentions.items())
            lines.append(f"{score.method} gave no answer for: {reasons}.")
    return lines


def served_terms(evaluation: Evaluation, comparison: MethodComparison) -> str:
    """Which seconds the figures as served are of, or why there are none."""
    if evaluation.settings is None or comparison.optimistic:
        return ""
    counted = (
        f"from {evaluation.lag_s:g} s into each label (--lag), after the first "
        f"{evaluation.warm_up_s:g} s of each recording (--warm-up)"
    )
    if not any(score.served for score in comparison.scores):
        return f"There are no figures as served, because no second counts: they count {counted}."
    return (
        f"With a state every {evaluation.settings.hop_s:g} s (--hop), seconds count {counted}. "
        f"Lead is the share of {evaluation.labels[-1]} when that is true, less its share otherwise."
    )


def window_table(comparison: MethodComparison, labels: list[str]) -> Grid:
    rows = [
        [name, *map(str, (s.balanced_accuracy, s.auc, s.calibration_error)), f"{s.answered:.0%}"]
        for name, s in _with_parts(comparison)
    ]
    chance = ["chance", f"{1 / len(labels):.2f}", "0.50", "", ""]
    header = ["method", "balanced accuracy", "AUC", "calibration error", "answered"]
    return _saying_tested_on(comparison, [header, *rows, chance])


def served_table(comparison: MethodComparison) -> Grid:
    rows = [
        [
            name,
            *map(str, (served.auc, served.lead)),
            *(
                str(Figure.of(n))
                for n in (served.false_alarms_per_minute, served.changes_per_minute)
            ),
            f"{served.abstained:.0%}",
        ]
        for name, score in _with_parts(comparison)
        if (served := score.served)
    ]
    header = ["method", "AUC", "lead", "false alarms a minute", "changes a minute", NO_ANSWER]
    chance = ["chance", "0.50", "0.00", "", "", ""]
    return _saying_tested_on(comparison, [header, *rows, chance]) if rows else []


def shares_table(comparison: MethodComparison) -> Grid:
    served = [(score.method, score.served) for score in comparison.scores if score.served]
    words = max((list(shares) for _, s in served for shares in s.shares.values()), key=len)
    rows = [
        [
            name if true == next(iter(each.shares)) else "",
            true,
            *(f"{shares.get(word, 0):.0%}" for word in words),
            f"{each.delay_s[true]:.1f} s" if true in each.delay_s else "-",
            f"{each.reached[true]:.0%}" if true in each.reached else "-",
        ]
        for name, each in served
        for true, shares in each.shares.items()
    ]
    return [["method", "true", *words, "delay to the true label", "ever reached"], *rows]


def wilcoxon_table(comparison: MethodComparison) -> Grid:
    names = [score.method for score in comparison.scores]
    rows = zip(names, comparison.wilcoxon_p, strict=True)
    return [["", *names], *([name, *map(p_text, row)] for name, row in rows)]


def print_evaluation(evaluation: Evaluation) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    console.print(f"{evaluation.state}. {overview(evaluation)}")
    console.print(*describe(evaluation.recordings), *warnings(evaluation), sep="\n")
    for comparison in evaluation.comparisons:
        console.print(f"\n{verdict(comparison, evaluation.labels)}", style="bold")
        console.print(
            f"\nWindows (folds: {comparison.folds}; 95% intervals over {comparison.units})"
        )
        console.print(_table(window_table(comparison, evaluation.labels)))
        console.print(
            *remarks(comparison), "Windows by true label, and what they were called", sep="\n"
        )
        console.print(_table(_confusions(comparison.scores, evaluation.labels)))
        if len(comparison.scores) > 1:
            console.print(f"One-sided Wilcoxon p over {comparison.units}: row beats column")
            console.print(_table(wilcoxon_table(comparison)))
        if served := served_table(comparison):
            console.print("As served", _table(served), _table(shares_table(comparison)), sep="\n")
        if terms := served_terms(evaluation, comparison):
            console.print(terms)


def _saying_tested_on(comparison: MethodComparison, grid: Grid) -> Grid:
    places = {score.method: tested_on(comparison, score) for score in comparison.scores}
    if len(set(places.values())) == 1:
        return grid
    places[grid[0][0]] = "tested on"
    return [[name, places.get(name, ""), *cells] for name, *cells in grid]


def _with_parts(comparison: MethodComparison) -> Iterator[tuple[str, MethodScore]]:
    for score in comparison.scores:
        yield score.method, score
        yield from ((f"  on {name}", part) for name, part in score.left_out.items())


def _table(grid: Grid) -> Padding:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in grid[0]:
        table.add_column(header, overflow="fold")
    for row in grid[1:]:
        table.add_row(*row)
    return Padding(table, (0, 0, 1, 0), expand=False)


def _confusions(scores: list[MethodScore], labels: list[str]) -> Grid:
    rows = [
        [score.method if label == labels[0] else "", label, *map(str, counts)]
        for score in scores
        for label, counts in zip(labels, score.confusion, strict=True)
    ]
    return [["method", "true", *labels], *rows]


def prediction_table(examples: Examples, outcomes: Sequence[Outcome]) -> pl.DataFrame:
    windows = pl.DataFrame(
        {
            "study": examples.study,
            "person": examples.person,
            "trial": examples.trial,
            "t": examples.end_s.round(6),
            "label": examples.corpus.windows["label"],
        }
    )
    names = [f"p_{label}" for label in examples.corpus.labels]
    return pl.concat(
        windows[found.rows].select(
            pl.lit(comparison.protocol).alias("protocol"),
            pl.lit(score.method).alias("method"),
            pl.Series("fold", found.fold),
            pl.all(),
            pl.Series("reason", found.reasons).replace("", None),
            *pl.DataFrame(found.probabilities, names, orient="row"),
        )
        for comparison, predictions in outcomes
        for score, found in zip(comparison.scores, predictions, strict=True)
    )
