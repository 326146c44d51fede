"""The study's figures, sized for the width of a journal's page."""

import io
import math
import warnings
from collections.abc import Callable, Sequence
from itertools import combinations
from string import ascii_lowercase
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gazestate.offline import statistics
from gazestate.offline.study import effects, numerals, words
from gazestate.offline.study.columns import measure
from gazestate.offline.study.curves import Curve
from gazestate.offline.study.findings import Findings

WIDTH_IN = 7.0
MAX_POINTS = 120  # of a curve
MAX_PANELS = 3
LETTERS = 90  # that fit across a figure
MAX_NAMES = 45  # on an axis
# Told apart with any colour vision.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8C8C")
MARKERS = "osD^vP*X"
INK, GREY, FAINT = "#222222", "#757575", "#B5B5B5"
STYLE: Any = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.7,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.wspace": 0.06,
    "text.parse_math": False,  # a condition may be called $5
    "svg.fonttype": "none",  # text stays text, for editing and for any script
    "svg.hashsalt": "gazestate",
    "pdf.fonttype": 42,
}


class Picture(NamedTuple):
    caption: str
    files: dict[str, bytes]  # by format


def draw(findings: Findings, made_by: str) -> dict[str, Picture]:
    """Those of `FIGURES` that this study has the data for."""
    metadata = {
        "svg": {"Description": made_by, "Date": None},
        "pdf": {"Subject": made_by.encode("ascii", "replace").decode(), "CreationDate": None},
    }
    pictures = {}
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG's viewer supplies it
        for name, plot in FIGURES.items():
            figure = Figure()
            if caption := plot(figure, findings):
                pictures[name] = Picture(caption, {})
                for kind, fields in metadata.items():
                    figure.savefig(file := io.BytesIO(), format=kind, metadata=fields)
                    pictures[name].files[kind] = file.getvalue()
                    figure.set_layout_engine("none")  # once is enough, and it is slow
    return pictures


