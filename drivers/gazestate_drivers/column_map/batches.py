"""Samples that an application hands over, as one array for each column of the table format."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazestate_drivers.column_map import roles
from gazestate_drivers.column_map.changes import Changes, Timed
from gazestate_drivers.column_map.roles import ColumnError
from gazestate_drivers.column_map.signals import Signals, Values
from gazestate_drivers.driver import MAX_TIME_S
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.samples import SLOWEST_STEP_S, Block, Floats

_TELLING_TIMES = 5  # fewer long steps in a row may be an application's slow first frames


class Batch(NamedTuple):
    """Rows that are known to make samples, and the markers and light among them."""

    t: Floats
    values: Values
    signals: Signals
    inputs: list[Timed]

    def block(self) -> Block:
        return self.signals.block(self.t, self.values)

    @classmethod
    def join(cls, batches: Sequence["Batch"]) -> "Batch":
        """Of batches with the same columns."""
        first = batches[0]
        values = {role: np.concatenate([b.values[role] for b in batches]) for role in first.values}
        inputs = [each for batch in batches for each in batch.inputs]
        return cls(np.concatenate([batch.t for batch in batches]), values, first.signals, inputs)


class Batches:
    """Reads one sender's batches by the rules of a table, as if they were its rows."""

    def __init__(self, screen: ScreenHints) -> None:
        self.screen: Screen | None = None  # of the last batch with gaze, if that was on a screen
        self._changes = Changes(screen)
        self._signals: dict[tuple[str, ...], Signals] = {}  # for the last batch's columns
        self._recent_t: deque[float] = deque(maxlen=_TELLING_TIMES)
        self._unit_is_proven = False

    def forget_light(self) -> None:
        """The next luminance counts even if it is the same as the last."""
        self._changes = replace(self._changes, cd_m2=np.nan)

    def read(self, columns: Mapping[str, Any]) -> Batch:
        """Each column is a list, an array (n,) or one value; None and NaN are missing.

        The rows are not sorted. A bad batch raises `ColumnError` and changes nothing.
        """
        try:
            return self._read(columns)
        except ColumnError as error:
            raise ColumnError(f"The batch is refused: {error}") from None

    def _read(self, columns: Mapping[str, Any]) -> Batch:
        values = {name: _array(name, cells) for name, cells in columns.items()}
        named = roles.named_as_roles(values)
        time = roles.time_role(named)
        t = values[time] / roles.TICKS_PER_S[time]
        for name, cells in values.items():
            if len(cells) != len(t):
                raise ColumnError(
                    f"`{name}` has {len(cells)} values and `{time}` has {len(t)}. "
                    "Give every column the same length."
                )
        if not (np.abs(t) < MAX_TIME_S).all():
            raise ColumnError(
                f"a time in `{time}` is missing or too large. Give each sample its time, "
                "as `t` in seconds, or as `t_ms`, `t_us` or `t_ns`."
            )
        if step_s := self._impossible_step_s(t):
            raise ColumnError(
                f"its samples are {step_s:g} s apart, which no tracker's are. "
                "Name the unit of the time: `t` for seconds, or `t_ms`, `t_us` or `t_ns`."
            )
        signals = self._signals.get(names := tuple(values))
        signals = signals or Signals(named, Screen.resolve(self._changes.screen))
        signals.check_flags(values)
        self._changes, inputs = self._changes.after(t, values)
        self._signals = {names: signals}
        if signals.has_gaze:
            self.screen = signals.screen
        return Batch(t, values, signals, inputs)

    def _impossible_step_s(self, t: Floats) -> float | None:
        """A batch too short to show its step is judged with those before, until one is sound."""
        times = [time for time, _ in groupby(t[:100].tolist())]  # a frame loop repeats samples
        if len(times) > 2:
            step_s = median_low(b - a for a, b in pairwise(times))
        elif self._unit_is_proven:
            return None
        else:
            self._recent_t += [time for time in times if time not in self._recent_t]
            if len(self._recent_t) < _TELLING_TIMES:
                return None
            step_s = min(b - a for a, b in pairwise(self._recent_t))
        self._unit_is_proven |= 0 < step_s <= SLOWEST_STEP_S
        return step_s if step_s > SLOWEST_STEP_S else None


def _array(name: str, cells: Any) -> NDArray[Any]:
    if name not in roles.ROLES:
        raise ColumnError(f"no column can be called {roles.no_such_role(name)}")
    is_text = name in (roles.MARKER, roles.SCREEN_READINGS)
    try:
        array = np.array(cells, object if is_text else float, ndmin=1)
    except (ValueError, TypeError, OverflowError):
        array = None
    if array is None or array.ndim > 1 or (is_text and not all(map(_is_text, array))):
        raise ColumnError(
            f"`{name}` must be a list of {'texts' if is_text else 'numbers'} or nulls."
        )
    return array


def _is_text(cell: Any) -> bool:
    return cell is None or isinstance(cell, str)
