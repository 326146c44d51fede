"""The columns that count where their value changes: markers and light."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from gazestate_drivers.column_map.roles import LIGHT, MARKER, SCREEN_READINGS, ColumnError
from gazestate_drivers.column_map.signals import Values
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.inputs import Luminance, Marker, ScreenReading
from gazestate_drivers.samples import Floats

Timed = Marker | Luminance | ScreenReading  # what a table holds besides samples

MAX_CD_M2 = 100_000
_MARKERS = TypeAdapter(list[Marker])
_READINGS = TypeAdapter(list[ScreenReading | Luminance])  # light that a report would overrule


@dataclass(frozen=True, slots=True)
class Changes:
    """The marker and the luminance that the rows so far have left in force."""

    screen: ScreenHints
    marker: str | None = None
    cd_m2: float = np.nan

    def after(self, t: Floats, values: Values) -> tuple[Self, list[Timed]]:
        """What is in force after these rows, and what they bring. Texts are str or None."""
        changes, found = self.marked(t, values)
        if not values.keys().isdisjoint(LIGHT):
            changes, lit_t, cd_m2 = changes.lit(t, values)
            found += map(Luminance, lit_t.tolist(), cd_m2.tolist())
        return changes, found

    def marked(self, t: Floats, values: Values) -> tuple[Self, list[Timed]]:
        """`after` for the columns of text."""
        found: list[Timed] = []
        marker = None if len(t) else self.marker
        if MARKER in values and len(t):
            cells = values[MARKER]
            before = np.append(np.array([self.marker], object), cells[:-1])
            for row in np.flatnonzero(cells != before):
                found += _markers(float(t[row]), cells[row])
            marker = cells[-1]
        if SCREEN_READINGS in values:
            found += _readings(values[SCREEN_READINGS])
        return replace(self, marker=marker), found

    def lit(self, t: Floats, values: Values) -> tuple[Self, Floats, Floats]:
        """`after` for the light, as the times at which it changes and its values from then on."""
        light = self._cd_m2(*(values.get(role, np.full(len(t), np.nan)) for role in LIGHT))
        known = np.flatnonzero(np.isfinite(light + t))
        rows = known[np.diff(light[known], prepend=self.cd_m2) != 0]
        changes = replace(self, cd_m2=float(light[rows[-1]])) if len(rows) else self
        return changes, t[rows], light[rows]

    def _cd_m2(self, shares: Floats, cd_m2: Floats) -> Floats:
        for role, light, most in zip(LIGHT, (shares, cd_m2), (1, MAX_CD_M2), strict=True):
            if len(wrong := light[(light < 0) | (light > most)]):
                raise ColumnError(
                    f"`{role}` holds {wrong[0]:g}, outside 0 to {most}. Give a share of white as "
                    "`luminance`, or candela per square metre as `luminance_cd_m2`."
                )
        black = self.screen.black_cd_m2  # the light that reaches the eye is never less
        from_shares = self.screen.cd_m2(shares)  # type: ignore[arg-type]
        return np.where(np.isnan(cd_m2), from_shares, np.maximum(cd_m2, black))


def _markers(t: float, cell: str | None) -> list[Marker]:
    """A cell is one marker's text, or a JSON list of markers with times of their own."""
    try:
        return _MARKERS.validate_json(cell) if cell else []
    except ValidationError:
        return [Marker(t, str(cell))]


def _readings(cells: NDArray[Any]) -> Iterator[Timed]:
    for cell in filter(None, cells):
        try:
            yield from _READINGS.validate_json(cell)
        except ValidationError:
            raise ColumnError(
                f"`{SCREEN_READINGS}` holds {cell[:40]!r}, which `convert` did not write. "
                "Remove or rename that column."
            ) from None
