"""Trials kept beside the recordings: an experiment's own log, or BIDS events."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise
from pathlib import Path, PureWindowsPath
from typing import Literal, Self

import numpy as np

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.readers import plain_path
from gazestate_drivers.readers.contents import stem_of
from gazestate_drivers.readers.table import PERSON
from gazestate_models.sittings import log_times
from gazestate_models.sittings.markers import NEXT_START, RECORDING_END
from gazestate_models.sittings.people import Attribution, plain_name
from gazestate_models.sittings.side_tables import read_side_table, rows_of
from gazestate_models.sittings.survey import Survey
from gazestate_models.sittings.trials import NAME_COLUMNS, Omission, Trial

Clock = Literal["first-sample", "recording"]

FILE_COLUMNS = ("file", "filename", "file_name", "recording")
LABEL_COLUMNS = ("label", "trial_type")  # where no column has the labels' own name
NOBODY = ("", "")  # the owner of a row that names no file and no person
OVERLAP_S = 0.011  # what rounding to hundredths leaves
SAME_CLOCK_S = 0.1  # so small an offset changes no trial's pupil


@dataclass(frozen=True)
class TrialLog:
    """Rows with a start and an end, or with only the name of a trial that the recording times."""

    path: Path
    keys: list[str]
    rows: list[Trial]  # on the log's clock, with NaN for no time, and still without labels
    is_timed: bool
    has_ends: bool  # if not, each trial lasts until the next
    clock: Clock | None = None  # by default, the one that fits

    @classmethod
    def read(cls, path: Path, clock: Clock | None = None) -> Self:
        table = read_side_table(path, _is_header, "a `start` (or `onset`) or a `trial`")
        times = log_times.time_columns(table.keys)
        starts_s, ends_s = log_times.starts_and_ends_s(table, times)
        cells = rows_of(table, without=times.values())
        rows = [
            Trial(start_s, end_s, "", columns)
            for start_s, end_s, columns in zip(starts_s, ends_s, cells, strict=True)
            if columns.keys() - {*FILE_COLUMNS, *PERSON} or not math.isnan(start_s)
        ]
        keys = [key for key in table.keys if key and key not in times.values()]
        return cls(path, keys, rows, "start" in times, len(times) > 1, clock)

    @classmethod
    def events(cls, survey: Survey, key: str) -> Self | None:
        """A BIDS recording's events. Beside events that last, those that do not are no trials."""
        if not (found := survey.file and survey.recording.events):
            return None
        path, zero_t = found
        log = cls.read(path, "recording")
        rows = [replace(r, start_s=r.start_s + zero_t, end_s=r.end_s + zero_t) for r in log.rows]
        if lasting := [row for row in rows if row.end_s > row.start_s]:
            column = log._label_column(key or LABEL_COLUMNS[-1], survey, is_needed=bool(key))
            return replace(log, rows=_flagging_inner_events(lasting, column), has_ends=True)
        return replace(log, rows=[replace(row, end_s=math.nan) for row in rows], has_ends=False)

    @property
    def notes(self) -> list[str]:
        if self.has_ends or not self.is_timed:
            return []
        return [f"{self.path.name} gives no ends, so each trial lasts until the next row starts."]

    def check(self, recordings: Sequence[Attribution]) -> list[str]:
        """Refuse rows that fit several recordings, and tell of those that fit none."""
        strangers, owners = [], self._by_owner
        for owner in owners:
            fitting = [each for each in recordings if _owns(owner, each.path, each.person)]
            name = " ".join(filter(None, owner))
            if len(fitting) > 1 and self.is_timed:
                raise GazestateError(
                    f"{self.path}: the rows for {name or 'no named file'} fit several recordings, "
                    f"such as {fitting[0].path} and {fitting[1].path}. Name each one, with its "
                    "folder if need be, in a column `file`."
                )
            if not fitting:
                strangers.append(name)
        if recordings and strangers and len(strangers) == len(owners):
            raise GazestateError(
                f"{self.path}: no row fits a recording. One is for {strangers[0]}, and a recording "
                f"is {recordings[0].path.name} of {recordings[0].person}. In a column `file` or "
                "`participant`, name them alike."
            )
        return [f"The rows of {self.path.name} for {name} fit no recording." for name in strangers]

    def trials(self, key: str, survey: Survey, person: str) -> list[Trial]:
        """The recording's rows, with their labels from the column `key`."""
        rows = self._own_rows(key, survey, person)
        is_labelled_here = any(row.label for row in rows)

        def counts(row: Trial) -> bool:
            return not row.flaw and bool(row.label or not is_labelled_here)

        for row in filter(counts, rows):
            if math.isnan(row.start_s) or (self.has_ends and not row.start_s < row.end_s):
                start, end = ("?" if math.isnan(t) else f"{t:g}" for t in (row.start_s, row.end_s))
                raise GazestateError(
                    f"the trial {row.name or row.label!r} in {self.path} runs from {start} to "
                    f"{end}. Give each a start and a later end."
                )
        untimed = [row for row in rows if math.isnan(row.start_s)]
        rows = sorted((r for r in rows if not math.isnan(r.start_s)), key=lambda r: r.start_s)
        if not rows:
            return untimed
        zero_s = self._zero_s(rows, survey)
        rows = [replace(r, start_s=r.start_s + zero_s, end_s=r.end_s + zero_s) for r in rows]
        if not self.has_ends:
            rows = _each_until_the_next(rows, survey.end_s)
        for earlier, later in pairwise(n for n, row in enumerate(rows) if counts(row)):
            start_s, next_s = rows[earlier].start_s, rows[later].start_s
            if next_s < rows[earlier].end_s - OVERLAP_S:
                raise GazestateError(
                    f"its trials that start at {start_s:g} s and {next_s:g} s "
                    f"overlap in {self.path}. Give each moment one label."
                )
            rows[earlier] = replace(rows[earlier], end_s=min(rows[earlier].end_s, next_s))
        return [*rows, *untimed]

    def join(self, key: str, trials: list[Trial], survey: Survey, person: str) -> list[Trial]:
        """The recording's own trials, each with the label and the columns of its row."""
        by_name: dict[str, Trial] = {}
        for row in self._own_rows(key, survey, person):
            if row.name and by_name.setdefault(plain_name(row.name), row) != row:
                raise GazestateError(
                    f"two rows of {self.path} are for its trial {row.name!r}. Say whose each is, "
                    "in a column `participant` or `file`, or give each a `start` and an `end`."
                )
        joined, is_matched = [], False
        for trial in trials:
            # A marker such as `TRIALID 7` names its trial by its last word.
            names = (trial.name, trial.label, re.split(r"[\s_:]", trial.label)[-1])
            if rows := [by_name[name] for name in map(plain_name, names) if name in by_name]:
                is_matched, columns = True, {**trial.columns, **rows[0].columns}
                joined.append(replace(trial, label=rows[0].label, columns=columns))
            else:
                joined.append(replace(trial, label="", flaw=trial.flaw or "no_condition"))
        if by_name and not is_matched:
            raise GazestateError(
                f"{self.path} has no times, and names none of its trials. Add the columns `start` "
                "and `end`, or say with --start-marker which markers start the trials."
            )
        return joined

    def unrecorded(
        self, recordings: Sequence[Attribution], recorded_names: Iterable[str]
    ) -> list[Omission]:
        """Of a log without times: one person's rows whose trial none of their recordings has."""
        if self.is_timed:
            return []
        recorded, omissions = set(map(plain_name, recorded_names)), []
        for owner, rows in self._by_owner.items():
            if owner == NOBODY or not any(_owns(owner, who.path, who.person) for who in recordings):
                continue
            for name in (row.name for row in rows):
                if name and plain_name(name) not in recorded:
                    whose = recordings[0].person
                    reason = f"{self.path}: the trial {name!r} is in no recording of {whose}."
                    omissions.append(
                        Omission("trial", "not_recorded", reason, str(self.path), name)
                    )
        return omissions

    @cached_property
    def _by_owner(self) -> dict[tuple[str, str], list[Trial]]:
        rows = defaultdict(list)
        for row in self.rows:
            rows[_owner(row)].append(row)
        return dict(rows)

    def _own_rows(self, key: str, survey: Survey, person: str) -> list[Trial]:
        column = self._label_column(key, survey) if key else ""
        path = survey.file[0] if survey.file else Path()
        nobodys = self._by_owner.get(NOBODY, [])
        if len(self._by_owner) > 2 and any(column in row.columns for row in nobodys):
            raise GazestateError(
                f"some rows of {self.path} do not say whose they are, as with merged cells. "
                "Name the person or the file in every row."
            )
        return [
            replace(row, label=row.columns.get(column, ""))
            for owner, rows in self._by_owner.items()
            if _owns(owner, path, person)
            for row in rows
        ]

    def _label_column(self, key: str, survey: Survey, is_needed: bool = True) -> str:
        """Empty if the labels are in the recording itself."""
        column = next((each for each in (key, *LABEL_COLUMNS) if each in self.keys), "")
        if is_needed and not column and key not in survey.columns:
            raise GazestateError(
                f"{self.path} has no column `{key}`. Times aside, it has {', '.join(self.keys)}."
            )
        return column

    def _zero_s(self, rows: list[Trial], survey: Survey) -> float:
        """When the log's clock reads 0, in seconds since the first sample."""
        zeros_s = {"first-sample": 0.0, "recording": -survey.origin_t}
        if self.clock or abs(survey.origin_t) < SAME_CLOCK_S:
            zeros_s = {"": zeros_s[self.clock or "first-sample"]}
        shares = {
            zero_s: sum(-1 < row.start_s + zero_s < survey.end_s for row in rows) / len(rows)
            for zero_s in zeros_s.values()
        }
        # A recording that was cut short lacks its last trials.
        fitting = [z for z in shares if shares[z] == 1] or [z for z in shares if shares[z] > 0.5]
        if not fitting:
            raise GazestateError(
                f"it lasts {survey.end_s:.0f} s, but its trials in {self.path} start from "
                f"{rows[0].start_s:g} to {rows[-1].start_s:g}. Give times in seconds since the "
                "first sample or on the recording's clock, or name their unit, as in `start_ms`."
            )
        if len(fitting) > 1:
            raise GazestateError(
                f"its clock starts at {survey.origin_t:g} s, and the times in {self.path} could "
                "count from there or from 0. Add --trials-clock first-sample or recording."
            )
        return fitting[0]


