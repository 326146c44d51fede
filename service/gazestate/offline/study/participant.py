"""One person, from their files to tables and epochs. This is a worker's whole job."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazestate.model_choice import ModelLayers
from gazestate.offline.study import columns
from gazestate.offline.study.exports import export_table
from gazestate.offline.study.measures import Measured, measure_trials
from gazestate.offline.study.plan import Plan
from gazestate.offline.study.regions import region_table
from gazestate_drivers.errors import GazestateError, PupilSizeError
from gazestate_drivers.inputs import Marker, ModelSwap
from gazestate_drivers.readers import plain_path
from gazestate_drivers.readers.timeline import markers_outside
from gazestate_drivers.samples import EYES
from gazestate_models.check.result import CheckResult
from gazestate_models.features.detector import TUNED
from gazestate_models.features.series import nominal_rate_hz
from gazestate_models.sittings.copies import shown
from gazestate_models.sittings.people import Attribution, check_namesakes
from gazestate_models.sittings.sitting import Part, Sitting
from gazestate_models.sittings.survey import HELD_SAMPLES, Survey
from gazestate_models.sittings.trials import AmbiguityError, Omission, Trial

MIN_SACCADE_RATE_HZ = 50  # slower, and most saccades begin and end between two samples
SACCADE_DEG, SACCADE_S = 3.0, 0.025  # an ordinary one, which the detector must be able to see


class Exclusion(NamedTuple):
    """A row of exclusions.csv. `rule` is the flag that sets it, or what else went wrong."""

    what: str  # trial, person, file, log or measure
    participant: str | None
    trial: str | None
    condition: str | None
    file: str | None
    rule: str
    reason: str
    measure: str | None = None  # if it leaves only this measure's tests

    @classmethod
    def of(cls, omission: Omission, person: str | None = None) -> "Exclusion":
        trial, file = omission.trial or None, omission.file or None
        return cls(omission.what, person, trial, None, file, omission.rule, omission.reason)

    @property
    def is_failure(self) -> bool:
        """Data that should have been used, and could not be."""
        return self.rule in ("unreadable", "unusable")


@dataclass
class Participant:
    """What is kept of a person once their samples are gone. Lists follow the rows of `trials`."""

    name: str
    files: list[str]
    trials: pl.DataFrame = field(default_factory=pl.DataFrame)
    found: list[Trial] = field(default_factory=list)
    other_pupils: list[str | None] = field(default_factory=list)  # as `Sitting.other_pupil`
    epochs: list[NDArray[np.float32]] = field(default_factory=list)  # the pupil's steps
    first_s: float = 0.0  # when those begin
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)  # regions, and the exports
    groups: dict[str, str] = field(default_factory=dict)
    exclusions: list[Exclusion] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rate_hz: int | None = None
    reference: str | None = None  # as `Hindsight.source`
    no_saccades: str | None = None  # why they cannot be measured
    check: CheckResult | None = None
    made_by: str = ""

    @property
    def carried(self) -> list[dict[str, str]]:
        """Each trial's own columns."""
        return [dict(trial.columns) for trial in self.found]


def measure_participant(
    recordings: Sequence[Attribution], plan: Plan, command: str = "study"
) -> Participant:
    """A file that fails is listed among the exclusions, and costs nothing else."""
    person = Participant(recordings[0].person, [shown(r.path) for r in recordings])
    # The file has no name, so that no crash can leave eye data behind.
    with SpooledTemporaryFile(max_size=1) as spool:
        read = [
            (each, part) for each in recordings if (part := _read(person, each.path, plan, spool))
        ]
        check_namesakes([(each, part.trials) for each, part in read])
        if read and (log := plan.labelling.log):
            names = [trial.name for _, part in read for trial in part.trials]
            names += [each.trial or "" for each in person.exclusions]
            unrecorded = log.unrecorded(recordings, names)
            person.exclusions += [Exclusion.of(each, person.name) for each in unrecorded]
        try:
            if parts := [part for _, part in read]:
                _measure(person, Sitting(person.name, parts), plan, command)
        except AmbiguityError:
            raise
        except GazestateError as error:
            reason = f"{', '.join(person.files)}: {error}"
            person.trials, person.found = pl.DataFrame(), []
            person.exclusions.append(
                Exclusion("person", person.name, None, None, None, "unusable", reason)
            )
    return person


