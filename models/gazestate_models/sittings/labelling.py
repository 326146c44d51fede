"""Finds a recording's trials in a column, in its markers, or in a trial log."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import pairwise

import numpy as np

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.readers.text.cell_values import key_of
from gazestate_models.sittings.survey import Survey
from gazestate_models.sittings.trial_log import TrialLog
from gazestate_models.sittings.trials import NAME_COLUMNS, Trial, from_markers, pairs

NEW_TRIAL_AFTER_S = 30.0  # a shorter gap under one label is a dropout within the trial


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

    def trials(self, survey: Survey, person: str = "") -> list[Trial]:
        """In order of time. `person` finds the recording's rows in the log."""
        key = key_of(self.column or self.name)
        if self.log and self.log.is_timed:
            found = self.log.trials(key, survey, person)
        elif self.log:
            found = self.log.join(key, self._unlabelled(survey), survey, person)
        elif self.markers:
            found = from_markers(survey.markers, self._label_by_glob, survey.end_s)
        elif self.start_marker:
            found = [
                replace(trial, label=label)
                for trial in self._unlabelled(survey)
                if (label := _with_columns(trial, survey).columns.get(key or "marker"))
            ]
        elif key in survey.columns:
            found = from_column(survey, key)
        else:
            found = _from_pairs(survey, key)
        if not found and not self.log and not self.markers and (log := TrialLog.events(survey)):
            found = log.trials(key, survey, person)
        return [_with_columns(trial, survey) for trial in found]

    def _unlabelled(self, survey: Survey) -> list[Trial]:
        """Trials that something else will label."""
        if self.start_marker:
            return from_markers(survey.markers, self._label_by_start, survey.end_s)
        key = next((key for key in NAME_COLUMNS if key in survey.columns), None)
        return from_column(survey, key) if key else _from_pairs(survey, "trial")

    def _label_by_start(self, text: str) -> str | None:
        if self.end_marker and fnmatchcase(text, self.end_marker):
            return ""
        return text if fnmatchcase(text, self.start_marker or "*") else None

    def _label_by_glob(self, text: str) -> str | None:
        matched = {label for glob, label in self.markers.items() if fnmatchcase(text, glob)}
        if len(matched) > 1:
            raise GazestateError(
                f"the marker {text!r} matches both {' and '.join(sorted(matched))}. "
                "Make the --marker patterns narrower."
            )
        return "".join(matched) if matched or fnmatchcase(text, self.end_marker or "*") else None


def from_column(survey: Survey, key: str) -> list[Trial]:
    """A trial lasts while its label, its task and its name stay the same."""
    t, labels = survey.t, survey.columns[key]
    edges = {0, len(t), *(np.flatnonzero(np.diff(t) > NEW_TRIAL_AFTER_S) + 1).tolist()}
    for other in survey.columns.keys() & {key, "task", *NAME_COLUMNS}:
        edges.update(survey.columns[other].rows)
    ends_s = np.minimum(t + survey.step_s, np.r_[t[1:], np.inf])
    return [
        Trial(float(t[first]), float(ends_s[stop - 1]), label)
        for first, stop in pairwise(sorted(edges))
        if (label := labels.texts[bisect_right(labels.rows, first) - 1])
    ]


def _from_pairs(survey: Survey, key: str) -> list[Trial]:
    """`KEY=LABEL` starts a trial and `KEY=` ends it."""
    return from_markers(survey.markers, lambda text: pairs(text).get(key), survey.end_s)


def _with_columns(trial: Trial, survey: Survey) -> Trial:
    recorded = survey.constant_columns(trial.start_s, trial.end_s)
    return replace(trial, columns={**recorded, **trial.columns})
