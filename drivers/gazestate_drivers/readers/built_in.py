"""Tables that one of the column maps in `column_map/built_in.toml` fits."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from gazestate_drivers.column_map import roles
from gazestate_drivers.column_map.roles import ColumnMap, MappedColumn
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.pupil_labs.scene import HEAD_RELATIVE
from gazestate_drivers.readers.contents import Contents, positive, typical
from gazestate_drivers.readers.eyelink_messages import scaled_screen
from gazestate_drivers.readers.people import names_in, one_person
from gazestate_drivers.readers.recognition import File, Found
from gazestate_drivers.readers.table import Table, TableLayout
from gazestate_drivers.readers.text.cell_values import Piece
from gazestate_drivers.readers.text.keys import key_of
from gazestate_drivers.readers.text.named_columns import Sheet
from gazestate_drivers.samples import EYES

EITHER_SIZE = "_pupil_size"  # the ending of a role that is an area or a diameter
DISTANCES_MM = (200, 2000)  # trackers write -1 or 0 for a lost eye, and a few write centimetres


@dataclass(frozen=True)
class BuiltInMap:
    """The file's own comments explain the fields."""

    format: str
    known_by: Sequence[str]
    roles: Mapping[str, Sequence[str]]
    samples: Sequence[str] = ()
    events: Sequence[Sequence[str]] = ()
    no_marker: Sequence[str] = ()
    trial: Sequence[str] = ()
    stimulus: Sequence[str] = ()
    people: Sequence[str] = ()
    resolution: Sequence[str] = ()
    distance_mm: Sequence[str] = ()
    px_per_deg: Sequence[str] = ()
    x_mm: Mapping[str, str] = field(default_factory=dict)
    is_worn: bool = False
    notes: Sequence[str] = ()

    def fits(self, keys: set[str]) -> bool:
        if keys.isdisjoint(_keys(self.known_by)):
            return False
        found = {role.replace(EITHER_SIZE, "_pupil_au") for role, _ in self._columns(keys)}
        return roles.has_signal(found) and not found.isdisjoint(roles.TICKS_PER_S)

    def read(self, sheet: Sheet) -> Contents:
        columns: dict[str, MappedColumn] = {}
        candidates = [*self._columns({*sheet.keys})]
        times = {column.name: role for role, column in candidates if role in roles.TICKS_PER_S}
        for role, column in candidates:
            if role.endswith(EITHER_SIZE):
                kind = sheet.request.pupil_kind(sheet.name(column.name))
                role = role.replace(EITHER_SIZE, f"_pupil_{kind}")
            if role not in roles.TICKS_PER_S:
                columns.setdefault(role, column)
        # What a user has added under a role's name, such as the luminance, keeps that role.
        added = (key for key in sheet.keys if key in (roles.MARKER, *roles.LIGHT))
        columns = roles.named_as_roles(added) | columns

        measures = _keys(
            [*self.resolution, *self.distance_mm, *self.px_per_deg, *self.x_mm.values()]
        )
        keys = [*times, *measures, *(column.name for column in columns.values())]
        first = next(filter(len, one_person(sheet, keys, _keys(self.people))), None)
        first = first or sheet.request.refuse("it holds no samples. Export them.")
        time = first.unrounded(*times)
        columns[times[time]] = MappedColumn(time)
        screen, notes = self._screen(sheet, first, columns)
        named = {"trial": self.trial, "stimulus": self.stimulus}
        layout = TableLayout(
            people=_keys(self.people),
            renamed={name: sheet.first_of(*_keys(names)) for name, names in named.items()},
            samples=[key for key in _keys(self.samples) if key in sheet.keys],
            events=[*map(_keys, self.events)],
            no_marker=self.no_marker,
        )
        contents = Table(sheet, columns, screen, layout).contents(self.format)
        return replace(
            contents,
            notes=(*contents.notes, *notes, *self.notes, *[HEAD_RELATIVE] * self.is_worn),
            person=contents.person or _above_header(sheet, self.people),
            states_scale=True,
        )

    def _columns(self, keys: set[str]) -> Iterator[tuple[str, MappedColumn]]:
        """Each role with every column that the table has for it, best first."""
        for template, texts in self.roles.items():
            for index, eye in enumerate(EYES if "EYE" in template else EYES[:1]):
                role = template.replace("EYE", eye)
                for text in texts:
                    column = MappedColumn.parse(
                        role, re.sub(r"<(\w+)\|(\w+)>", rf"\{index + 1}", text)
                    )
                    pattern = re.escape(key_of(column.name)).replace(r"\*", ".*")
                    for key in filter(re.compile(pattern).fullmatch, sorted(keys)):
                        yield role, column._replace(name=key)

    def _screen(
        self, sheet: Sheet, first: Piece, columns: ColumnMap
    ) -> tuple[Screen, tuple[str, ...]]:
        stated = next(
            (text for key in _keys(self.resolution) for text in first.distinct(key)), None
        )
        stated = stated or _above_header(sheet, self.resolution) or ""
        size = re.search(r"([1-9]\d{2,4}) *x *([1-9]\d{2,4})", stated)
        size_px = (float(size[1]), float(size[2])) if size else None
        if self.px_per_deg:
            return scaled_screen(
                sheet.request.screen, size_px, first.numbers(*_keys(self.px_per_deg))
            )

        distances_mm = first.numbers(*_keys(self.distance_mm))
        least_mm, most_mm = DISTANCES_MM
        distance_mm = typical(distances_mm[(distances_mm > least_mm) & (distances_mm < most_mm)])
        pairs = [
            (key_of(mm), columns[role].name) for role, mm in self.x_mm.items() if role in columns
        ]
        mm_per_px = typical(
            np.array([np.divide(*positive(first.numbers(*pair)).T) for pair in pairs])
        )
        size_mm = None
        if size_px and mm_per_px:
            size_mm = (round(size_px[0] * mm_per_px), round(size_px[1] * mm_per_px))
        found = ScreenHints(size_px, size_mm, distance_mm and round(distance_mm))
        return Screen.resolve(sheet.request.screen, found), ()


def by_built_in_map(file: File) -> Found | None:
    if not (sheet := file.sheet(lambda keys: any(each.fits(keys) for each in _maps()))):
        return None
    fitting = next(each for each in _maps() if each.fits({*sheet.keys}))
    sheet = replace(sheet, strict=sheet.separator != "\t")  # these programs quote no tabbed text
    return Found(lambda: fitting.read(sheet), lambda: names_in(sheet, _keys(fitting.people)))


def is_companion(path: Path) -> bool:
    """E-Prime's own log of a session lies beside its gaze data."""
    return path.suffix == ".txt" and path.with_suffix(".gazedata").exists()


@cache
def _maps() -> list[BuiltInMap]:
    text = files("gazestate_drivers.column_map").joinpath("built_in.toml").read_text("utf-8")
    return [BuiltInMap(name, **fields) for name, fields in tomllib.loads(text).items()]


def _keys(names: Sequence[str]) -> list[str]:
    return [*map(key_of, names)]


def _above_header(sheet: Sheet, names: Sequence[str]) -> str | None:
    """The value on a line such as `#Respondent Name,P01` or `Participant: P01`."""
    ends = re.escape(sheet.separator)
    for line in sheet.title:
        pair = re.match(rf'([^:{ends}]+)[:{ends} "]+([^"{ends}]+)', line)
        if pair and key_of(pair[1]) in _keys(names):
            return pair[2].strip() or None
    return None
