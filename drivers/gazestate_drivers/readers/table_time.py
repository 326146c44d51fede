"""A table's time column, in whatever unit or as a clock's text, and its lines of messages."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple, Self

import numpy as np

from gazestate_drivers.column_map.roles import TICKS_PER_S, ColumnError
from gazestate_drivers.inputs import Marker
from gazestate_drivers.readers.text.cell_values import Piece
from gazestate_drivers.readers.text.named_columns import Sheet
from gazestate_drivers.readers.timeline import typical_step_s
from gazestate_drivers.samples import SLOWEST_STEP_S, Floats

TRIAL_GAP_S = 10.0  # longer than any baseline, so that none reaches into the trial before
SAME_START_S = 5.0  # trials may begin this much sooner or later before their stimulus
RESTARTS = f"Time starts again in each trial, so they are laid end to end, {TRIAL_GAP_S:g} s apart."


class TimeColumn(NamedTuple):
    role: str
    key: str
    is_text: bool  # such as 09:15:00.125

    @classmethod
    def of(cls, role: str, key: str, first: Piece | None) -> Self:
        return cls(
            role, key, first is not None and ":" in "".join(first.text(key).drop_nulls().head(1))
        )

    def clock_s(self, piece: Piece) -> Floats:
        t = np.full(len(piece), np.nan)
        for row, text in enumerate(piece.text(self.key)):
            try:
                t[row] = _clock_s(text or "")
            except ValueError:
                raise ColumnError(
                    f"line {piece.lines[row]} has {text[:40]!r} in `{self.key}`, which is no "
                    "time. Write it as in 2026-03-02 09:15:00.125, or in seconds."
                ) from None
        return t

    def check(self, t: Floats) -> bool:
        """Refuses steps that are too long for the unit. False if there are too few to tell."""
        # A column that bears its unit in its own name may be slow, and so may `t_s`.
        if self.is_text or self.role == "t_s" or self.key == self.role != "t":
            return True
        known = np.sort(t[np.isfinite(t)])
        if len(known) > 2 and (step_s := typical_step_s(known)) > SLOWEST_STEP_S:
            raise ColumnError(
                f"`{self.key}` rises by {step_s * TICKS_PER_S[self.role]:.6g} a row, so it cannot "
                f"be in {self.role.partition('_')[2] or 'seconds'}. "
                "Name its unit: `t_ms`, `t_us`, `t_ns` or `t_s`."
            )
        return len(known) > 100

    def messages(self, sheet: Sheet, piece: Piece, t: Floats) -> Iterator[Marker]:
        """Lines such as PyGaze's `MSG date time text`, whose first cell shifts the others."""
        lines = [[cell.strip() for cell in cells] for cells in piece.messages]
        lines = [cells[1:] if cells[0] == sheet.message_word else cells for cells in lines]
        times = np.full(len(lines), np.nan)
        for row, cells in enumerate(lines):
            with suppress(ValueError, IndexError):
                text = cells[sheet.keys.index(self.key)]
                times[row] = (
                    _clock_s(text) if self.is_text else float(text) / TICKS_PER_S[self.role]
                )
        # Those from before the tracker's clock ran are put at the start.
        start_t = np.fmin.reduce([np.inf, *times, *t[:20]])
        for cells, at in zip(lines, np.nan_to_num(times, nan=start_t), strict=True):
            yield Marker(float(at), next(filter(None, reversed(cells)), ""))


class EndToEnd:
    """Makes one clock of times that start again wherever one of the `trials` columns changes."""

    def __init__(self, trials: Sequence[str]) -> None:
        self.restarts = 0
        self._trials = trials
        self._start_t = self._last_t = np.nan  # on the trial's own clock
        self._offset_s = 0.0
        self._last: tuple[Piece, int] | None = None

    def rising(self, t: Floats, piece: Piece) -> Floats:
        if not self._trials or not len(rows := np.flatnonzero(np.isfinite(t))):
            return t
        self._start_t = t[rows[0]] if self._last is None else self._start_t
        before_t = np.append(self._last_t, t[rows[:-1]])
        offsets_s = np.full(len(t), self._offset_s)
        for at in np.flatnonzero(t[rows] < before_t).tolist():
            row, earlier = int(rows[at]), (piece, int(rows[at - 1])) if at else self._last
            starts_again = abs(t[row] - self._start_t) < min(
                SAME_START_S, abs(before_t[at] - t[row])
            )
            if starts_again and earlier and self._trial(*earlier) != self._trial(piece, row):
                self._offset_s += before_t[at] + TRIAL_GAP_S - t[row]
                self._start_t, offsets_s[row:] = t[row], self._offset_s
                self.restarts += 1
        self._last_t, self._last = t[rows[-1]], (piece, int(rows[-1]))
        return np.asarray(t + offsets_s)

    def _trial(self, piece: Piece, row: int) -> list[object]:
        return [piece.cells[key][row] for key in self._trials]


def _clock_s(text: str) -> float:
    """A time of day, alone or after a date that begins with its year. Else ValueError."""
    if not text:
        return np.nan
    dated = f"1970-01-01 {text}" if text[2:3] == ":" else text.replace("/", "-")
    moment = datetime.fromisoformat(dated)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
