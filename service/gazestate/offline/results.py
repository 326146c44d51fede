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
    return [*left_out, *evaluation.notes]


def beats_chance(score: MethodScore) -> bool:
    interval = score.balanced_accuracy.interval
    return interval is not None and interval[0] > 1 / len(score.confusion)


def verdict(comparison: MethodComparison, labels: list[str]) -> str:
    """The result in plain sentences: of the best method that had not seen the data."""
    scored = [score for score in comparison.scores if score.balanced_accuracy.value is not None]
    if not scored:
        return f"On {comparison.description}, no method answered for more than one label."
    best = max(scored, key=lambda score: (not score.in_sample, score.balanced_accuracy.value))
    accuracy = best.balanced_accuracy
    where = "these recordings" if best.ready else comparison.description
    where = "data that it was trained on" if best.in_sample else where
    spread = " (95% interval {:.0%} to {:.0%})".format(*accuracy.interval or (0, 0))
    text = (
        f"On {where}, {best.method}{' did best and' * (len(scored) > 1)} called "
        f"{accuracy.value:.0%} of the windows right{spread if accuracy.interval else ''}. "
        f"That is {'better' if beats_chance(best) else 'not clearly better'} than chance, "
        f"which is {1 / len(labels):.0%}."
    )
    if beats_chance(best) and len(best.by_unit) < FEW_UNITS:
        text += f" But {len(best.by_unit)} {comparison.units} are too few to be sure."
    if best.answered < 0.995:
        text += f" It gave no answer for {1 - best.answered:.0%} of the windows."
    if best.served and (lead := best.served.lead.value) is not None:
        share = best.served.shares[labels[-1]][labels[-1]]
        text += (
            f" As served, it said {labels[-1]} for {share:.0%} of the time when that was true, "
            f"and for {share - lead:.0%} of the rest."
        )
    return text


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
    return [["method", "balanced accuracy", "AUC", "calibration error", "answered"], *rows, chance]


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
    return [header, *rows, ["chance", "0.50", "0.00", "", "", ""]] if rows else []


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
