"""The table format, and any other table once a map has given its columns their roles."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import polars as pl

from gazestate_drivers.column_map import roles
from gazestate_drivers.column_map.changes import Changes
from gazestate_drivers.column_map.roles import ColumnMap
from gazestate_drivers.column_map.signals import Signals, Values
from gazestate_drivers.geometry import Screen
from gazestate_drivers.inputs import Marker
from gazestate_drivers.readers.contents import Contents, Rows
from gazestate_drivers.readers.people import one_person
from gazestate_drivers.readers.table_light import ThinnedLight
from gazestate_drivers.readers.table_time import RESTARTS, EndToEnd, TimeColumn
from gazestate_drivers.readers.text.cell_values import Piece
from gazestate_drivers.readers.text.named_columns import Sheet
from gazestate_drivers.samples import Block, Floats, Mask

PERSON = ("participant", "participant_id", "subject", "subject_id", "person")
TRIAL = re.compile(r"(trial|block|run)s?_?(id|name|number|num|nr|no|n|index)?|stimulus")
PART = re.compile(r"(.+)\[(\d)\]")  # of a cell that holds a point, such as (0.5, 0.4)
REPEATED = "repeating the row before"


def is_header(keys: set[str]) -> bool:
    return roles.has_signal(keys) and not keys.isdisjoint(roles.TICKS_PER_S)


def read(sheet: Sheet) -> Contents:
    return Table(sheet, roles.named_as_roles(sheet.keys)).contents()


@dataclass(frozen=True, slots=True)
class TableLayout:
    """What there is to know of a table besides its columns' roles, by their keys."""

    people: Sequence[str] = PERSON  # which may name the person
    drops_repeats: bool = False
    origins: Mapping[str, str] = field(default_factory=dict)  # by role, subtracted from its column
    renamed: Mapping[str, str] = field(default_factory=dict)  # by the name that it comes along as
    samples: Sequence[str] = ()  # if any, a row with no eye is a sample only if it fills one
    events: Sequence[Sequence[str]] = ()  # a marker in each row that fills the first of a group
    no_marker: Sequence[str] = ()  # texts of the marker's column that stand for none


PLAIN = TableLayout()


