"""The columns in which a trial log says when its trials were, and their values in seconds."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from gazestate_drivers.readers.text.cell_values import Piece
from gazestate_drivers.samples import Floats

SYNONYMS = {
    **dict.fromkeys(("start", "started", "onset", "begin"), "start"),
    **dict.fromkeys(("end", "ended", "offset", "stop", "stopped", "finish"), "end"),
    **dict.fromkeys(("duration", "dur"), "duration"),
}
UNITS_S = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 1e-3),
    **dict.fromkeys(("min", "minutes"), 60.0),
    "us": 1e-6,
}
TIME_COLUMN = re.compile(
    rf"(?:t_?|trial[_.]?|time_)?(?P<role>{'|'.join(SYNONYMS)})(?:_?time|_t)?"
    rf"(?:[_.]?[(\[]?(?P<unit>{'|'.join(UNITS_S)})[)\]]?)?"
)
MAY_BE_AN_END = re.compile(r"dur|length|(^|[_.])(len|end|ended|stop|offset|until)(time)?($|[_.])")
STOPWATCH = r"^(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)$"


def time_columns(keys: Sequence[str]) -> dict[str, str]:
    """The first column for each of start, end and duration; none unless there is a start."""
    matches = filter(None, map(TIME_COLUMN.fullmatch, reversed(keys)))
    found = {SYNONYMS[match["role"]]: match[0] for match in matches}
    return found if "start" in found else {}


def starts_and_ends_s(table: Piece, columns: Mapping[str, str]) -> tuple[list[float], list[float]]:
    """NaN where a row, or the whole log, has none."""
    if list(columns) == ["start"]:
        _refuse_unknown_ends(table)
    stopwatches = {key: _stopwatch_s(table.text(key)) for key in columns.values()}
    # Read together, since a `0,5` in one column tells what `1,050` means in another.
    plain = [key for key, seconds in stopwatches.items() if seconds is None]
    numbers = dict(zip(plain, table.numbers(*plain).T, strict=True)) if plain else {}

    def seconds(role: str) -> Floats:
        if role not in columns:
            return np.full(len(table), np.nan)
        if (found := stopwatches[key := columns[role]]) is not None:
            return found
        return np.asarray(numbers[key] * _unit_s(key))

    starts_s = seconds("start")
    ends_s = seconds("end") if "end" in columns else starts_s + seconds("duration")
    return starts_s.tolist(), ends_s.tolist()


def _unit_s(key: str) -> float:
    match = TIME_COLUMN.fullmatch(key)
    return UNITS_S[match["unit"]] if match and match["unit"] else 1.0


def _stopwatch_s(cells: pl.Series) -> Floats | None:
    """Of a column whose cells are all like `1:05.5` or `0:01:05`."""
    if cells.null_count() == len(cells) or not cells.str.contains(STOPWATCH).all():
        return None
    parts = cells.str.replace(",", ".").str.extract_groups(STOPWATCH).struct.unnest()
    hours, minutes, seconds = parts.cast(pl.Float64).to_numpy().T
    return np.asarray(3600 * np.nan_to_num(hours) + 60 * minutes + seconds)


def _refuse_unknown_ends(table: Piece) -> None:
    """Passed over, such a column would let each trial run on through the pause after it."""
    for key in filter(MAY_BE_AN_END.search, table.keys):
        if table.text(key).str.contains(r"^[\d.,:]+$").any():
            table.request.refuse(
                f"`{key}` may say when a trial ends. If so, name it `duration` or `end` "
                "(`duration_ms` in milliseconds). If not, add a column `end`."
            )
