"""What Gazepoint's fields mean, in a live record and in a row of its export alike. No I/O.

A field whose flag is 0 keeps its last value, so only the flags tell what is lost.
"""

import math
from collections.abc import Mapping

from gazestate_drivers.driver import MAX_TIME_S, NOWHERE, Point, Sample, screen_deg
from gazestate_drivers.geometry import Screen
from gazestate_drivers.inputs import Marker
from gazestate_drivers.samples import PupilUnit

Record = Mapping[str, str]

# Best first: the size's name and the flag's after L or R, the unit, and the factor to that unit.
_PUPILS: tuple[tuple[str, str, PupilUnit, float], ...] = (
    ("PMM", "PMMV", "mm", 1.0),
    ("PUPILD", "PUPILV", "mm", 1000.0),
    ("PD", "PV", "px", 1.0),
)
_NO_TEXT = ("", "0")  # what USER holds until a program sets it, and after one clears it


class RecordReader:
    """Records to samples, in their order. A new text in `USER` is a marker on its sample."""

    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self._user = self._standing_user = ""
        self._last: tuple[str | None, str] | None = None  # the time and text of the last record
        self._new_texts: list[str] = []  # that no sample has taken along yet

    def note_user(self, record: Record) -> None:
        """Take only the marker of a record. It goes with the next sample."""
        if "USER" not in record or self._last == (record.get("TIME"), record["USER"]):
            return
        self._last = (record.get("TIME"), record["USER"])
        if text := self._new_text(record["USER"].strip()):
            self._new_texts.append(text)

    def read(self, record: Record) -> Sample:
        """ValueError if the record has no `TIME`, or a field that is needed is garbled."""
        self.note_user(record)
        try:
            t = float(record["TIME"])
            left, right, unit = _pupils(record)
            left_deg, right_deg = self._gaze(record, "L"), self._gaze(record, "R")
        except KeyError as error:
            raise ValueError(f"a record without {error}") from error
        if not abs(t) < MAX_TIME_S:
            raise ValueError(f"impossible time: {t}")
        if "LPOGX" not in record and math.isnan(left) != math.isnan(right):
            # The one gaze is then that of the eye which is seen.
            left_deg, right_deg = (NOWHERE, right_deg) if math.isnan(left) else (left_deg, NOWHERE)
        markers = tuple(Marker(t, text) for text in self._new_texts)
        self._new_texts.clear()
        return Sample(t, *left_deg, *right_deg, left, right, unit, markers)

    def _gaze(self, record: Record, side: str) -> Point:
        """The eye's own, else the mean of both. The fixation filter's would hide every saccade."""
        point = f"{side}POG" if f"{side}POGX" in record else "BPOG"
        if f"{point}X" not in record or not float(record[f"{point}V"]):
            return NOWHERE
        x, y = float(record[f"{point}X"]), float(record[f"{point}Y"])
        if not math.isfinite(x + y) or x == y == 0:
            return NOWHERE
        return screen_deg(self.screen, x, y, self.screen.distance_mm)

    def _new_text(self, text: str) -> str:
        """A text stands until it is changed. One set for a single record only interrupts it."""
        text = "" if text in _NO_TEXT else text
        is_new = text not in (self._user, self._standing_user)
        if text in ("", self._user):
            self._standing_user = text
        self._user = text
        return text if is_new else ""


def _pupils(record: Record) -> tuple[float, float, PupilUnit]:
    for size, flag, unit, factor in _PUPILS:
        if f"L{size}" in record:
            left, right = (_pupil(record, side, size, flag) * factor for side in "LR")
            return left, right, unit
    return math.nan, math.nan, "mm"


def _pupil(record: Record, side: str, size: str, flag: str) -> float:
    if not float(record[side + flag]):
        return math.nan
    diameter = float(record[side + size])
    if size == "PD":  # PS grows with the eye's distance, as the pupil in the image shrinks
        diameter *= float(record.get(f"{side}PS", 1))
    return diameter if 0 < diameter < math.inf else math.nan
