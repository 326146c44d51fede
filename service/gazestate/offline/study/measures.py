"""What is measured in each trial of a sitting."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from gazestate.model_choice import ModelLayers
from gazestate.offline.study.course import Course, Events, Steps, pieces_of
from gazestate.offline.study.plan import USUAL_BASELINE_S, Measuring, Plan
from gazestate.offline.study.scores import Span, mean, settled_s, tiles, trial_scores
from gazestate.offline.study.sitting import Part, Samples, Sitting
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.samples import Floats
from gazestate_models import features
from gazestate_models.engine import WINDOW_S
from gazestate_models.features.detector import Event
from gazestate_models.features.series import ROUNDING_S
from gazestate_models.features.window import Window
from gazestate_models.model_file import Model
from gazestate_models.sittings.trials import Trial

Row = dict[str, Any]

MAX_FEATURES_S = 300.0  # a longer trial's features are computed in equal parts, to bound memory
MAX_TRIAL_S = 24 * 3600
LEAD_IN_S = 1.0  # an epoch shows at least this much before its trial
PEAK_S = 0.5  # the peak is a mean over this long, so that it is not one of noise
MIN_BASELINE_SHARE = 0.5
MIN_INDEX_SHARE = 0.5  # of a window with a pupil, for the indices of oscillation
TOUCHING_S = 0.05  # a baseline may reach this far into another trial
INDICES = {"ipa": "pupil.ipa", "lhipa": "pupil.lhipa", "ripa2": "pupil.ripa2_mean"}
JOINS: dict[str, Any] = {"_quantity": sum, "_total_duration": sum, "_min": min, "_max": max}
EVENTS = {"fixations": Event.FIXATION, "saccades": Event.SACCADE, "blinks": Event.BLINK}


@dataclass
class Measured:
    """One trial: its row of the table, and what curves and exports are made of."""

    part: Part
    trial: Trial
    row: Row = field(default_factory=dict)
    time_s: Floats = field(default_factory=lambda: np.empty(0))  # of `epoch`, from the start
    epoch: Steps = field(default_factory=lambda: Steps(np.empty(0), np.empty(0)))
    events: dict[str, Events] = field(default_factory=dict)

    @property
    def span(self) -> Span:
        """On the sitting's clock."""
        return self.trial.start_s + self.part.offset_s, self.trial.end_s + self.part.offset_s


def measure_trials(
    sitting: Sitting, plan: Plan, as_recorded: bool = False
) -> tuple[list[Measured], list[Model]]:
    """Every trial of the sitting, and the models that scored them.

    With `as_recorded`, those that the recordings were made with come before the defaults.
    """
    samples, rest_s = Samples(sitting), sitting.rest_s(plan.reference)
    reference = _reference_pupil(sitting, samples, rest_s)
    trials = [Measured(part, trial) for part in sitting.parts for trial in part.trials]
    for each in trials:
        if each.trial.end_s - each.trial.start_s > MAX_TRIAL_S:
            raise GazestateError(f"a trial at {each.trial.start_s:g} s lasts more than a day.")
        _measure(each, samples, plan)
        each.row["pupil_unit"] = sitting.unit
    _settle_baselines(trials, plan.measuring, reference)

    layers = ModelLayers(plan.config)
    for swap in samples.swaps.values() if as_recorded else ():
        layers.note_recorded(swap)
    models = list(layers.served.values())
    spans, with_state = [each.span for each in trials], "state" in plan.feature_sets
    scores = trial_scores(sitting, rest_s, spans, models, plan.measuring.settle, with_state)
    for each, found in zip(trials, scores, strict=True):
        each.row |= found
    return trials, models


