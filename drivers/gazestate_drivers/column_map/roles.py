"""The roles that a column can have, and the map that gives them: `ROLE=COLUMN&...`.

The table format is the map in which each column is named after its role.
"""

import difflib
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl

import numpy as np
from numpy.typing import NDArray

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.samples import CHANNELS, EYES, Floats

TICKS_PER_S = {"t": 1, "t_s": 1, "t_ms": 1e3, "t_us": 1e6, "t_100ns": 1e7, "t_ns": 1e9}
# The axes of each unit of gaze. Where an eye has several units or sizes, the first is taken.
GAZE_AXES = {"deg": "xy", "rad": "xy", "px": "xy", "cpx": "xy", "norm": "xy", "dir": "xyz"}
PUPIL_KINDS = ("mm", "m", "radius", "px", "au", "area")
FLAG_KINDS = ("valid", "gaze_valid", "pupil_valid", "blink", *(f"{n}_valid" for n in CHANNELS))


def _of_each_eye(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{eye}_{name}" for name in names for eye in (*EYES, "both"))


GAZE = _of_each_eye(f"{axis}_{unit}" for unit, axes in GAZE_AXES.items() for axis in axes)
PUPIL = _of_each_eye(f"pupil_{kind}" for kind in PUPIL_KINDS)
FLAGS = _of_each_eye(FLAG_KINDS)
SIGNALS = (*GAZE, *PUPIL, *_of_each_eye(CHANNELS))
EYE_ROLES = (*SIGNALS, *FLAGS)
MARKER, SCREEN_READINGS = "marker", "screen_readings"
LIGHT = ("luminance", "luminance_cd_m2")
ROLES = (*TICKS_PER_S, *EYE_ROLES, MARKER, *LIGHT, SCREEN_READINGS)

_FLAG_WORDS = {
    **dict.fromkeys(["true", "valid", "yes"], 1.0),
    **dict.fromkeys(["false", "invalid", "no"], 0.0),
    **dict.fromkeys(["none", "null", "na", "n/a", "#n/a", "-", "."], math.nan),
}


class ColumnError(GazestateError):
    """Columns that make no samples. The message names the cause and the remedy."""


class MappedColumn(NamedTuple):
    """What a map says of one role: `NAME`, `-NAME` for gaze, or `NAME:VALUE,VALUE` for a flag."""

    name: str
    is_negated: bool = False
    set_by: tuple[str, ...] = ()  # the values that set a flag, in lower case

    @classmethod
    def parse(cls, role: str, text: str) -> Self:
        if text.startswith("-") and role not in GAZE:
            raise ColumnError(f"only gaze can be negated, not `{role}`. Take the minus off.")
        name, _, values = text.rpartition(":")
        if name and role in FLAGS:
            return cls(name, set_by=tuple(values.lower().split(",")))
        return cls(text.removeprefix("-"), text.startswith("-"))

    def as_flags(self, cells: NDArray[Any]) -> Floats:
        """Cells of any kind as numbers: 1 where the flag is set, 0 where not, NaN if empty."""
        starts = np.flatnonzero(np.r_[True, cells[1:] != cells[:-1]][: len(cells)])
        listed = cells[starts].tolist()
        flags = {cell: self._as_flag(str(cell).lower()) for cell in set(listed)}
        runs = np.fromiter(map(flags.__getitem__, listed), float, len(listed))
        return runs.repeat(np.diff(starts, append=len(cells)))

    def _as_flag(self, text: str) -> float:
        if self.set_by:
            return float(text in self.set_by or text.removesuffix(".0") in self.set_by)
        try:
            return _FLAG_WORDS[text] if text in _FLAG_WORDS else float(text.replace(",", "."))
        except ValueError:
            raise ColumnError(self.needs_values(repr(text[:40]))) from None

    def needs_values(self, seen: str) -> str:
        return (
            f"`{self.name}` holds {seen}, which is no plain flag. "
            f"In a column map, list the values that set it, as in ROLE={self.name}:1,2."
        )


ColumnMap = Mapping[str, MappedColumn]


def parse_map(query: str, roles: Iterable[str] = ROLES) -> dict[str, MappedColumn]:
    """`ROLE=COLUMN&...`, in which `%26` stands for an ampersand and `%2B` for a plus."""
    columns, known = {}, list(roles)
    for given, text in parse_qsl(query, keep_blank_values=True):
        if (role := given.strip().lower()) not in known:
            raise ColumnError(f"the column map has no role {no_such_role(role, known)}")
        if role in columns or not text.strip():
            raise ColumnError(
                f"the column map must give `{role}` one column, as {role}=NAME, or leave it out."
            )
        columns[role] = MappedColumn.parse(role, text.strip())
    return columns


def no_such_role(name: str, roles: Iterable[str] = ROLES) -> str:
    """The end of a sentence about an unknown role, with the nearest known ones."""
    near = difflib.get_close_matches(name[:40], list(roles)) or ["t", "left_x_deg", "left_pupil_mm"]
    return f"{name[:40]!r}. Use one such as {', '.join(near)}."


def named_as_roles(names: Iterable[str]) -> dict[str, MappedColumn]:
    return {name: MappedColumn(name) for name in names if name in ROLES}


def has_signal(roles: Iterable[str]) -> bool:
    return any(role in SIGNALS for role in roles)


def is_covered(role: str, columns: ColumnMap) -> bool:
    """Whether the map gives the same thing already, in whatever unit."""
    families = (TICKS_PER_S, GAZE, PUPIL, LIGHT, *(_of_each_eye([name]) for name in CHANNELS))
    family = next((each for each in families if role in each), [role])
    owners = ("both", role.partition("_")[0]) if role in SIGNALS else ("",)
    return any(other in family and other.startswith(owners) for other in columns)


def time_role(columns: ColumnMap) -> str:
    return time_roles(columns)[0]


def time_roles(columns: ColumnMap) -> list[str]:
    if found := [role for role in TICKS_PER_S if role in columns]:
        return found
    raise ColumnError(
        "it has no time column. Name it `t` for seconds, or `t_ms`, `t_us` or `t_ns`."
    )
