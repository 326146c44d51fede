"""Tables of no known format: read by the user's column map, or refused with a map to try."""

import statistics
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NoReturn

from gazestate_drivers.column_map import roles
from gazestate_drivers.column_map.roles import ColumnError, ColumnMap, MappedColumn
from gazestate_drivers.column_map.suggestion import as_query, suggest
from gazestate_drivers.readers.contents import Contents
from gazestate_drivers.readers.people import names_in
from gazestate_drivers.readers.recognition import File, Found
from gazestate_drivers.readers.table import PART, PERSON, Table, TableLayout
from gazestate_drivers.readers.table import is_header as is_table
from gazestate_drivers.readers.text.keys import key_of
from gazestate_drivers.readers.text.named_columns import SEPARATORS, Sheet
from gazestate_drivers.readers.text.quoting import split

WHO, REPEATS = "participant", "repeats"
MESSAGE_WORD = "MSG"
MOST_COLUMNS_LISTED = 80


def by_map(file: File) -> Found | None:
    """The format of every table that has all the columns of the user's map."""
    given, drops_repeats = _users_map(file)
    names = {key_of(column.name) for column in given.values() if not column.name.isdecimal()}

    def is_header(keys: set[str]) -> bool:
        return all(name in keys or PART.sub(r"\1", name) in keys for name in names)

    sheet = file.sheet(is_header) if names else any_sheet(file) if given else None
    if sheet and all(_key(sheet, column) for column in given.values()):
        sheet = replace(sheet, message_word=MESSAGE_WORD)
        people = [_key(sheet, given.pop(WHO))] if WHO in given else PERSON
        layout = TableLayout(people, drops_repeats)
        return Found(partial(_read, sheet, given, layout), partial(names_in, sheet, people))
    is_meant = file.request.column_map or (given and _is_meant_for(file, given))
    return Found(partial(_refuse_map, file)) if is_meant else None


def _is_meant_for(file: File, given: ColumnMap) -> bool:
    """A map for many files leaves other formats alone, but no misspelt column may go unnoticed.

    It is meant for a table with one of its signals, and for the table format if it only adds to it.
    """
    signals = {key_of(PART.sub(r"\1", given[role].name)) for role in given if role in roles.SIGNALS}
    is_whole = signals and not given.keys().isdisjoint(roles.TICKS_PER_S)
    signals = {key for key in signals if not key.isdecimal()}
    return bool(file.sheet(lambda keys: bool(keys & signals) or (not is_whole and is_table(keys))))


def any_sheet(file: File) -> Sheet | None:
    """The file as a table, whatever its columns. Without a header, they are called 0, 1, ..."""
    if file.is_parquet:
        return file.sheet(bool)
    lines = [line for line in file.lines if line.strip()]
    separator = next((s for s in SEPARATORS if 2 * sum(s in x for x in lines) > len(lines)), None)
    if not separator or file.is_binary:
        return None
    rows = [split(line, separator) for line in file.lines]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    least = max(statistics.median_low(filter(None, [1, *filled])) - 1, 2)
    if (at := next((at for at, count in enumerate(filled) if count >= least), None)) is None:
        return None
    sheet = Sheet(file.request, rows[at], separator, file.lines[:at])
    if 2 * sum(map(_is_number, rows[at])) > filled[at]:
        return replace(sheet, names=[*map(str, range(len(rows[at])))], has_header=False)
    return sheet


def suggested_map(sheet: Sheet) -> dict[str, str]:
    """What the names and the first rows show, with a blank where they leave a doubt."""
    keys = [key for key in sheet.keys if key and sheet.keys.count(key) == 1]
    lenient = replace(sheet, strict=False, message_word=MESSAGE_WORD)
    piece = next(lenient.pieces(keys), None)
    return suggest(
        {sheet.name(key): piece.text(key)[:2000].to_list() for key in keys} if piece else {}
    )


def refuse(file: File, sheet: Sheet) -> NoReturn:
    request, given = file.request, _users_map(file)[0]
    seen = f"Its columns are {_listed(sheet.names)}."
    if absent := [column.name for column in given.values() if not _key(sheet, column)]:
        request.refuse(f"it has no column {absent[0]!r}, which the column map names. {seen}")
    guess = suggested_map(sheet)
    if not roles.has_signal(guess):
        guess |= {"left_pupil_mm": ""}
    if guess.keys().isdisjoint(roles.TICKS_PER_S):
        guess = {"t": "", **guess}
    advice = "Check this one" if all(guess.values()) else "Fill in or remove the blanks of this one"
    if guess.keys().isdisjoint(roles.GAZE):
        advice += ", and add the gaze if there is any"
    elif guess.keys().isdisjoint(roles.PUPIL):
        advice += ", and add the pupil if there is any"
    if any(role.endswith("_pupil_au") and not name for role, name in guess.items()):
        advice += ". A pupil's role ends in _au for a diameter and in _area for an area"
    cause = "has no time column `t`" if roles.has_signal(sheet.keys) else "is in no known format"
    request.refuse(
        f"this table {cause}. {seen} Say which is which with a column map "
        f'(docs/column-maps.md). {advice}: "{request.path}?{as_query(guess)}"'
    )


def _refuse_map(file: File) -> NoReturn:
    if sheet := any_sheet(file):
        refuse(file, sheet)
    file.request.refuse(
        "it is no table, so it takes no column map. Leave out the `?` and the rest."
    )


def _users_map(file: File) -> tuple[dict[str, MappedColumn], bool]:
    """The columns by role, and whether it says `repeats=drop`."""
    query = file.request.column_map or file.request.screen.column_map
    given = roles.parse_map(query, [*roles.ROLES, WHO, REPEATS])
    if (repeats := given.pop(REPEATS, MappedColumn("keep")).name) not in ("keep", "drop"):
        raise ColumnError(f"in the column map, `{REPEATS}` must be keep or drop.")
    return given, repeats == "drop"


def _read(sheet: Sheet, given: ColumnMap, layout: TableLayout) -> Contents:
    columns = {role: column._replace(name=_key(sheet, column)) for role, column in given.items()}
    taken = {column.name for column in columns.values()}
    # Columns that already bear a role's name keep it, unless the map says otherwise.
    spare = (key for key in sheet.keys if key not in taken and not roles.is_covered(key, columns))
    table = Table(sheet, roles.named_as_roles(spare) | columns, layout=layout)
    return table.contents("table with a column map")


def _key(sheet: Sheet, column: MappedColumn) -> str:
    """By name, else by number from 0; empty if there is no such column."""
    key = key_of(column.name)
    if key in sheet.keys or PART.sub(r"\1", key) in sheet.keys:
        return key
    return (
        sheet.keys[int(key)]
        if key.isdecimal() and len(key) < 9 and int(key) < len(sheet.keys)
        else ""
    )


def _listed(names: Sequence[str]) -> str:
    shown = ["".join(filter(str.isprintable, name)).strip()[:60] for name in names if name.strip()]
    return ", ".join(shown[:MOST_COLUMNS_LISTED]) + " and more" * (len(shown) > MOST_COLUMNS_LISTED)


def _is_number(cell: str) -> bool:
    return cell.strip().lstrip("-")[:1].isdecimal()