def _read(person: Participant, path: Path, plan: Plan, spool: IO[bytes]) -> Part | None:
    file = shown(path)

    def leave_out(rule: str, reason: str) -> None:
        named = reason if plain_path(path).name in reason else f"{file}: {reason}"
        person.exclusions.append(Exclusion("file", person.name, None, None, file, rule, named))

    try:
        survey = Survey.read(path, plan.config.screen(), HELD_SAMPLES // len(person.files), spool)
    except PupilSizeError:  # a question to the user, which concerns every file
        raise
    except GazestateError as error:
        leave_out("unreadable", str(error))
        return None
    person.notes += survey.recording.notes
    outside = markers_outside([each.t for each in survey.markers], survey.t[0], survey.t[-1])
    if outside:
        person.notes.append(f"{file}: {outside}")
    try:
        found = plan.labelling.find(survey, person.name)
    except AmbiguityError:
        raise
    except GazestateError as error:
        leave_out("unusable", f"{error} {outside or ''}".strip())
        return None
    person.notes += found.notes
    person.exclusions += [Exclusion.of(each, person.name) for each in found.omissions]
    is_recorded = [t.start_s < survey.end_s and t.end_s > survey.t[0] for t in found.trials]
    if outside and found.trials and not any(is_recorded):
        leave_out("unusable", outside)
        return None
    if not found.trials:  # it may still hold the rest block, or a check
        leave_out("no_trials", "it has no trials.")
    return Part(survey, found.trials)


def _measure(person: Participant, sitting: Sitting, plan: Plan, command: str) -> None:
    with suppress(GazestateError):  # a check that cannot be read costs no trial
        person.check = CheckResult.last_in(sitting.inputs_of(Marker))
    if not sitting.trials:
        return
    sitting = Sitting(person.name, sitting.parts, plan.reference)
    layers = ModelLayers(plan.config)
    if command == "analyze":  # which scores by the models that a recording was made with
        for swap in sitting.inputs_of(ModelSwap):
            layers.note_recorded(swap)
    models = list(layers.served.values())
    trials = measure_trials(sitting, plan, models)

    person.groups = plan.labelling.groups(person.name, sitting.trials)
    person.rate_hz = nominal_rate_hz(sitting.parts[0].survey.t)
    person.reference = sitting.hindsight.source
    person.made_by = plan.record(command, models)["made_by"]
    person.no_saccades = _why_no_saccades(trials, person.rate_hz)
    person.notes += _notes(sitting, person.no_saccades)

    trials = _placed(trials, sitting, person)
    person.found = [each.trial for each in trials]
    person.trials = _table(trials, has_saccades=not person.no_saccades)
    if command == "study":
        person.other_pupils = [sitting.other_pupil(t.start_s, t.end_s) for t in person.found]
        person.epochs = [each.epoch.pupil.astype(np.float32) for each in trials]
        person.first_s = float(trials[0].time_s[0])
        known = [
            {
                "participant": person.name,
                "trial": each.row["trial"],
                "condition": each.trial.label,
                **each.trial.columns,
            }
            for each in trials
        ]
        person.tables["regions"] = region_table(sitting, trials, known, plan.regions)
        for name in plan.exports:
            person.tables[name] = export_table(name, sitting, trials, plan.config)


def _placed(trials: list[Measured], sitting: Sitting, person: Participant) -> list[Measured]:
    """With who and when, in order of time or, where that is unknown, of the files."""
    parts = [part for part in sitting.parts for _ in part.trials]
    for number, (each, part) in enumerate(zip(trials, parts, strict=True)):
        if sitting.is_in_order:
            order = number / max(len(trials) - 1, 1)
        elif any(other.levels != each.trial.levels for other in part.trials):
            order = (number - parts.index(part)) / (len(part.trials) - 1)
        else:  # a file for each condition, and nothing says which came first
            order = math.nan
        each.row |= {
            "participant": person.name,
            "file": shown(part.path),
            "start_s": each.trial.start_s - part.offset_s,
            "duration_s": each.trial.end_s - each.trial.start_s,
            "order": order,
        }
    if not sitting.is_in_order:
        trials = sorted(trials, key=lambda each: person.files.index(each.row["file"]))
    for number, each in enumerate(trials, 1):
        each.row["trial"] = each.trial.name or str(number)
    return trials


def _table(trials: Sequence[Measured], has_saccades: bool) -> pl.DataFrame:
    names = columns.in_order(dict.fromkeys(name for each in trials for name in each.row))
    schema: dict[str, Any] = {name: str if columns.is_text(name) else float for name in names}
    table = pl.DataFrame([each.row for each in trials], schema).fill_nan(None)
    if not has_saccades:
        table = table.with_columns(pl.lit(None, pl.Float64).alias(n) for n in columns.FROM_SACCADES)
    return columns.rounded(table)


def _why_no_saccades(trials: Sequence[Measured], rate_hz: int) -> str | None:
    noises_deg_s = [each.noise_deg_s for each in trials if not math.isnan(each.noise_deg_s)]
    if not noises_deg_s:
        return None
    if rate_hz < MIN_SACCADE_RATE_HZ:
        return f"the tracker is slower than {MIN_SACCADE_RATE_HZ} Hz"
    seen_deg_s = SACCADE_DEG / max(SACCADE_S, 2 / rate_hz)  # a velocity takes two steps
    if TUNED.peak_noise * np.median(noises_deg_s) > seen_deg_s:
        return f"the gaze is so noisy that saccades of {SACCADE_DEG:g}° would be missed"
    return None


def _notes(sitting: Sitting, no_saccades: str | None) -> list[str]:
    notes = []
    if len(sitting.pupil_units) > 1:
        notes.append(f"Pupils are in several units, and only {sitting.pupil_unit} are used.")
    if sitting.unmatched_eye is not None:
        notes.append(
            "The two eyes were never recorded together, so their pupils cannot be compared. "
            f"Only the {EYES[1 - sitting.unmatched_eye]} one is used."
        )
    if sitting.gaze_fault:
        notes.append(f"{sitting.gaze_fault} So it is not measured.")
    if no_saccades:
        notes.append(f"Fixation durations and saccades are left out, since {no_saccades}.")
    for state in dict.fromkeys(each.state for each in sitting.forced):
        notes.append(
            f"Applications were served forced labels for {state}; see `{state}.forced`. "
            "The scores are still those of the eyes."
        )
    return notes