def _course(figure: Figure, findings: Findings) -> str | None:
    titles = {
        "pupil_reference": "Pupil above reference (%)",
        "pupil_baseline": "Change from baseline (%)",
    }
    if not (drawn := list(dict.fromkeys(curve.relative_to for curve in findings.curves))):
        return None
    width = math.ceil(max(len(curve.time_s) for curve in findings.curves) / MAX_POINTS)
    factors = findings.factors.levels
    panels = iter(_panels(figure, len(drawn), 3.0 if len(factors) == 1 else 2.6, len(factors)))
    for factor, levels in factors.items():
        for relative_to, axes in zip(drawn, panels, strict=False):
            own = [c for c in findings.curves if (c.factor, c.relative_to) == (factor, relative_to)]
            _draw_curves(axes, [curve.thinned(width) for curve in own], levels)
            axes.set(xlabel="Time from the trial's start (s)", ylabel=titles[relative_to])
            _mark_clusters(
                axes, findings.clusters.filter(factor=factor, relative_to=relative_to), levels
            )
            if relative_to == drawn[0]:
                names = [_short(curve.level) for curve in own]
                _legend_above(axes, axes.lines[: len(own)], names, LETTERS // len(drawn))
    step_s = width / findings.plan.measuring.epoch_rate
    caption = (
        f"The pupil's course, in steps of {step_s:g} s. Lines are means over people, and bands "
        "their 95% intervals. A line ends once a tenth of its trials are over."
    )
    if len(findings.clusters):
        caption += " A bar in two colours marks a cluster in which those two differ."
    return caption


def _draw_curves(axes: Axes, curves: Sequence[Curve], levels: Sequence[str]) -> None:
    for curve in curves:
        colour = COLOURS[levels.index(curve.level)]
        middle, margin, _ = (100 * each for each in curve.summary())
        axes.fill_between(
            curve.time_s, middle - margin, middle + margin, color=colour, alpha=0.18, lw=0
        )
        axes.plot(curve.time_s, middle, color=colour, linewidth=1.4)
    axes.axhline(0, color=FAINT, linewidth=0.6, zorder=0)
    axes.axvline(0, color=FAINT, linewidth=0.6, zorder=0)
    axes.margins(x=0)


def _mark_clusters(axes: Axes, clusters: pl.DataFrame, levels: Sequence[str]) -> None:
    """Under the curves, with a line for each pair of levels that has any."""
    bottom, top = axes.get_ylim()
    thickness = (top - bottom) / 70
    for b, a in combinations(levels, 2):
        own = (
            clusters.filter(a=a, b=b).select("start_s", pl.col("end_s") - pl.col("start_s")).rows()
        )
        if own:
            bottom -= 3.5 * thickness
            for y, level in ((bottom + 2 * thickness, a), (bottom + thickness, b)):
                axes.broken_barh(own, (y, thickness), color=COLOURS[levels.index(level)], lw=0)
    axes.set_ylim(bottom, top)


def _people(figure: Figure, findings: Findings) -> str | None:
    """The leading measure by each factor; with one factor, beside the next measures."""
    factors = findings.factors
    compared = findings.effects["measure"].unique(maintain_order=True).to_list()
    if not _has_test(findings):
        return None
    scores = [name for name in ("workload.score", "effort.score") if name in compared]
    names = list(dict.fromkeys([*(n for n in findings.primary if n in compared), *scores]))
    shown = [(name, factor) for name in names for factor in factors.levels]
    shown = shown[: MAX_PANELS if len(factors.levels) == 1 else len(factors.levels)]
    for axes, (name, factor) in zip(_panels(figure, len(shown), 3.0), shown, strict=True):
        cells = effects.cell_means(findings.tested[name], name, factors).frame
        means = cells.group_by("participant", factor).agg(
            pl.col(name).mean() * numerals.scale(name)
        )
        means, levels = means.sort("participant"), factors.levels[factor]
        own_values = [means.filter(pl.col(factor) == level)[name] for level in levels]
        if factor in factors.within:
            axes.plot(range(len(levels)), np.array(own_values), color=FAINT, linewidth=0.6)
        for place, own in enumerate(own_values):
            spread = 0 if factor in factors.within else 0.07
            places = place + np.linspace(-spread, spread, len(own))
            axes.plot(places, own, "o", color=COLOURS[place], ms=3.2, mew=0, alpha=0.8)
            if len(own) > 1:
                aside = -0.2 if place == 0 else 0.2
                mean = own.to_numpy().mean()
                axes.errorbar(place + aside, mean, _margin(own), fmt="D", color=INK, ms=3.5, lw=1)
        _name_levels(axes, levels, LETTERS // len(shown) - 6)
        axes.set(xlabel=_short(factor), ylabel=_title(findings, name))
        axes.set_title("" if name in findings.primary else "exploratory", loc="right", color=GREY)
    return (
        "Each point is one person in the test, and lines join a person's own. Diamonds are "
        "means over people, with their 95% intervals."
    )


def _interaction(figure: Figure, findings: Findings) -> str | None:
    factors, name = findings.factors, "".join(findings.primary[:1])
    if len(factors.levels) < 2 or not _has_test(findings):
        return None
    cells = effects.cell_means(findings.used, name, factors).frame
    pairs = list(combinations(factors.levels, 2))[:MAX_PANELS]
    for axes, (across, by) in zip(_panels(figure, 1, 2.8, len(pairs)), pairs, strict=True):
        means = cells.group_by("participant", across, by).agg(
            pl.col(name).mean() * numerals.scale(name)
        )
        lines, levels = [], factors.levels[across]
        offsets = np.linspace(-0.04, 0.04, len(factors.levels[by]))
        for level, offset, colour, marker in zip(
            factors.levels[by], offsets, COLOURS, MARKERS, strict=False
        ):
            own = [
                means.filter(pl.col(by) == level, pl.col(across) == each)[name] for each in levels
            ]
            middles = np.array([each.mean() for each in own], float)
            style: Any = {
                "color": colour,
                "marker": marker,
                "ms": 4.5,
                "lw": 1.3,
                "elinewidth": 0.9,
            }
            lines.append(
                axes.errorbar(
                    np.arange(len(levels)) + offset, middles, list(map(_margin, own)), **style
                )
            )
        _name_levels(axes, levels, LETTERS - 20)
        axes.set(xlabel=_short(across), ylabel=_title(findings, name))
        _legend_above(axes, lines, [_short(level) for level in factors.levels[by]], LETTERS)
    caption = (
        "Means over people, with their 95% intervals. Without an interaction, lines are parallel."
    )
    if factors.within:
        caption += (
            " The intervals include how people differ, so their overlap is no test within people."
        )
    return caption


def _effects(figure: Figure, findings: Findings) -> str | None:
    if not (lead := words.leading_pair(findings)):
        return None
    same = findings.comparisons.filter(
        pl.col("at").is_null(), factor=lead["factor"], a=lead["a"], b=lead["b"]
    )
    size = "dz" if lead["kind"] == "within" else "g"
    if len(rows := same.drop_nulls(size).filter(pl.col("difference") != 0).to_dicts()) < 2:
        return None
    (axes,) = _panels(figure, 1, 0.7 + 0.2 * len(rows))
    axes.axvline(0, color=FAINT, linewidth=0.8)
    sizes, places = np.array([row[size] for row in rows]), range(len(rows))
    margins = sizes * [(row["ci_high"] - row["difference"]) / row["difference"] for row in rows]
    colours = [INK if row["family"] == "primary" else GREY for row in rows]
    fills = [
        c if row["p_holm"] < statistics.ALPHA else "white"
        for c, row in zip(colours, rows, strict=True)
    ]
    axes.hlines(places, sizes - margins, sizes + margins, colours, linewidth=1)
    axes.scatter(sizes, places, 20, fills, edgecolors=colours, zorder=2)
    axes.set_yticks(places, [measure(row["measure"]).title for row in rows])
    label = f"Standardised difference ({size}), {_short(lead['a'])} minus {_short(lead['b'])}"
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=label)
    axes.tick_params(axis="y", length=0)
    return (
        "Each mean difference and its 95% interval, in standard deviations. Grey ones are "
        "exploratory. A filled point is significant after correction."
    )


def _correlations(figure: Figure, findings: Findings) -> str | None:
    if not (rows := findings.correlations.head(MAX_PANELS).to_dicts()):
        return None
    for axes, row in zip(_panels(figure, len(rows), 2.9), rows, strict=True):
        pairs = statistics.centred(effects.by_person(findings.kept, row["column"], row["measure"]))
        x, y = np.concatenate(pairs, axis=1) * [[1], [numerals.scale(row["measure"])]]
        axes.plot(x, y, "o", color=COLOURS[0], ms=3, mew=0, alpha=0.5, rasterized=len(x) > 5000)
        ends = np.array([x.min(), x.max()])
        axes.plot(ends, ends * (x @ y) / (x @ x), color=INK, linewidth=1.2)
        axes.set_title(f"r = {numerals.fixed(row['r'])}", loc="right")
        axes.set_xlabel(f"{_short(row['column'])}, centred")
        axes.set_ylabel(f"{_title(findings, row['measure'])}, centred")
    return "Each point is a trial, less its person's mean. The line is the slope within people."


def _quality(figure: Figure, findings: Findings) -> str | None:
    if len(findings.everybody) < 2:
        return None
    name = "pupil_valid" if findings.trials["pupil_unit"].count() else "valid"
    people = {person.name: place for place, person in enumerate(findings.everybody)}
    (axes,) = _panels(figure, 1, 2.6)
    axes.axhline(100 * findings.plan.rules.min_valid, color=FAINT, linewidth=0.8, linestyle="--")
    for is_excluded, style in ((False, {"marker": "o", "mew": 0}), (True, {"marker": "x"})):
        rows = findings.trials.filter(pl.col("excluded").is_not_null() == is_excluded)
        places = [people[each] for each in rows["participant"]]
        axes.plot(
            places, 100 * rows[name], lw=0, color=COLOURS[is_excluded], ms=3.5, alpha=0.7, **style
        )
    axes.grid(axis="x", color="#EEEEEE", linewidth=0.6)
    named = list(people)[:: math.ceil(len(people) / MAX_NAMES)]
    axes.set_xticks([people[each] for each in named], map(_short, named), rotation=90)
    axes.set(xlim=(-0.7, len(people) - 0.3), ylim=(-3, 103), ylabel=_title(findings, name))
    return "Each person's trials. Crosses are excluded, and the dashed line is the least allowed."


def _has_test(findings: Findings) -> bool:
    """The leading measure was compared, in more than one person."""
    is_compared = findings.effects["measure"].is_in(findings.primary[:1]).any()
    return is_compared and findings.used["participant"].n_unique() > 1


def _panels(figure: Figure, count: int, height_in: float, rows: int = 1) -> list[Axes]:
    """`count` side by side in each row."""
    figure.set_size_inches(WIDTH_IN, rows * height_in)
    panels: list[Axes] = list(figure.subplots(rows, count, squeeze=False).flat)
    for axes, letter in zip(panels, ascii_lowercase, strict=False):
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.set_title(letter if len(panels) > 1 else "", fontweight="bold")
    return panels


def _legend_above(axes: Axes, lines: Sequence[Any], names: Sequence[str], room: int) -> None:
    """At the left, where a phone shows it, in as many columns as `room` letters allow."""
    columns = max(room // (max(map(len, names), default=0) + 6), 1)
    place: Any = {"loc": "lower left", "bbox_to_anchor": (0.04, 1), "borderaxespad": 0}
    axes.legend(lines, names, ncols=columns, handlelength=1.2, columnspacing=1.2, **place)


def _name_levels(axes: Axes, levels: Sequence[str], room: int) -> None:
    """Along the x axis, which has `room` for so many letters."""
    is_crowded = max(map(len, levels)) * len(levels) > room
    turned: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(range(len(levels)), map(_short, levels), **turned)
    axes.set_xlim(-0.5, len(levels) - 0.5)


def _margin(values: pl.Series) -> float:
    """Of the 95% interval of their mean."""
    if len(values) < 2:
        return math.nan
    return float(
        statistics.t_factor(len(values))
        * np.std(values.to_numpy(), ddof=1)
        / math.sqrt(len(values))
    )


def _title(findings: Findings, name: str) -> str:
    unit = findings.unit(name)
    return measure(name).title + (f" ({unit})" if unit else "")


def _short(text: str) -> str:
    """One line that leaves room for the plot."""
    text = "".join(each if each.isprintable() else " " for each in text)
    return text if len(text) <= 24 else f"{text[:11]}…{text[-12:]}"


FIGURES: dict[str, Callable[[Figure, Findings], str | None]] = {
    "course": _course,
    "people": _people,
    "interaction": _interaction,
    "effects": _effects,
    "correlations": _correlations,
    "quality": _quality,
}