class Table:
    """A sheet whose `columns` name keys of it, or parts of one as in `point[0]`."""

    def __init__(
        self,
        sheet: Sheet,
        columns: ColumnMap,
        screen: Screen | None = None,
        layout: TableLayout = PLAIN,
    ) -> None:
        self._signals = Signals(columns, screen or Screen.resolve(sheet.request.screen))
        self._sheet, self._layout = sheet, layout
        self._keys = {role: column.name for role, column in columns.items()}
        self._light = [role for role in roles.LIGHT if role in columns]
        self._numbers = [*self._signals.numbers, *self._light]
        self._texts = [*self._signals.flags, *({roles.MARKER, roles.SCREEN_READINGS} & {*columns})]
        self._trials = [key for name, key in self._others().items() if TRIAL.fullmatch(name)]

        times = {self._keys[role]: role for role in roles.time_roles(columns)}
        pieces = one_person(sheet, [*times, *self._trials], layout.people)
        first = next(filter(len, pieces), None)
        time = first.unrounded(*times) if first else next(iter(times))
        self._time = TimeColumn.of(times[time], time, first)
        self._person = next(chain(*map(first.distinct, layout.people)), None) if first else None

    def contents(self, format: str | None = None) -> Contents:
        format = format or f"{'CSV' if self._sheet.separator else 'Parquet'} table"
        clock = EndToEnd(self._trials)
        if self._trials and (first := next(self._pieces([]), None)):
            clock.rising(self._values(first)[0], first)
        notes = (RESTARTS,) if clock.restarts else ()
        screen = self._signals.screen
        return Contents(format, self.rows, screen, notes, person=self._person, states_scale=False)

    def rows(self) -> Iterator[Rows]:
        request = self._sheet.request
        others = {name: key for name, key in self._others().items() if request.wants(name)}
        changes, light, clock = Changes(request.screen), ThinnedLight(), EndToEnd(self._trials)
        rows, before, is_checked = None, None, False
        for piece in self._pieces([*others.values()]):
            t, values = self._values(piece)
            t = clock.rising(t, piece)
            block = self._signals.block(t, values)
            has_eyes = _has_eyes(block)
            # Rows with neither time nor eyes are blanks, or remarks beside the table.
            is_sample = has_eyes | (np.isfinite(t) & self._fills_samples(piece))
            if not is_checked:
                is_checked = self._time.check(t[is_sample]) & self._signals.check_scale(values)

            changes, inputs = changes.marked(t, values)
            inputs += [*self._time.messages(self._sheet, piece, t), *self._events(piece, t)]
            if self._light:
                changes, lit_t, cd_m2 = changes.lit(t, values)
                inputs += light.after(lit_t, cd_m2, np.fmax.reduce(t[-20:], initial=-np.inf))
            rows = Rows(block, {name: piece.text(key) for name, key in others.items()}, inputs)

            repeated = self._repeated(block, before, has_eyes) & is_sample
            before = block[-1:] if len(block) else before
            if count := int(repeated.sum()):
                request.dropped[REPEATED] += count
            keep = is_sample & ~repeated
            yield rows if keep.all() else rows.take(keep, rows.markers)
        if rows:
            yield rows.take(slice(0), light.rest())

    def _others(self) -> dict[str, str]:
        """The keys of the columns that come along with the samples, by the name that they get."""
        keys, renamed = self._sheet.keys, dict(self._layout.renamed)
        if self._layout.people != PERSON:
            renamed |= dict(zip(PERSON[:1], self._layout.people, strict=False))
        renamed = {name: key for name, key in renamed.items() if key in keys}
        taken = {"", *roles.ROLES, *map(self._whole, self._keys.values()), *renamed.values()}
        taken |= {group[0] for group in self._layout.events}
        others = {key: key for key in keys if key not in taken and keys.count(key) == 1}
        return others | {role: self._keys[role] for role in self._light} | renamed

    def _whole(self, key: str) -> str:
        return key if key in self._sheet.keys else PART.sub(r"\1", key)

    def _pieces(self, others: list[str]) -> Iterator[Piece]:
        layout = self._layout
        keys = [self._keys[role] for role in (*self._numbers, *self._texts)]
        keys += [self._time.key, *layout.origins.values()]
        parts = [key for key in keys if key not in self._sheet.keys]
        others = [*others, *self._trials, *layout.samples, *chain(*layout.events)]
        numeric = [self._keys[role] for role in self._numbers] + [self._time.key] * (
            not self._time.is_text
        )
        sheet = replace(
            self._sheet, numeric={*numeric} - {self._keys[role] for role in self._texts}
        )
        for piece in one_person(sheet, [*map(self._whole, keys), *others], layout.people):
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
        texts = {
            role: piece.objects(self._keys[role], keeps_numbers=role in roles.FLAGS)
            for role in self._texts
        }
        for text in self._layout.no_marker if roles.MARKER in texts else ():
            texts[roles.MARKER][texts[roles.MARKER] == text] = None
        values = dict(zip(self._numbers, numbers, strict=True))
        for role, key in self._layout.origins.items():
            values[role] = values[role] - piece.numbers(key)[:, 0]
        return t, values | texts

    def _fills_samples(self, piece: Piece) -> Mask | bool:
        keys = self._layout.samples
        return not keys or np.any([*map(piece.filled, keys)], axis=0)

    def _events(self, piece: Piece, t: Floats) -> Iterator[Marker]:
        for keys in self._layout.events:
            is_event = piece.filled(keys[0])
            events = piece.where(is_event)
            for at, *texts in zip(t[is_event].tolist(), *map(events.text, keys), strict=True):
                yield Marker(at, " ".join(filter(None, texts)))

    def _repeated(self, block: Block, before: Block | None, has_eyes: Mask) -> Mask:
        """A logger that writes once a frame writes the same sample until the next one comes."""
        before = before or Block.missing(np.full(1, np.nan))
        repeated = block.t == np.append(before.t, block.t)[:-1]
        if self._layout.drops_repeats:
            repeated |= has_eyes
        if repeated.any():
            eyes = _eye_values(Block.join([before, block]))
            same = (eyes[1:] == eyes[:-1]) | (np.isnan(eyes[1:]) & np.isnan(eyes[:-1]))
            repeated &= same.all(axis=1)
        return np.asarray(repeated)


def _eye_values(block: Block) -> Floats:
    return np.column_stack([block.gaze_deg.reshape(-1, 4), block.pupil, *block.channels.values()])


def _has_eyes(block: Block) -> Mask:
    signals = [block.gaze_deg[..., 0], block.pupil, *block.channels.values()]
    return np.asarray(np.any([np.isfinite(eye) for signal in signals for eye in signal.T], axis=0))


def _part(cells: pl.Series, key: str) -> pl.Series:
    points = cells.str.extract(r"^[(\[]?(.*,.*?)[)\]]?$").str.split(",")
    return points.list.get(int(key[-2]), null_on_oob=True)
