"""Trials kept beside the recordings: an experiment's own log, or BIDS events."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Literal, Self

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.readers import plain_path
from gazestate_drivers.readers.contents import Request, stem_of
from gazestate_drivers.readers.table import PERSON
from gazestate_drivers.readers.text.cell_values import Piece
from gazestate_drivers.readers.text.named_columns import Sheet, first_lines
from gazestate_models.sittings.people import Attribution, plain_name
from gazestate_models.sittings.survey import Survey
from gazestate_models.sittings.trials import NAME_COLUMNS, Trial

Clock = Literal["first-sample", "recording"]

TIME_COLUMN = re.compile(
    r"(?:t_?|trial_?|time_)?(?P<role>start|onset|begin|end|offset|stop|duration)(?:_?time|_t)?"
    r"(?:_?[(\[]?(?P<unit>s|sec|seconds|ms|us)[)\]]?)?"
)
SYNONYMS = {"onset": "start", "begin": "start", "offset": "end", "stop": "end"}
TICKS_PER_S = {"ms": 1e3, "us": 1e6}
FILE_COLUMNS = ("file", "filename", "file_name", "recording")
LABEL_COLUMNS = ("label", "trial_type")  # where no column has the labels' own name
NO_VALUE = {"", "n/a", "na", "#n/a", "nan"}
DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d+)$")
STOPWATCH = re.compile(r"\d+(:\d\d){1,2}([.,]\d+)?")
OVERLAP_S = 0.011  # what rounding to hundredths leaves
SAME_CLOCK_S = 0.1


@dataclass(frozen=True, slots=True)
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
        request = Request(path)
        if not path.is_file():
            request.refuse("there is no such trial log. Check the path.")
        if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
            request.refuse("a workbook cannot be read. Save its sheet as CSV.")
        sheet = Sheet.find(request, first_lines(request), _is_header) or request.refuse(
            "no header names a `start` (or `onset`) or a `trial`. Add one."
        )
        times = _time_columns(sheet.keys)
        keys = [key for key in sheet.keys if key and key not in times.values()]
        rows = []
        for piece in sheet.pieces([*keys, *times.values()]):
            starts, ends, durations = (
                _seconds(piece, times.get(role)) for role in ("start", "end", "duration")
            )
            for start_s, end_s, duration_s, *cells in zip(
                starts, ends, durations, *map(piece.text, keys), strict=True
            ):
                columns = {
                    key: DECIMAL_COMMA.sub(r"\1.\2", cell)
                    for key, cell in zip(keys, cells, strict=True)
                    if (cell or "").lower() not in NO_VALUE
                }
                end_s = end_s if "end" in times else start_s + duration_s
                rows.append(Trial(start_s, end_s, "", columns))
        return cls(path, keys, rows, "start" in times, len(times) > 1, clock)

    @classmethod
    def events(cls, survey: Survey) -> Self | None:
        """A BIDS recording's events. Beside events that last, those that do not are no trials."""
        if not (found := survey.file and survey.recording.events):
            return None
        path, zero_t = found
        log = cls.read(path, "recording")
        lasting = [row for row in log.rows if row.end_s > row.start_s]
        rows = lasting or [replace(row, end_s=math.nan) for row in log.rows]
        rows = [replace(r, start_s=r.start_s + zero_t, end_s=r.end_s + zero_t) for r in rows]
        return replace(log, rows=rows, has_ends=bool(lasting))

    def check(self, recordings: Sequence[Attribution]) -> list[str]:
        """Refuse rows that fit several recordings, and tell of those that fit none."""
        strangers, owners = [], dict.fromkeys(map(_owner, self.rows))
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
        """The recording's rows that have a label in the column `key`."""
        rows = sorted(self._labelled(key, survey, person), key=lambda row: row.start_s)
        if not rows:
            return []
        for row in rows:
            if math.isnan(row.start_s) or (self.has_ends and not row.start_s < row.end_s):
                raise GazestateError(
                    f"a trial in {self.path} runs from {row.start_s:g} to {row.end_s:g}. "
                    "Give each a start and a later end."
                )
        zero_s = self._zero_s(rows, survey)
        rows = [replace(r, start_s=r.start_s + zero_s, end_s=r.end_s + zero_s) for r in rows]
        for earlier, later in pairwise(rows):
            if later.start_s < earlier.end_s - OVERLAP_S:
                raise GazestateError(
                    f"its trials that start at {earlier.start_s:g} s and {later.start_s:g} s "
                    f"overlap in {self.path}. Give each moment one label."
                )
        last_s = math.inf if self.has_ends else max(survey.end_s, rows[-1].start_s)
        nexts_s = [*(row.start_s for row in rows[1:]), last_s]
        # A missing end is NaN, which is never the smaller.
        return [replace(r, end_s=min(n, r.end_s)) for r, n in zip(rows, nexts_s, strict=True)]

    def join(self, key: str, trials: list[Trial], survey: Survey, person: str) -> list[Trial]:
        """Those of the recording's own trials that a row names, with that row's label."""
        by_name: dict[str, Trial] = {}
        for row in self._labelled(key, survey, person):
            if by_name.setdefault(plain_name(row.name), row) != row:
                raise GazestateError(
                    f"two rows of {self.path} are for its trial {row.name!r}. Say whose each is, "
                    "in a column `participant` or `file`, or give each a `start` and an `end`."
                )
        joined = []
        for trial in trials:
            # A marker such as `TRIALID 7` names its trial by its last word.
            names = (trial.name, trial.label, re.split(r"[\s_:]", trial.label)[-1])
            if rows := [by_name[n] for n in map(plain_name, names) if n and n in by_name]:
                columns = {**trial.columns, **rows[0].columns}
                joined.append(replace(trial, label=rows[0].label, columns=columns))
        if by_name and not joined:
            raise GazestateError(
                f"{self.path} has no times, and names none of its trials. Add the columns `start` "
                "and `end`, or say with --start-marker which markers start the trials."
            )
        return joined

    def _labelled(self, key: str, survey: Survey, person: str) -> list[Trial]:
        column = next((each for each in (key, *LABEL_COLUMNS) if each in self.keys), None)
        if column is None:
            raise GazestateError(
                f"{self.path} has no column `{key or 'label'}`. It has {', '.join(self.keys)}."
            )
        path = survey.file[0] if survey.file else Path()
        owners = {each for each in set(map(_owner, self.rows)) if _owns(each, path, person)}
        return [
            replace(row, label=row.columns[column])
            for row in self.rows
            if column in row.columns and _owner(row) in owners
        ]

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


def _time_columns(keys: Sequence[str]) -> dict[str, str]:
    """The first column for each of start, end and duration; none unless there is a start."""
    matches = filter(None, map(TIME_COLUMN.fullmatch, reversed(keys)))
    found = {SYNONYMS.get(match["role"], match["role"]): match[0] for match in matches}
    return found if "start" in found else {}


def _is_header(keys: set[str]) -> bool:
    return "start" in _time_columns(list(keys)) or not keys.isdisjoint(NAME_COLUMNS)


def _seconds(piece: Piece, key: str | None) -> list[float]:
    if key is None or not (match := TIME_COLUMN.fullmatch(key)):
        return [math.nan] * len(piece)
    cells = [cell or "" for cell in piece.text(key)]
    if any(cells) and all(STOPWATCH.fullmatch(cell) for cell in cells if cell):
        parts = [reversed((cell or "nan").replace(",", ".").split(":")) for cell in cells]
        return [sum(float(part) * 60**place for place, part in enumerate(each)) for each in parts]
    return [float(ticks) / TICKS_PER_S.get(match["unit"], 1) for (ticks,) in piece.numbers(key)]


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
    return not named or plain_name(named) in map(plain_name, (person.split("/")[-1], stem))
