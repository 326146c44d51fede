"""Gaze, pupil and eyelids in whatever units and with whatever flags, to a `Block`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazestate_drivers.column_map.roles import (
    FLAG_KINDS,
    GAZE,
    GAZE_AXES,
    PUPIL_KINDS,
    ColumnError,
    ColumnMap,
)
from gazestate_drivers.geometry import Screen
from gazestate_drivers.samples import CHANNELS, EYES, Block, Floats, Mask, PupilUnit, unseen

MIN_CONFIDENCE = 0.6  # a flag may be a share
LOST_BEYOND = 30_000  # EyeLink marks lost gaze with -32768
PUPIL_UNITS: Mapping[str, PupilUnit] = {
    "mm": "mm", "m": "mm", "radius": "mm", "px": "px", "au": "au", "area": "au",
}  # fmt: skip

Values = Mapping[str, NDArray[Any]]  # (n,) by role: numbers with NaN, but flags of any kind


class _Eye(NamedTuple):
    """The roles that one eye is read from."""

    gaze: Sequence[str]
    pupil: str | None
    channels: Mapping[str, str]  # the role of each optional signal
    flags: Sequence[tuple[str, str]]  # kind and role


class Signals:
    """Reads each eye from its own columns or, where it has none, from those for `both`.

    Unless `strict`, as for a stream that nobody mapped, what does not add up is passed over.
    """

    def __init__(self, columns: ColumnMap, screen: Screen, strict: bool = True) -> None:
        self._columns, self._screen, self._strict = columns, screen, strict
        self._eyes = [
            _Eye(self._gaze_roles(eye), pupil, self._channel_roles(eye), self._flag_roles(eye))
            for eye, pupil in zip(EYES, self._pupil_roles(), strict=True)
        ]
        pupils = [eye.pupil for eye in self._eyes if eye.pupil]
        gazes = [role for eye in self._eyes for role in eye.gaze]
        optional = [role for eye in self._eyes for role in eye.channels.values()]
        if not gazes and not pupils and not optional:
            raise ColumnError(
                "it has no gaze or pupil column, such as `left_x_deg` or `left_pupil_mm`."
            )
        self.numbers = list(dict.fromkeys([*gazes, *pupils, *optional]))  # the roles that are read
        self.flags = list(dict.fromkeys(role for eye in self._eyes for _, role in eye.flags))
        self.has_gaze = bool(gazes)
        self.screen = screen.under({*map(_unit, gazes)})
        self._pupil_unit: PupilUnit = PUPIL_UNITS[_unit(pupils[0])] if pupils else "mm"

    def block(self, t: Floats, values: Values) -> Block:
        names = dict.fromkeys(name for eye in self._eyes for name in eye.channels)
        channels = {name: unseen(len(t), 2) for name in names}
        block = replace(Block.missing(t, self._pupil_unit), channels=channels)
        for index, eye in enumerate(self._eyes):
            gaze_deg, pupil = block.gaze_deg[:, index], block.pupil[:, index]
            if eye.pupil:
                pupil[:] = _diameter(values[eye.pupil], _unit(eye.pupil))
            if eye.gaze:
                gaze_deg[:] = self._gaze_deg(eye.gaze, values, np.isnan(pupil))
            for name, role in eye.channels.items():
                channels[name][:, index] = not_negative(values[role])
            # A shut eye is lost to the tracker, so only its own flag takes an eyelid away.
            flagged = {"gaze_valid": [gaze_deg], "pupil_valid": [pupil]}
            flagged |= {"valid": [gaze_deg, pupil], "blink": [gaze_deg, pupil]}
            flagged |= {f"{name}_valid": [channels[name][:, index]] for name in eye.channels}
            for kind, role in eye.flags:
                for signal in flagged.get(kind, ()):
                    signal[self._lost(kind, role, values[role])] = np.nan
        return block

    def check_flags(self, values: Values) -> None:
        """Raises now what `block` would."""
        for kind, role in (flag for eye in self._eyes for flag in eye.flags):
            self._lost(kind, role, values[role])

    def check_scale(self, values: Values) -> bool:
        """Refuses shares of the screen called pixels, and the reverse. False if too few to tell."""
        is_told = not any(_unit(role) in ("px", "norm") for role in self.numbers if role in GAZE)
        for roles in (eye.gaze for eye in self._eyes if eye.gaze):
            points = np.column_stack([values[role] for role in roles])
            sizes = np.abs(points[~is_corner(points)]).max(axis=1)
            if len(sizes := sizes[sizes < LOST_BEYOND]) < 30:
                continue
            is_told, role, name = True, roles[0], self._columns[roles[0]].name
            if _unit(role) == "px" and np.quantile(sizes, 0.9) < 2:
                raise ColumnError(
                    f"`{name}` stays below 2, so it cannot be in pixels. Its role ends in _norm "
                    "for shares of the screen, or in _rad for radians."
                )
            if _unit(role) == "norm" and np.median(sizes) > 3:
                raise ColumnError(
                    f"`{name}` is far above 1, so it cannot be a share of the screen. "
                    "Its role ends in _px for pixels, or in _deg for degrees."
                )
        return is_told

    def _gaze_roles(self, eye: str) -> list[str]:
        for owner in (eye, "both"):
            for unit, axes in GAZE_AXES.items():
                if {*(roles := [f"{owner}_{axis}_{unit}" for axis in axes])} <= {*self._columns}:
                    return roles
            given = [role for role in self._columns if role in GAZE and role.startswith(owner)]
            if given and self._strict:
                unit = _unit(given[0])
                needed = " and ".join(f"`{owner}_{axis}_{unit}`" for axis in GAZE_AXES[unit])
                is_mixed = len({*map(_unit, given)}) > 1
                remedy = "Use one unit." if is_mixed else "Add the missing column."
                raise ColumnError(
                    f"gaze needs {'all of' if unit == 'dir' else 'both'} {needed}. {remedy}"
                )
        return []

    def _pupil_roles(self) -> list[str | None]:
        """In the first unit that every eye with a pupil has."""
        choices = [
            [role for owner in (eye, "both") for kind in PUPIL_KINDS
             if (role := f"{owner}_pupil_{kind}") in self._columns]
            for eye in EYES
        ]  # fmt: skip
        for unit in dict.fromkeys(PUPIL_UNITS.values()):
            fitting = [[r for r in roles if PUPIL_UNITS[_unit(r)] == unit] for roles in choices]
            if [*map(bool, fitting)] == [*map(bool, choices)]:
                return [next(iter(roles), None) for roles in fitting]
        raise ColumnError("the two pupils are in different units. Use one unit.")

    def _channel_roles(self, eye: str) -> dict[str, str]:
        pairs = ((name, f"{owner}_{name}") for owner in ("both", eye) for name in CHANNELS)
        return {name: role for name, role in pairs if role in self._columns}

    def _flag_roles(self, eye: str) -> list[tuple[str, str]]:
        pairs = ((kind, f"{owner}_{kind}") for owner in (eye, "both") for kind in FLAG_KINDS)
        return [(kind, role) for kind, role in pairs if role in self._columns]

    def _lost(self, kind: str, role: str, cells: NDArray[Any]) -> Mask:
        flags = self._columns[role].as_flags(cells)
        if kind == "blink":
            return flags > 0
        if self._strict and (flags > 1).any():  # a code or a set of bits: not all of them are good
            raise ColumnError(self._columns[role].needs_values(f"{flags[flags > 1][0]:g}"))
        return flags < MIN_CONFIDENCE

    def _gaze_deg(self, roles: Sequence[str], values: Values, no_pupil: Mask) -> Floats:
        unit, points = _unit(roles[0]), np.array([values[role] for role in roles]).T
        lost = ~(np.abs(points) < LOST_BEYOND).all(axis=1)
        points[lost] = np.nan
        if unit == "dir":
            lost |= (points == 0).all(axis=1) | (points == -1).all(axis=1)
            gaze_deg = direction_deg(points)
        elif unit in ("px", "norm"):
            lost |= is_corner(points)
            gaze_deg = self._screen.to_deg(points * (self._screen.size_px if unit == "norm" else 1))
        else:  # (0, 0) is the centre here, so it takes a lost pupil as well to mean no gaze
            lost |= no_pupil & ((points == 0).all(axis=1) | (points == -1).all(axis=1))
            gaze_deg = np.degrees(points) if unit == "rad" else points
            if unit == "cpx":
                gaze_deg = self._screen.to_deg(points + np.divide(self._screen.size_px, 2))
        signs = [-1.0 if self._columns[role].is_negated else 1.0 for role in roles[:2]]
        return np.where(lost[:, None], np.nan, gaze_deg * signs)


def direction_deg(vectors: Floats) -> Floats:
    """(n, 3) with x right, y up and z ahead or back, to gaze (n, 2)."""
    x, y, z = vectors.T
    angles = [np.arctan2(x, np.abs(z)), np.arctan2(-y, np.hypot(x, z))]
    return np.asarray(np.degrees(angles).T)


def is_corner(points: Floats) -> Mask:
    """Trackers report lost gaze as the screen's top left corner, or as -1."""
    x, y = points[..., 0], points[..., 1]
    return np.asarray(((x == 0) & (y == 0)) | (((x == 0) | (x == -1)) & (y == -1)))


def not_negative(values: Floats) -> Floats:
    """For eyelids, where 0 is a shut eye and trackers write -1 for a lost one."""
    return np.where((values >= 0) & (values < np.inf), values, np.nan)


def _diameter(sizes: Floats, kind: str) -> Floats:
    sizes = np.where((sizes > 0) & (sizes < 1e300), sizes, np.nan)
    if kind == "area":
        return np.asarray(2 * np.sqrt(sizes) / np.sqrt(np.pi))
    return sizes * {"radius": 2, "m": 1000}.get(kind, 1)


def _unit(role: str) -> str:
    return role.rpartition("_")[2]
