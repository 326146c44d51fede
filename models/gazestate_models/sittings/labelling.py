"""Finds a recording's trials in a column, in its markers, or in a trial log."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazestate_drivers.readers.text.keys import key_of
from gazestate_models.sittings import markers
from gazestate_models.sittings.copies import shown
from gazestate_models.sittings.people_table import PeopleTable
from gazestate_models.sittings.survey import Survey
from gazestate_models.sittings.trial_log import TrialLog
from gazestate_models.sittings.trials import (
    NAME_COLUMNS,
    AmbiguityError,
    Flaw,
    Omission,
    Trial,
    level_of,
)

NEW_TRIAL_AFTER_S = 30.0  # a shorter gap under one label is a dropout within the trial
ONLY_LABEL = "all"  # where groups alone are compared
FLAWS: dict[Flaw, str] = {
    "no_condition": "has no {}",
    "never_ended": "was never ended",
    "void": "was broken off",
    "practice": "is practice",
    "inner_event": "is an event within or around the trials",
}


class FoundTrials(NamedTuple):
    trials: list[Trial]  # in order of time
    omissions: list[Omission]
    notes: list[str]


@dataclass(frozen=True, slots=True)
class Labelling:
    """Where the trials and their labels are.

    With nothing but a `name`: the column of that name, else markers `NAME=LABEL`, else the
    recording's BIDS events.
    """

    name: str
    column: str | None = None  # of the labels, if it is not `name`
    markers: Mapping[str, str] = field(default_factory=dict)  # label by glob
    start_marker: str | None = None  # a glob for every trial, whatever its label
    end_marker: str | None = None  # by default any with `markers`, and none with `start_marker`
    log: TrialLog | None = None
    more_factors: tuple[str, ...] = ()  # of which each trial has a level, besides its label
    between: tuple[str, ...] = ()  # of which each person has one
    people: PeopleTable | None = None  # by default, a `participants.tsv` by the recording

    @property
    def tables(self) -> list[Path]:
        """The files that it reads, which may well lie among the recordings."""
        return [table.path for table in (self.log, self.people) if table]

    def trials(self, survey: Survey, person: str = "") -> list[Trial]:
        return self.find(survey, person).trials

    def find(self, survey: Survey, person: str = "") -> FoundTrials:
        """`person` finds the recording's rows in the log and in the table of people."""
        file = shown(survey.file[0]) if survey.file else ""
        try:
            found = self._completed(self._attempts(survey, person), survey, person)
            has_named_source = self.log or self.markers
            if not has_named_source and all(trial.flaw for trial in found):
                found = self._from_events(survey, person) or found
        except AmbiguityError as error:
            raise AmbiguityError(f"{file}: {error}" if file else str(error)) from None
        return FoundTrials(
            [trial for trial in found if not trial.flaw],
            [self._omission(trial, trial.flaw, file) for trial in found if trial.flaw],
            self.log.notes if self.log else [],
        )

    def groups(self, person: str, trials: Iterable[Trial]) -> dict[str, str]:
        """The person's level of each factor of `between`, as far as anything says."""
        groups: dict[str, str] = {}
        for trial in trials:
            for name in self.between:
                level = level_of(trial.columns.get(key_of(name), ""))
                if level and groups.setdefault(name, level) != level:
                    raise AmbiguityError(
                        f"{person} has both {groups[name]!r} and {level!r} as `{name}`, but "
                        "--between is for what differs only between people. Give it as a "
                        "--condition, or tell two people of one name apart with --person."
                    )
        return groups

    @property
    def _key(self) -> str:
        """The labels' column. Groups alone have none, and else a start marker is its own label."""
        return key_of(self.column or self.name) or ("" if self.between else "marker")

    def _attempts(self, survey: Survey, person: str) -> list[Trial]:
        """Whole or flawed, with an empty label where a column is still to give it."""
        key, keys = self._key, [self._key, *map(key_of, self.more_factors)]
        if self.log and self.log.is_timed:
            return self.log.trials(key, survey, person)
        if self.log:
            return self.log.join(key, self._unlabelled(survey), survey, person)
        if self.markers:
            return markers.by_globs(survey.markers, self.markers, self.end_marker, survey.end_s)
        if self.start_marker or not key:
            return [replace(trial, label="") for trial in self._unlabelled(survey)]
        if key in survey.columns:
            labelled = from_column(survey, *keys)
            return sorted([*labelled, *_never_labelled(survey, key)], key=lambda t: t.start_s)
        return markers.by_pairs(survey.markers, keys, survey.end_s)

    def _unlabelled(self, survey: Survey) -> list[Trial]:
        """Trials that something else will label."""
        if self.start_marker:
            start, end = self.start_marker, self.end_marker
            return markers.by_start(survey.markers, start, end, survey.end_s)
        if key := _name_column(survey):
            return from_column(survey, key)
        return markers.by_pairs(survey.markers, ["trial"], survey.end_s)

    def _from_events(self, survey: Survey, person: str) -> list[Trial]:
        """A BIDS run's events. Where groups alone are compared, else the whole recording."""
        if log := TrialLog.events(survey, self._key):
            return self._completed(log.trials(self._key, survey, person), survey, person)
        if self._key or self.start_marker:
            return []
        return self._completed([Trial(float(survey.t[0]), survey.end_s, "")], survey, person)

    def _completed(self, trials: Sequence[Trial], survey: Survey, person: str) -> list[Trial]:
        """With all that is known of each among its columns, and with its levels."""
        people = self.people
        if self.between and not people and survey.file:
            people = PeopleTable.near(survey.file[0])
        of_person = people.columns_of(person) if people else {}
        keys = map(key_of, (*self.more_factors, *self.between))
        marked = {key: markers.MarkedValues(survey.markers, key) for key in keys}
        if self.more_factors and not self.markers:
            marked[self._key] = markers.MarkedValues(survey.markers, self._key)
        completed = []
        for trial in trials:
            in_force = {key: text for key in marked if (text := marked[key].throughout(trial))}
            recorded = {}
            if trial.start_s < trial.end_s:
                recorded = survey.constant_columns(trial.start_s, trial.end_s)
            columns = {**in_force, **recorded, **of_person, **trial.columns}
            completed.append(self._with_levels(replace(trial, columns=columns)))
        return completed

    def _with_levels(self, trial: Trial) -> Trial:
        label = trial.label or trial.columns.get(self._key, "")
        label = level_of(label) if self._key else ONLY_LABEL
        levels = {self.name: label} if self.name else {}
        for name in self.more_factors:
            levels[name] = level_of(trial.columns.get(key_of(name), ""))
        is_complete = label and all(levels.values())
        flaw = trial.flaw or (None if is_complete else "no_condition")
        return replace(trial, label=label, levels=levels, flaw=flaw)

    def _omission(self, trial: Trial, flaw: Flaw, file: str) -> Omission:
        lacking = [f"`{name}`" for name, level in trial.levels.items() if not level]
        why = FLAWS[flaw].format(" and no ".join(lacking) or "condition")
        name = trial.name or trial.columns.get("marker") or trial.label
        start_s = None if np.isnan(trial.start_s) else trial.start_s
        which = f" {name!r}" if name else ""
        when = "" if start_s is None else f" at {start_s:.1f} s"
        reason = f"{file}: the trial{which}{when} {why}."
        return Omission("trial", flaw, reason, file, trial.name or None, start_s)