def _reference_pupil(sitting: Sitting, samples: Samples, rest_s: Span | None) -> float:
    """The median clean diameter of the rest block, or of the whole sitting."""
    stretches_s = [
        (part.offset_s + start_s, part.offset_s + start_s + 60)
        for part in sitting.parts
        for start_s in 60 * np.unique(part.survey.t[::10] // 60)
    ]
    thinned = []
    for stretch_s in [rest_s] if rest_s else stretches_s:
        for block, own_s in pieces_of(samples, *stretch_s):
            window = Window(block, *own_s)
            first, stop = block.t.searchsorted(own_s)
            thinned.append(
                window.mean_pupil[first : stop : math.ceil(window.rate_hz / 10) or 1].copy()
            )
    sizes = np.concatenate(thinned)
    return float(np.nanmedian(sizes)) if np.isfinite(sizes).any() else math.nan


def _measure(measured: Measured, samples: Samples, plan: Plan) -> None:
    (start_s, end_s), measuring = measured.span, plan.measuring
    lead_s, duration_s = max(-measuring.baseline_s[0], LEAD_IN_S), end_s - start_s
    course = Course.of(samples, start_s - lead_s - measuring.max_gap, end_s + measuring.max_gap)

    rate_hz = measuring.epoch_rate
    steps = np.arange(-math.ceil(lead_s * rate_hz), math.ceil(duration_s * rate_hz - 1e-3))
    measured.time_s = steps / rate_hz
    measured.epoch = course.steps(np.r_[start_s + measured.time_s, end_s], measuring.max_gap)
    inside = (course.t >= start_s) & (course.t < end_s)
    gaze_deg = course.gaze_deg[inside & (course.kinds == Event.FIXATION)]
    has_gaze = np.isfinite(gaze_deg).any()
    measured.events = {
        name: course.events(kind, start_s, end_s)
        for name, kind in EVENTS.items()
        if has_gaze or kind is Event.BLINK
    }
    tracked_s = course.seconds(course.kinds != Event.LOST, start_s, end_s)
    measured.row = {
        "valid": course.seconds(course.eyes_seen, start_s, end_s) / max(duration_s, ROUNDING_S),
        "pupil_valid": course.seconds(course.pupil_seen, start_s, end_s)
        / max(duration_s, ROUNDING_S),
        **_pupil(measured, course, measuring),
        **_movements(measured.events, tracked_s),
        "gaze_x_deg": mean(gaze_deg[:, 0]),
        "gaze_y_deg": mean(gaze_deg[:, 1]),
        "gaze_eccentricity_deg": mean(np.hypot(*gaze_deg.T)),
        "luminance_cd_m2": _luminance_cd_m2(samples.luminance_cd_m2, start_s, end_s),
    }
    measured.row |= _indices(samples, start_s, end_s)
    for set_name in plan.feature_sets:
        if set_name != "state":  # which only the engine can compute
            measured.row |= _features(samples, start_s, end_s, set_name)


def _pupil(measured: Measured, course: Course, measuring: Measuring) -> Row:
    (start_s, end_s), time_s, epoch = measured.span, measured.time_s, measured.epoch
    baseline_s = start_s + np.array(measuring.baseline_s)
    (baseline,), (share,) = course.steps(baseline_s, measuring.max_gap)
    has_baseline = share >= MIN_BASELINE_SHARE and baseline_s[1] <= end_s

    own = epoch.pupil[time_s >= 0]
    width = max(min(round(PEAK_S * measuring.epoch_rate), len(own)), 1)
    smooth = np.convolve(own, np.ones(width) / width, "valid") if len(own) else own
    top = int(np.nanargmax(smooth)) if np.isfinite(smooth).any() else None
    return {
        "pupil": mean(epoch.pupil[time_s >= settled_s((0, end_s - start_s), measuring.settle)]),
        "pupil_baseline": baseline if has_baseline else math.nan,
        "pupil_peak": math.nan if top is None else smooth[top],
        "pupil_peak_latency_s": math.nan
        if top is None
        else (top + width / 2) / measuring.epoch_rate,
    }


def _settle_baselines(trials: list[Measured], measuring: Measuring, reference: float) -> None:
    """A baseline in another trial measures that trial, so `auto` does without it.

    If the design leaves over a third of the trials no time for one, all take the reference
    instead, since trials that are compared must have one kind of baseline.
    """
    lacking = 0
    starts_s, ends_s = np.array([each.span for each in trials]).T
    for each, start_s in zip(trials, starts_s, strict=True) if measuring.baseline == "auto" else ():
        is_inside = (starts_s < start_s) & (ends_s > start_s + USUAL_BASELINE_S[0] + TOUCHING_S)
        first, stop = each.part.survey.t.searchsorted(np.add(each.trial.start_s, USUAL_BASELINE_S))
        if is_inside.any() or stop - first < 2:
            each.row["pupil_baseline"] = math.nan
            lacking += 1
    by_reference = measuring.baseline == "reference" or 3 * lacking > len(trials)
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


def _indices(samples: Samples, start_s: float, end_s: float) -> Row:
    """Means over windows of one length, since LHIPA depends on that length above all."""
    windows = (Window(samples.between(*each), *each) for each in tiles(start_s, end_s, WINDOW_S))
    found = [
        features.compute(window, "pupil")
        for window in windows
        if len(window.samples) and window.share(window.seen["pupil"]) >= MIN_INDEX_SHARE
    ]
    return {name: mean([each[feature] for each in found]) for name, feature in INDICES.items()}


def _features(samples: Samples, start_s: float, end_s: float, set_name: str) -> Row:
    """Over several parts, counts and totals add up, extremes stay so, and the rest are means."""
    edges_s = np.linspace(start_s, end_s, max(math.ceil((end_s - start_s) / MAX_FEATURES_S), 1) + 1)
    windows = (Window(samples.between(*each), *each) for each in pairwise(edges_s.tolist()))
    parts = [features.compute(window, set_name) for window in windows]
    row = {}
    for name in parts[0]:
        values = [part[name] for part in parts if not math.isnan(part[name])] or [math.nan]
        row[name] = next((join for end, join in JOINS.items() if name.endswith(end)), mean)(values)
        if name.endswith("_range"):
            row[name] = row[name.replace("_range", "_max")] - row[name.replace("_range", "_min")]
    return row


def _movements(events: Mapping[str, Events], tracked_s: float) -> Row:
    fixations, saccades = events.get("fixations"), events.get("saccades")
    blinks = len(events["blinks"].start_s)
    return {
        "blink_rate_per_min": 60 * blinks / tracked_s if tracked_s else math.nan,
        "fixation_duration_s": mean(fixations.duration_s) if fixations else math.nan,
        "saccade_amplitude_deg": mean(saccades.amplitude_deg) if saccades else math.nan,
    }


def _luminance_cd_m2(changes: Mapping[float, float], start_s: float, end_s: float) -> float:
    """The mean over the part of a trial for which it is known."""
    times_s, cd_m2 = np.array(sorted(changes.items())).reshape(-1, 2).T
    lasting_s = np.diff(times_s.clip(start_s, end_s), append=end_s) * ~np.isnan(cd_m2)
    return float(np.nansum(cd_m2 * lasting_s) / lasting_s.sum()) if lasting_s.any() else math.nan
