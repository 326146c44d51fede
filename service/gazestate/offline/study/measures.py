"""What is measured in each trial of a sitting."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from gazestate.offline.study.plan import USUAL_BASELINE_S, Measuring, Plan
from gazestate.offline.study.scores import forced_labels, mean, settled_s, tiles, trial_scores
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.samples import Block, Floats
from gazestate_models import features
from gazestate_models.engine import WINDOW_S
from gazestate_models.features.cleaning import usual
from gazestate_models.features.detector import TUNED, Event, Events, find_events
from gazestate_models.features.events import summarise
from gazestate_models.features.series import ROUNDING_S
from gazestate_models.features.velocity import Track
from gazestate_models.model_file import Model
from gazestate_models.sittings.sitting import Sitting
from gazestate_models.sittings.trace import PupilSteps, SittingReader, Trace
from gazestate_models.sittings.trials import Trial

Row = dict[str, Any]

MAX_FEATURES_S = 300.0  # a longer trial's features are computed in equal parts, to bound memory
MAX_TRIAL_S = 24 * 3600
LEAD_IN_S = 1.0  # an epoch shows at least this much before its trial
PEAK_S = 0.5  # the peak is a mean over this long, so that it is not one of noise
MIN_INDEX_SHARE = 0.5  # of a window with a pupil, for the indices of oscillation
NOISE_S = 3.0  # of each trial, which holds several fixations
TOUCHING_S = 0.05  # a baseline may reach this far into another trial
INDICES = {"ipa": "pupil.ipa", "lhipa": "pupil.lhipa", "ripa2": "pupil.ripa2_mean"}
JOINS: dict[str, Any] = {"_quantity": sum, "_total_duration": sum, "_min": min, "_max": max}


@dataclass
class Measured:
    """One trial: its row of the table, and what curves, regions and exports are made of."""

    trial: Trial  # on the sitting's clock
    row: Row
    time_s: Floats  # of the steps of `epoch`, from the trial's start
    epoch: PupilSteps
    gaze_deg: Floats | None  # (steps, axis), if epochs are exported
    events: dict[Event, Events]  # cut at the trial's edges, and timed from its start
    noise_deg_s: float  # the gaze's median speed, which is the tracker's noise


def measure_trials(sitting: Sitting, plan: Plan, models: Sequence[Model]) -> list[Measured]:
    for trial in sitting.trials:
        if trial.end_s - trial.start_s > MAX_TRIAL_S:
            raise GazestateError(f"a trial at {trial.start_s:g} s lasts more than a day.")
    scores = trial_scores(sitting, models, plan.measuring.settle, "state" in plan.feature_sets)
    reader, events = SittingReader(sitting), find_events(sitting.blocks())
    trials = [_measure(trial, reader, events, plan) for trial in sitting.trials]
    for each, scored, cd_m2 in zip(trials, scores, _luminance_cd_m2(sitting), strict=True):
        each.row |= scored | {"pupil_unit": sitting.pupil_unit, "luminance_cd_m2": cd_m2}
        each.row |= forced_labels(sitting.forced, each.trial.start_s, each.trial.end_s)
    _settle_baselines(trials, sitting, plan.measuring)
    return trials


def _measure(
    trial: Trial, reader: SittingReader, all_events: Mapping[Event, Events], plan: Plan
) -> Measured:
    start_s, end_s, measuring = trial.start_s, trial.end_s, plan.measuring
    lead_s, duration_s = max(-measuring.baseline_s[0], LEAD_IN_S), end_s - start_s
    trace = reader.trace(start_s - lead_s - measuring.max_gap, end_s + measuring.max_gap)

    rate_hz = measuring.epoch_rate
    steps = np.arange(-math.ceil(lead_s * rate_hz), math.ceil(duration_s * rate_hz - 1e-3))
    time_s = steps / rate_hz
    edges_s = np.r_[start_s + time_s, end_s]
    epoch = trace.steps(edges_s, measuring.max_gap)
    events = {kind: _inside(each, start_s, end_s) for kind, each in all_events.items()}
    tracked_s = _tracked_s(trace, events[Event.BLINK], start_s, end_s)
    row = {
        "valid": trace.seconds(trace.eyes_seen, start_s, end_s) / max(duration_s, ROUNDING_S),
        "pupil_valid": trace.seconds(trace.pupil_seen, start_s, end_s)
        / max(duration_s, ROUNDING_S),
        "pupil": mean(epoch.pupil[time_s >= settled_s((0, duration_s), measuring.settle)]),
        "pupil_baseline": _baseline(trace, trial, measuring),
        **_peak(epoch.pupil[time_s >= 0], rate_hz),
        **_movements(events, tracked_s),
        **_indices(reader, start_s, end_s),
    }
    for set_name in plan.feature_sets:
        if set_name == "events":  # of the events above, so that a trial has one blink rate
            found = summarise(events, tracked_s or math.nan)
            row |= {f"events.{name}": value for name, value in found.items()}
        elif set_name != "state":  # which only the engine can compute
            row |= _features(reader, start_s, end_s, set_name)
    gaze_deg = trace.gaze_deg(edges_s) if "epochs" in plan.exports else None
    noise_deg_s = _noise_deg_s(reader.samples(max(start_s, end_s - NOISE_S), end_s))
    return Measured(trial, row, time_s, epoch, gaze_deg, events, noise_deg_s)


def _baseline(trace: Trace, trial: Trial, measuring: Measuring) -> float:
    """A blink in it is bridged like any other. It has none only in a gap too long for that."""
    edges_s = trial.start_s + np.array(measuring.baseline_s)
    if edges_s[1] > trial.end_s:
        return math.nan
    return float(trace.steps(edges_s, measuring.max_gap).pupil[0])


def _peak(pupil: Floats, rate_hz: float) -> Row:
    width = max(min(round(PEAK_S * rate_hz), len(pupil)), 1)
    smooth = np.convolve(pupil, np.ones(width) / width, "valid") if len(pupil) else pupil
    if not np.isfinite(smooth).any():
        return {"pupil_peak": math.nan, "pupil_peak_latency_s": math.nan}
    top = int(np.nanargmax(smooth))
    return {"pupil_peak": smooth[top], "pupil_peak_latency_s": (top + width / 2) / rate_hz}


def _settle_baselines(trials: list[Measured], sitting: Sitting, measuring: Measuring) -> None:
    """A baseline in another trial measures that trial, so `auto` does without it.

    If the design leaves over a third of the trials no time for one, all take the reference
    instead, since trials that are compared must have one kind of baseline.
    """
    by_reference = measuring.baseline == "reference"
    if measuring.baseline == "auto":
        starts_s, ends_s = np.array([(each.start_s, each.end_s) for each in sitting.trials]).T
        from_s, t = starts_s + USUAL_BASELINE_S[0], sitting.t
        latest_end_s = np.r_[-np.inf, np.maximum.accumulate(ends_s)][
            starts_s.searchsorted(starts_s)
        ]
        is_in_a_trial = latest_end_s > from_s + TOUCHING_S
        is_unrecorded = t.searchsorted(starts_s) - t.searchsorted(from_s) < 2
        for index in np.flatnonzero(is_in_a_trial | is_unrecorded):
            trials[index].row["pupil_baseline"] = math.nan
        by_reference = bool(3 * np.count_nonzero(is_in_a_trial | is_unrecorded) > len(trials))
    reference = sitting.reference_pupil
    for row in (each.row for each in trials):
        baseline = reference if by_reference else row["pupil_baseline"]
        row |= {
            "pupil_reference": reference,
            "pupil_relative": row["pupil"] / reference - 1,
            "baseline": "reference" if by_reference else "window",
            "pupil_baseline": baseline,
            "pupil_change": row["pupil"] - baseline,
            "pupil_change_share": row["pupil"] / baseline - 1,
            "pupil_peak_share": row["pupil_peak"] / baseline - 1,
        }


def _indices(reader: SittingReader, start_s: float, end_s: float) -> Row:
    """Means over windows of one length, since LHIPA depends on that length above all."""
    windows = (reader.window(*each) for each in tiles(start_s, end_s, WINDOW_S))
    found = [
        features.compute(window, "pupil")
        for window in windows
        if len(window.samples) and window.seen_s("pupil") >= MIN_INDEX_SHARE * window.duration_s
    ]
    return {name: mean([each[feature] for each in found]) for name, feature in INDICES.items()}


def _features(reader: SittingReader, start_s: float, end_s: float, set_name: str) -> Row:
    """Over several parts, counts and totals add up, extremes stay so, and the rest are means."""
    edges_s = np.linspace(start_s, end_s, max(math.ceil((end_s - start_s) / MAX_FEATURES_S), 1) + 1)
    parts = [
        features.compute(reader.window(*each), set_name) for each in pairwise(edges_s.tolist())
    ]
    row = {}
    for name in parts[0]:
        values = [part[name] for part in parts if not math.isnan(part[name])] or [math.nan]
        row[name] = next((join for end, join in JOINS.items() if name.endswith(end)), mean)(values)
        if name.endswith("_range"):
            row[name] = row[name.replace("_range", "_max")] - row[name.replace("_range", "_min")]
    return row


def _inside(events: Events, start_s: float, end_s: float) -> Events:
    rows = slice(events.end_t.searchsorted(start_s, "right"), events.start_t.searchsorted(end_s))
    own = Events(*(column[rows] for column in events))
    return own._replace(
        start_t=own.start_t.clip(start_s) - start_s, end_t=own.end_t.clip(max=end_s) - start_s
    )


def _tracked_s(trace: Trace, blinks: Events, start_s: float, end_s: float) -> float:
    """The time in which an eye was seen, or was blinking."""
    is_in_blink = np.zeros(len(trace.t), bool)
    for blink_s in zip(blinks.start_t, blinks.end_t, strict=True):
        is_in_blink[slice(*trace.t.searchsorted(np.add(blink_s, start_s)))] = True
    seen_s = trace.seconds(trace.eyes_seen & ~is_in_blink, start_s, end_s)
    return seen_s + float(blinks.duration_s.sum())


def _movements(events: Mapping[Event, Events], tracked_s: float) -> Row:
    fixations, blinks = events[Event.FIXATION], len(events[Event.BLINK].start_t)
    places_deg = np.column_stack((fixations.at_deg, np.hypot(*fixations.at_deg.T)))
    means_deg = fixations.duration_s @ places_deg / (fixations.duration_s.sum() or math.nan)
    return {
        "blink_rate_per_min": 60 * blinks / tracked_s if tracked_s else math.nan,
        "fixation_duration_s": mean(fixations.duration_s),
        "saccade_amplitude_deg": mean(events[Event.SACCADE].amplitude_deg),
        **dict(zip(("gaze_x_deg", "gaze_y_deg", "gaze_eccentricity_deg"), means_deg, strict=True)),
    }


def _noise_deg_s(samples: Block) -> float:
    """As the detector measures it."""
    track = Track()
    if len(samples):
        track.extend(samples)
    if track.first_gaze_t is None or len(track.t) < 3:
        return math.nan
    return usual(np.abs(track.velocities(2, TUNED.span_s)[1]))


def _luminance_cd_m2(sitting: Sitting) -> list[float]:
    """Each trial's mean, over the part of it for which the light is known."""
    times_s, cd_m2 = sitting.luminance_cd_m2()
    means = []
    for trial in sitting.trials:
        first, stop = times_s.searchsorted((trial.start_s, trial.end_s), "right")
        rows = slice(max(first - 1, 0), stop)
        lasting_s = np.diff(times_s[rows].clip(trial.start_s), append=trial.end_s)
        known_s = lasting_s[~np.isnan(cd_m2[rows])].sum()
        means.append(np.nansum(cd_m2[rows] * lasting_s) / known_s if known_s else math.nan)
    return means