def from_column(survey: Survey, key: str, *more_keys: str) -> list[Trial]:
    """A trial lasts while its label, its other factors, its task and its name stay the same."""
    t, labels = survey.t, survey.columns[key]
    edges = {0, len(t), *(np.flatnonzero(np.diff(t) > NEW_TRIAL_AFTER_S) + 1).tolist()}
    for other in survey.columns.keys() & {key, *more_keys, "task", *NAME_COLUMNS}:
        column = survey.columns[other]
        changes = zip(column.rows[1:], pairwise(map(level_of, column.texts)), strict=True)
        edges.update(row for row, (before, after) in changes if before != after)
    ends_s = np.minimum(t + survey.step_s, np.r_[t[1:], np.inf])
    return [
        Trial(float(t[first]), float(ends_s[stop - 1]), label)
        for first, stop in pairwise(sorted(edges))
        if (label := level_of(labels.texts[bisect_right(labels.rows, first) - 1]))
    ]


def _name_column(survey: Survey) -> str | None:
    return next((key for key in NAME_COLUMNS if key in survey.columns), None)


def _never_labelled(survey: Survey, key: str) -> list[Trial]:
    """Trials that have a name, and at no time a label. Other unlabelled time is between trials."""
    if not (name_key := _name_column(survey)):
        return []
    named = from_column(survey, name_key, key)
    labelled = {
        trial.label
        for trial in named
        if level_of(survey.constant_columns(trial.start_s, trial.end_s).get(key, ""))
    }
    first_parts = {trial.label: trial for trial in reversed(named) if trial.label not in labelled}
    return [replace(trial, label="") for trial in first_parts.values()]
