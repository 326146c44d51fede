"""The table format, and any other table once a map has given its columns their roles."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from gazestate_drivers.column_map import roles
from gazestate_drivers.column_map.changes import Changes
from gazestate_drivers.column_map.roles import ColumnMap
from gazestate_drivers.column_map.signals import Signals, Values
from gazestate_drivers.geometry import Screen
from gazestate_drivers.readers.contents import Contents, Rows
from gazestate_drivers.readers.table_time import TimeColumn
from gazestate_drivers.readers.text.cell_values import Piece
from gazestate_drivers.readers.text.named_columns import Sheet, one_person
from gazestate_drivers.samples import Floats, Mask

PERSON = ("participant", "participant_id", "subject", "subject_id", "person")
PART = re.compile(r"(.+)\[(\d)\]")  # of a cell that holds a point, such as (0.5, 0.4)
REPEATED = "repeating the row before"


def is_header(keys: set[str]) -> bool:
    return roles.has_signal(keys) and not keys.isdisjoint(roles.TICKS_PER_S)


def read(sheet: Sheet) -> Contents:
    return Table(sheet, roles.named_as_roles(sheet.keys)).contents()


class Table:
    """A sheet whose `columns` name keys of it, or parts of one as in `point[0]`.

    `people` are the keys that may name the person. `origins` gives roles the key of a column
    that is subtracted from theirs.
    """

    def __init__(
        self,
        sheet: Sheet,
        columns: ColumnMap,
        screen: Screen | None = None,
        people: Sequence[str] = PERSON,
        drops_repeats: bool = False,
        origins: Mapping[str, str] | None = None,
    ) -> None:
        self._signals = Signals(columns, screen or Screen.resolve(sheet.request.screen))
        time = roles.time_role(columns)
        self._people, self._drops_repeats = people, drops_repeats
        self._keys = {role: column.name for role, column in columns.items()}
        self._origins = origins or {}
        self._light = [role for role in roles.LIGHT if role in columns]
        self._numbers = [*self._signals.numbers, *self._light]
        self._texts = [*self._signals.flags, *({roles.MARKER, roles.SCREEN_READINGS} & {*columns})]
        first = next(filter(len, one_person(sheet, [self._keys[time]], people)), None)
        self._person = next(chain(*map(first.distinct, people)), None) if first else None
        self._time = TimeColumn.of(time, self._keys[time], first)
        self._sheet = sheet

    def contents(self, format: str | None = None) -> Contents:
        format = format or f"{'CSV' if self._sheet.separator else 'Parquet'} table"
        return Contents(
            format, self.rows, self._signals.screen, person=self._person, states_scale=False
        )

    def rows(self) -> Iterator[Rows]:
        request, others = self._sheet.request, self._others()
        changes, before = Changes(request.screen), np.full(1, np.inf)
        is_checked = False
        for piece in self._pieces(list(others.values())):
            t, values = self._values(piece)
            is_checked = is_checked or (self._time.check(t) & self._signals.check_scale(values))
            block = self._signals.block(t, values)
            changes, inputs = changes.after(t, values)
            columns = {name: piece.text(key) for name, key in others.items()}
            rows = Rows(block, columns, [*inputs, *self._time.messages(self._sheet, piece, t)])

            signals = [block.gaze_deg.reshape(-1, 4), block.pupil, *block.channels.values()]
            samples = np.column_stack([t, *signals])
            has_eyes = np.isfinite(samples[:, 1:]).any(axis=1)
            repeated = self._repeated(samples, before, has_eyes)
            before = samples[-1] if len(t) else before
            if count := int(repeated.sum()):
                request.dropped[REPEATED] += count
            # Rows with neither time nor eyes are blanks, or remarks beside the table.
            keep = (np.isfinite(t) | has_eyes) & ~repeated
            yield rows if keep.all() else rows.take(keep, rows.markers)

    def _others(self) -> dict[str, str]:
        """The keys of the columns that come along with the samples, by the name that they get."""
        keys, taken = self._sheet.keys, {"", *roles.ROLES, *map(self._whole, self._keys.values())}
        others = {key: key for key in keys if key not in taken and keys.count(key) == 1}
        others |= {role: self._keys[role] for role in self._light}
        if self._people != PERSON:
            others = {name: key for name, key in others.items() if key not in self._people}
            others |= dict(zip(PERSON, self._people, strict=False))
        return {name: key for name, key in others.items() if self._sheet.request.wants(name)}

    def _whole(self, key: str) -> str:
        return key if key in self._sheet.keys else PART.sub(r"\1", key)

    def _pieces(self, others: list[str]) -> Iterator[Piece]:
        keys = [self._keys[role] for role in (*self._numbers, *self._texts)]
        keys += [self._time.key, *self._origins.values()]
        parts = [key for key in keys if key not in self._sheet.keys]
        for piece in one_person(self._sheet, [*map(self._whole, keys), *others], self._people):
            split = {key: _part(piece.text(self._whole(key)), key) for key in parts}
            yield replace(piece, cells={**piece.cells, **split})

    def _values(self, piece: Piece) -> tuple[Floats, Values]:
        """The time and the rest. Read together, each column tells what another's commas mean."""
        keys = [self._keys[role] for role in self._numbers]
        if self._time.is_text:
            t, numbers = self._time.clock_s(piece), piece.numbers(*keys).T
        else:
            numbers = piece.numbers(self._time.key, *keys).T
            t, numbers = numbers[0] / roles.TICKS_PER_S[self._time.role], numbers[1:]
        texts = {role: piece.objects(self._keys[role]) for role in self._texts}
        values = dict(zip(self._numbers, numbers, strict=True))
        for role, key in self._origins.items():
            values[role] = values[role] - piece.numbers(key)[:, 0]
        return t, values | texts

    def _repeated(self, samples: Floats, before: Floats, has_eyes: Mask) -> Mask:
        """A logger that writes once a frame writes the same sample until the next one comes."""
        previous = np.roll(samples, 1, axis=0)
        previous[:1] = before
        same = (samples == previous) | (np.isnan(samples) & np.isnan(previous))
        same_time = samples[:, 0] == previous[:, 0]
        return np.asarray(same[:, 1:].all(axis=1) & (same_time | (has_eyes & self._drops_repeats)))


def _part(cells: pl.Series, key: str) -> pl.Series:
    points = cells.str.extract(r"^[(\[]?(.*,.*?)[)\]]?$").str.split(",")
    return points.list.get(int(key[-2]), null_on_oob=True)
