"""What a source delivers, and what is wrong with it, in memory that does not grow."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from gazestate_drivers.errors import PupilSizeError
from gazestate_drivers.gaze_scale import GazeScale
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.inputs import Item, Marker
from gazestate_drivers.live.health import AVERAGED_GAZE
from gazestate_drivers.opening import is_device, open_source
from gazestate_drivers.readers import read_recording
from gazestate_drivers.readers.timeline import markers_outside, typical_step_s
from gazestate_drivers.recording import Recording
from gazestate_drivers.replay import GAP_S
from gazestate_drivers.samples import EYELID, EYES, LEFT, RIGHT, Block, Floats
from gazestate_drivers.source import SourceStatus
from gazestate_models.engine.abstention import MIN_RATE_HZ, MIN_VALID_SHARE
from gazestate_models.features.cleaning import PUPIL_RANGE_MM
from gazestate_models.pupil.series import WARM_UP_S

RUN_SAMPLES = 200  # the rate is measured over each run of this many
STARE_S = 10.0  # for less than this, gaze may stand still without being on a wrong scale
MANY_REPEATS = 0.25
EXTRA_WAIT_S = 5.0  # for a device that has said nothing yet, neither samples nor a fault


def inspect_source(spec: str, screen: ScreenHints, listen_s: float) -> dict[str, Any]:
    if is_device(spec) or spec.startswith("sim:"):
        survey = _Survey(GazeScale())
        status = _listen(spec, screen, listen_s, survey)
        return survey.report(status, None)
    try:
        recording = read_recording(spec, screen)
    except PupilSizeError:  # all else can be told without the answer
        report = inspect_source(spec, replace(screen, pupil_size="diameter"), listen_s)
        cause = "The file does not say whether the pupil's size is an area or a diameter."
        remedy = "Add --pupil-size area or --pupil-size diameter; other commands need it."
        report["problems"].append({"problem": "pupil_size", "cause": cause, "remedy": remedy})
        return report
    survey = _Survey(GazeScale(recording.states_scale))
    for item in recording.items():
        survey.add(item)
    status = SourceStatus(spec, recording.format, screen=recording.screen, notes=[*recording.notes])
    status.dropped = recording.dropped.total()
    return survey.report(status, recording)


def _listen(spec: str, screen: ScreenHints, listen_s: float, survey: "_Survey") -> SourceStatus:
    source = open_source(spec, screen)
    try:
        end_s = time.monotonic() + listen_s
        while time.monotonic() < end_s + EXTRA_WAIT_S * (
            not survey.samples and not source.status.problem
        ):
            had_samples = survey.samples
            for item in source.read(0.1):
                survey.add(item)
            if survey.samples and not had_samples:
                end_s = time.monotonic() + listen_s
        return replace(source.status)  # as it was before closing
    finally:
        source.close()


class _Median:
    """Of positive values, to four significant digits, which bounds how many are kept."""

    def __init__(self) -> None:
        self._counts: Counter[float] = Counter()

    def add(self, values: Floats) -> None:
        values = values[(values > 1e-30) & (values < 1e30)]
        scale = 10.0 ** (3 - np.floor(np.log10(values)))
        rounded, counts = np.unique(np.round(values * scale) / scale, return_counts=True)
        self._counts.update(dict(zip(rounded.tolist(), counts.tolist(), strict=True)))

    @property
    def value(self) -> float | None:
        values = sorted(self._counts)
        below = np.cumsum([self._counts[value] for value in values])
        return values[below.searchsorted(below[-1] / 2)] if values else None


class _Survey:
    def __init__(self, scale: GazeScale) -> None:
        self.samples = self._gaps = 0
        self._markers_t: list[float] = []
        self._first_t = self._last_t = np.nan
        self._sampled_s = self._longest_step_s = 0.0
        self._step_s, self._run_t = _Median(), np.empty(0)
        self._pupils: dict[str, tuple[_Median, _Median]] = {}  # by unit
        self._units: Counter[str] = Counter()
        self._scale = scale
        self._gazes, self._sizes = np.zeros(2, int), np.zeros(2, int)  # valid, for each eye
        self._lids = np.zeros(2, int)
        self._seen = self._binocular = self._copied = self._repeats = 0

    def add(self, item: Item) -> None:
        if isinstance(item, Marker):
            self._markers_t.append(item.t)
        if not isinstance(item, Block) or not len(item):
            return
        steps_s = np.diff(item.t, prepend=self._last_t if self.samples else item.t[0])
        self._first_t = self._first_t if self.samples else float(item.t[0])
        self._last_t = float(item.t[-1])
        self.samples += len(item)
        self._add_to_runs(item.t)
        self._gaps += int((steps_s > GAP_S).sum())
        self._sampled_s += float(steps_s[(steps_s > 0) & (steps_s <= GAP_S)].sum())
        self._longest_step_s = max(self._longest_step_s, float(steps_s.max()))

        has_gaze, has_size = np.isfinite(item.gaze_deg.sum(axis=2)), item.pupil > 0
        self._gazes += has_gaze.sum(axis=0)
        self._sizes += has_size.sum(axis=0)
        has_lid = np.isfinite(item.channel(EYELID))
        self._lids += has_lid.sum(axis=0)
        # Where there is more, a lid alone is that of a shut eye.
        has_lid &= not (self._gazes + self._sizes).any()
        self._seen += int((has_gaze | has_size | has_lid).any(axis=1).sum())
        self._binocular += int(has_gaze.all(axis=1).sum())
        self._copied += int((item.gaze_deg[:, LEFT] == item.gaze_deg[:, RIGHT]).all(axis=1).sum())
        values = np.nan_to_num(np.column_stack([item.gaze_deg.reshape(-1, 4), item.pupil]))
        self._repeats += int(((values[1:] == values[:-1]).all(axis=1) & has_gaze[1:].any(1)).sum())
        self._scale.observe(item)
        self._scale.let_pass(float(steps_s[steps_s <= GAP_S].sum()))
        self._units += {item.pupil_unit: int(has_size.sum())}
        medians = self._pupils.setdefault(item.pupil_unit, (_Median(), _Median()))
        for median, sizes in zip(medians, item.pupil.T, strict=True):
            median.add(sizes)

    def _add_to_runs(self, t: Floats) -> None:
        self._run_t = np.concatenate([self._run_t, t])
        whole = len(self._run_t) // RUN_SAMPLES * RUN_SAMPLES
        runs, self._run_t = self._run_t[:whole].reshape(-1, RUN_SAMPLES), self._run_t[whole:]
        self._step_s.add(np.array([*map(typical_step_s, runs)]))

    def report(self, status: SourceStatus, recording: Recording | None) -> dict[str, Any]:
        step_s = self._step_s.value or (len(self._run_t) > 1 and typical_step_s(self._run_t))
        unit = next((unit for unit, _ in self._units.most_common(1)), None)
        medians = [median.value for median in self._pupils[unit]] if unit else [None, None]
        is_averaged = 0 < self._binocular == self._copied
        # One gaze copied to both eyes does not show that both are tracked.
        tracked = self._sizes if is_averaged and unit else self._sizes + self._gazes + self._lids
        facts = {
            "source": status.name,
            "format": status.device,
            "person": recording.person if recording else None,
            "samples": self.samples,
            "duration_s": round(self._last_t - self._first_t, 3) if self.samples else 0.0,
            "sampled_s": round(self._sampled_s, 3),
            "rate_hz": round(1 / step_s, 1) if step_s else None,
            "gaps": self._gaps,
            "longest_step_s": round(self._longest_step_s, 3),
            "eyes": [eye for eye, count in zip(EYES, tracked, strict=True) if count],
            "valid": round(self._seen / max(self.samples, 1), 3),
            "has_gaze": bool(self._gazes.any()),
            "has_eyelids": bool(self._lids.any()),
            "averaged_gaze": is_averaged,
            "pupil_unit": unit,
            "pupil_median": dict(zip(EYES, medians, strict=True)),
            "markers": len(self._markers_t),
            "dropped": status.dropped,
            "screen": status.screen and asdict(status.screen),
            "notes": [*dict.fromkeys([*status.notes, *self._notes(is_averaged)])],
        }
        problems = [*_link_problems(status, recording.dropped if recording else {})]
        if self.samples and status.problem not in ("no_eyes", "not_calibrated"):
            problems += _signal_problems(facts, self._scale.fault)
            problems += _timing_problems(facts, is_file=recording is not None)
        if recording and (outside := markers_outside(self._markers_t, self._first_t, self._last_t)):
            remedy = "Check that they are on the samples' clock, and that the recording is whole."
            problems.append(("markers_outside", outside, remedy))
        keys = ("problem", "cause", "remedy")
        return facts | {"problems": [dict(zip(keys, each, strict=True)) for each in problems]}

    def _notes(self, is_averaged: bool) -> Iterator[str]:
        if is_averaged:
            yield AVERAGED_GAZE
        if self._repeats > MANY_REPEATS * self.samples:
            yield (
                f"{self._repeats / self.samples:.0%} of the samples repeat the one before. If a "
                "logger wrote a row each frame, add repeats=drop to the column map."
            )


Problems = Iterator[tuple[str, str, str]]


def _link_problems(status: SourceStatus, dropped_by_cause: Mapping[str, int]) -> Problems:
    if status.problem and status.problem != "ended":
        remedy = status.remedy or ""
        yield status.problem, (status.last_error or "").removesuffix(remedy).strip(), remedy
    if dropped_by_cause:
        causes = ", ".join(f"{count} for {cause}" for cause, count in dropped_by_cause.items())
        yield "dropped", f"Rows are left out: {causes}.", "Check the file if they are many."
    elif status.dropped:
        cause = f"{status.dropped} packets or samples were garbled, late or repeated."
        yield "dropped", cause, "Check the network, and what else sends to this port."


def _signal_problems(facts: Mapping[str, Any], gaze_fault: str | None) -> Problems:
    aim = "Check the person's position, the eye image and the lighting."
    if not facts["eyes"]:
        yield "no_eyes", "No sample has gaze or a pupil.", aim
        return
    if facts["valid"] < MIN_VALID_SHARE:
        cause = f"An eye is seen in only {facts['valid']:.0%} of the samples, too few for states."
        yield "poor_tracking", cause, aim
    if not facts["pupil_unit"]:
        remedy = "Record and export pupil size; for Pupil Labs' files, name their folder."
        yield "no_pupil", "There is no pupil size, so no workload.", remedy
    if not facts["has_gaze"]:
        remedy = "Calibrate and export gaze; for Pupil Labs' files, name their folder."
        yield "no_gaze", "There is no gaze, so no attention.", remedy
    least_mm, most_mm = PUPIL_RANGE_MM
    sizes = [size for size in facts["pupil_median"].values() if size]
    if facts["pupil_unit"] == "mm" and not all(least_mm <= size <= most_mm for size in sizes):
        cause = f"No pupil is outside {least_mm:g} to {most_mm:g} mm, so these are not millimetres."
        yield "pupil_unit", cause, "In a table, end the columns' names in _px or _au."
    if gaze_fault and facts["sampled_s"] >= STARE_S:
        remedy = "Check the screen's size, and name the gaze's unit: _px, _norm, _rad or _deg."
        yield "gaze_unit", gaze_fault, remedy


def _timing_problems(facts: Mapping[str, Any], is_file: bool) -> Problems:
    # The mean rate: dropped samples count against it, as they do in the engine.
    steps = facts["samples"] - facts["gaps"] - 1
    rate_hz = steps / facts["sampled_s"] if facts["sampled_s"] else facts["rate_hz"]
    if rate_hz is not None and rate_hz < 0.99 * MIN_RATE_HZ:
        cause = f"The mean rate is {rate_hz:.1f} Hz, and states need {MIN_RATE_HZ:g} Hz."
        yield "rate_too_low", cause, "Raise the tracker's rate, or export every sample."
    elif is_file and facts["sampled_s"] < WARM_UP_S:
        cause = f"Workload needs {WARM_UP_S:g} s of samples before its first answer."
        yield "too_short", cause, "Record for longer, and begin before the task does."