def _is_header(keys: set[str]) -> bool:
    return "start" in log_times.time_columns(list(keys)) or not keys.isdisjoint(NAME_COLUMNS)


def _each_until_the_next(rows: list[Trial], end_s: float) -> list[Trial]:
    """A row without a label, such as a break, ends the trial before it as any other does."""
    starts_s = [row.start_s for row in rows]
    ended = []
    for row in rows:
        if (later := bisect_right(starts_s, row.start_s)) < len(rows):
            ended.append(replace(row, end_s=starts_s[later], ended_by=NEXT_START))
        else:
            ended.append(replace(row, end_s=max(end_s, row.start_s), ended_by=RECORDING_END))
    return ended


def _flagging_inner_events(events: list[Trial], column: str) -> list[Trial]:
    """A kind of event that falls within much longer ones, such as a key press, is no trial.

    But one kind of event around several others, such as a block, is no trial itself.
    """
    starts_s, ends_s = np.array([(each.start_s, each.end_s) for each in events]).T
    lengths_s, kinds = ends_s - starts_s, np.array([e.columns.get(column, "") for e in events])
    inner, outer = set(), set()
    for kind, start_s, length_s in zip(kinds, starts_s, lengths_s, strict=True):
        has_begun_around = (starts_s <= start_s) & (start_s < ends_s - OVERLAP_S)
        around = set(kinds[has_begun_around & (lengths_s >= 2 * length_s)]) - {kind, ""}
        if kind and around:
            inner.add(kind)
            outer |= around
    if len(outer - inner) == 1 and len(inner) > 1:
        is_block = kinds == (outer - inner).pop()
        blocks = [replace(e, flaw="inner_event") for e in compress(events, is_block)]
        return blocks + _flagging_inner_events(list(compress(events, ~is_block)), column)
    return [replace(e, flaw="inner_event") if e.columns.get(column) in inner else e for e in events]


def _owner(row: Trial) -> tuple[str, str]:
    """The file and the person that a row names."""
    file, person = (
        next((row.columns[key] for key in keys if key in row.columns), "")
        for keys in (FILE_COLUMNS, PERSON)
    )
    return file, person


def _owns(owner: tuple[str, str], path: Path, person: str) -> bool:
    (file, named), path = owner, plain_path(path)
    stem = stem_of(path)
    if parts := PureWindowsPath(file).parts:  # which takes either kind of slash
        whole = path.absolute()
        spellings = (whole, whole.with_suffix(""), whole.with_name(stem))
        ends = (each.parts[-len(parts) :] for each in spellings)
        return parts in ends or Path(file) == whole
    return not named or plain_name(named) in map(plain_name, (person, person.split("/")[-1], stem))
