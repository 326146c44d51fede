"""One person from their files to rows, curves and exports. This is a worker's whole job."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

from gazestate.offline.study import columns
from gazestate.offline.study.exclusions import Exclusion, exclude
from gazestate.offline.study.measures import Measured, Row, measure_trials
from gazestate.offline.study.plan import Plan
from gazestate.offline.study.sitting import Part, Sitting
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.readers import plain_path
from gazestate_drivers.samples import Floats
from gazestate_models.features.series import nominal_rate_hz
from gazestate_models.sittings.people import Attribution
from gazestate_models.sittings.survey import Survey

HELD_SAMPLES = 500_000  # 27 MiB; a person with more is read a second time
SPOOL_BYTES = 2**24  # in memory; more goes to a nameless file, which no crash can leave behind
DIGITS = 7
LEVELS = ("pupil_reference", "pupil_baseline")  # that a curve can be relative to


@dataclass
class Person:
    """What is kept of a person once their samples are gone."""

    name: str
    files: list[str]
    rows: list[Row] = field(default_factory=list)  # a trial each
    carried: list[dict[str, str]] = field(default_factory=list)  # each trial's own columns
    exclusions: list[Exclusion] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rate_hz: int | None = None
    made_by: str = ""
    # By condition and one of `LEVELS`: the mean epoch, as a share above that level.
    curves: dict[tuple[str, str], Floats] = field(default_factory=dict)
    first_s: float = 0.0  # when the curves begin
    exports: dict[str, Any] = field(default_factory=dict)


def by_person(recordings: Sequence[Attribution]) -> dict[str, list[Path]]:
    files = defaultdict(list)
    for each in recordings:
        files[each.person].append(each.path)
    return files


def measure_person(name: str, paths: Sequence[Path], plan: Plan, command: str) -> Person:
    """A file that fails is listed among the exclusions, and costs nothing else."""
    person = Person(name, list(map(_shown, paths)))
    parts = [part for path in paths if (part := _read(person, path, plan))]
    if not any(part.trials for part in parts):
        return person
    try:
        with SpooledTemporaryFile(SPOOL_BYTES) as spool:
            sitting = Sitting(parts, spool)
            trials, models = measure_trials(sitting, plan, command == "analyze")
    except GazestateError as error:
        reason = f"{', '.join(person.files)}: {error}"
        person.exclusions.append(Exclusion("person", name, None, None, None, "unusable", reason))
        return person
    if len(sitting.units) > 1:
        person.notes.append(f"{name} has pupils in several units; only {sitting.unit} are used.")
    if sitting.gaze_fault:
        person.notes.append(f"{sitting.gaze_fault} So it is not measured.")
    person.rate_hz = nominal_rate_hz(parts[0].survey.t)
    person.made_by = plan.record(command, models)["made_by"]

    _name_trials(name, trials, sitting)
    if wanted := plan.comparing.conditions:
        trials = [each for each in trials if each.trial.label in wanted]
    if trials and command == "study":
        person.exclusions += exclude([each.row for each in trials], plan.rules)
        person.curves, person.first_s = _curves(trials), float(trials[0].time_s[0])
    if trials and plan.exports:
        from gazestate.offline.study.exports import export_table

        person.exports = {export: export_table(export, trials) for export in plan.exports}
    person.rows = [{key: rounded(value) for key, value in each.row.items()} for each in trials]
    person.carried = [dict(each.trial.columns) for each in trials]
    return person


def rounded(value: Any) -> Any:
    """For a table: no digits that mean nothing, and None for NaN."""
    if not isinstance(value, float):
        return value
    return float(f"{value:.{DIGITS}g}") if math.isfinite(value) else None


def _shown(path: Path) -> str:
    """Without its column map. A file's name need not be valid Unicode."""
    return plain_path(path).as_posix().encode(errors="replace").decode()


def _read(person: Person, path: Path, plan: Plan) -> Part | None:
    def leave_out(rule: str, reason: str) -> None:
        named = reason if plain_path(path).name in reason else f"{_shown(path)}: {reason}"
        person.exclusions.append(
            Exclusion("file", person.name, None, None, _shown(path), rule, named)
        )

    try:
        survey = Survey.read(path, plan.config.screen(), HELD_SAMPLES // len(person.files))
    except GazestateError as error:
        leave_out("unreadable", str(error))
        return None
    person.notes += survey.recording.notes
    try:
        trials = plan.labelling.trials(survey, person.name)
    except GazestateError as error:
        leave_out("unusable", str(error))
        return None
    if not trials:  # it may still hold the rest block
        leave_out("no_trials", "it has no trials.")
    return Part(path, survey, trials)


def _name_trials(person: str, trials: list[Measured], sitting: Sitting) -> None:
    """Puts who and when before the measures."""
    for number, each in enumerate(trials, 1):
        trial, among = each.trial, each.part.trials
        if sitting.is_in_order:
            order = (number - 1) / max(len(trials) - 1, 1)
        elif any(other.label != trial.label for other in among):
            order = among.index(trial) / (len(among) - 1)
        else:  # a file for each condition, and nothing says which came first
            order = math.nan
        place = (person, trial.name or str(number), trial.label, _shown(each.part.path))
        when = (trial.start_s, trial.end_s - trial.start_s, order)
        measures = {name: each.row[name] for name in columns.in_order(list(each.row))}
        each.row = dict(zip(columns.LEADING, (*place, *when), strict=True)) | measures


def _curves(trials: list[Measured]) -> dict[tuple[str, str], Floats]:
    epochs = defaultdict(list)
    for each in trials:
        for level in LEVELS if not each.row["excluded"] else ():
            epochs[each.trial.label, level].append(each.epoch.pupil / each.row[level] - 1)
    return {key: mean_and_count(curves)[0] for key, curves in epochs.items()}


def mean_and_count(curves: Sequence[Floats]) -> tuple[Floats, Floats]:
    """At each step, over the curves that last that long and have no gap there."""
    sums, counts = np.zeros((2, max(map(len, curves))))
    for curve in curves:
        sums[: len(curve)] += np.nan_to_num(curve)
        counts[: len(curve)] += ~np.isnan(curve)
    return sums / np.where(counts, counts, np.nan), counts
