"""The columns of the trials' table, in their order, with the words that reports use for them."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl


class Measure(NamedTuple):
    title: str
    unit: str  # PUPIL for the tracker's own; a share is shown as "%"
    meaning: str
    explored: bool = False  # unless the user names the measures


PUPIL = "pupil unit"
DIGITS = 7  # more than any tracker gives
TIMES = ("start_s", "t", "time_s")  # which keep their microseconds, however late
TEXTS = ("participant", "trial", "file", "pupil_unit", "baseline")
MEASURES = {
    "duration_s": Measure("Trial length", "s", "From its start to its end"),
    "order": Measure("Place in the sitting", "%", "From 0 for the first trial to 1 for the last"),
    "valid": Measure("Eyes seen", "%", "Share of the trial in which an eye was seen"),
    "pupil_valid": Measure("Pupil seen", "%", "Share with a pupil, before cleaning"),
    "pupil_unit": Measure("Pupil unit", "", "mm, px, or au for the tracker's own"),
    "pupil": Measure("Pupil diameter", PUPIL, "Mean, once the pupil has had time to follow", True),
    "pupil_reference": Measure("Reference pupil", PUPIL, "Median of the sitting or the rest block"),
    "pupil_relative": Measure("Pupil above reference", "%", "pupil / pupil_reference - 1"),
    "baseline": Measure("Kind of baseline", "", "window, or the person's reference"),
    "pupil_baseline": Measure("Baseline pupil", PUPIL, "Mean diameter of the baseline"),
    "pupil_change": Measure("Change from baseline", PUPIL, "pupil - pupil_baseline"),
    "pupil_change_share": Measure("Change from baseline", "%", "pupil / pupil_baseline - 1", True),
    "pupil_peak": Measure("Peak pupil", PUPIL, "Largest mean over half a second"),
    "pupil_peak_share": Measure(
        "Peak above baseline", "%", "pupil_peak / pupil_baseline - 1", True
    ),
    "pupil_peak_latency_s": Measure("Peak latency", "s", "From the trial's start", True),
    "ipa": Measure("IPA", "1/s", "Index of Pupillary Activity; meant to rise with load", True),
    "lhipa": Measure("LHIPA", "1/s", "Its low/high variant; meant to fall with load", True),
    "ripa2": Measure("RIPA2", "mm²/s²", "Its real-time variant; meant to rise with load", True),
    "blink_rate_per_min": Measure("Blink rate", "1/min", "Blinks a minute of tracking", True),
    "fixation_duration_s": Measure("Fixation duration", "s", "Mean, by gaze velocity", True),
    "saccade_amplitude_deg": Measure("Saccade amplitude", "°", "Mean", True),
    "gaze_x_deg": Measure("Horizontal gaze", "°", "Mean in fixations, right of the centre"),
    "gaze_y_deg": Measure("Vertical gaze", "°", "Mean in fixations, below the centre"),
    "gaze_eccentricity_deg": Measure("Gaze eccentricity", "°", "Mean distance from the centre"),
    "luminance_cd_m2": Measure("Luminance", "cd/m²", "Mean, as reported or measured"),
}
# The columns NAME.PART, for each state and for each region.
OF_STATES = {
    "score": Measure("{} score", "", "Mean over the model's windows inside the trial", True),
    "abstained": Measure("No {} score", "%", "Share of those windows without an answer"),
    "forced": Measure("Forced {}", "%", "Share of the trial in which a forced label was served"),
    "forced_label": Measure("Forced {} label", "", "The label that was forced for longest"),
}
OF_REGIONS = {
    "dwell_s": Measure("Dwell on {}", "s", "Time in visits to the region"),
    "visits": Measure("Visits to {}", "", "Unbroken runs of fixations in it"),
    "fixations": Measure("Fixations on {}", "", "Their number"),
    "first_look_s": Measure("Time to first look at {}", "s", "From the trial's start"),
    "pupil": Measure("Pupil on {}", PUPIL, "Mean during longer visits, allowing for its lag"),
    "pupil_relative": Measure(
        "Pupil above reference on {}", "%", "That over the reference, less 1"
    ),
}
FROM_BASELINE = ("pupil_baseline", "pupil_change", "pupil_change_share", "pupil_peak_share")
FROM_SACCADES = ("fixation_duration_s", "saccade_amplitude_deg")


def measure(name: str) -> Measure:
    """Also for the columns of states, regions and feature sets, which depend on the run."""
    if name in MEASURES:
        return MEASURES[name]
    group, _, part = name.rpartition(".")
    if group and (known := OF_STATES.get(part) or OF_REGIONS.get(part)):
        title = known.title.format(group)
        return known._replace(title=title[0].upper() + title[1:])
    if part.startswith("p_"):
        return Measure(name, "", "Mean probability of this label")
    return Measure(name, "", "A feature that was asked for", bool(group))


def is_text(name: str) -> bool:
    return name in TEXTS or name.endswith(".forced_label")


def in_order(names: Iterable[str]) -> list[str]:
    """Who and when, the pupil, the states, the other measures, and last the feature sets."""
    names = list(names)
    known = ["participant", "trial", "file", "start_s", *MEASURES]
    states = [name for name in names if name.rpartition(".")[2] in OF_STATES or ".p_" in name]
    cut = known.index("ipa")
    return list(dict.fromkeys([*known[:cut], *states, *known[cut:], *names]))


def rounded(table: pl.DataFrame) -> pl.DataFrame:
    """Without digits that mean nothing, and with null for NaN."""
    floats = [name for name, kind in table.schema.items() if kind.is_float()]
    return table.with_columns(
        pl.when(pl.col(name).is_finite()).then(
            pl.col(name).round(6) if name in TIMES else pl.col(name).round_sig_figs(DIGITS)
        )
        for name in floats
    )
