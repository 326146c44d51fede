"""Gazepoint Analysis's `*_all_gaze.csv`, and other logs of the Open Gaze API's fields."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gazestate_drivers.driver import to_blocks
from gazestate_drivers.gazepoint.fields import RecordReader
from gazestate_drivers.geometry import Screen
from gazestate_drivers.inputs import Marker
from gazestate_drivers.readers.contents import Contents, Rows
from gazestate_drivers.readers.table_time import EndToEnd
from gazestate_drivers.readers.text.named_columns import Sheet

TIME = re.compile(r"time(\(.*)?")  # with the date of the recording in brackets
TICKS = re.compile(r"timetick\(f=([1-9]\d{0,18})\)")
FIELD = re.compile(r"[lrb]pog[xyv]|[lr](pmmv?|pupil[dv]|p[dsv])")
STIMULUS = "media_name"


def is_header(keys: set[str]) -> bool:
    return any(map(TIME.fullmatch, keys)) and any(map(FIELD.fullmatch, keys))


def is_companion(path: Path) -> bool:
    """The table of fixations has the columns of the samples' table, and lies beside it."""
    samples = path.with_name(path.name.replace("_fixations.", "_all_gaze."))
    return samples != path and samples.exists()


def read(sheet: Sheet) -> Contents:
    time = next(filter(TIME.fullmatch, sheet.keys))
    ticks = next(filter(None, map(TICKS.fullmatch, sheet.keys)), None)
    if ticks and (first := next(sheet.pieces([ticks[0], time]), None)):
        ticks = ticks if first.unrounded(ticks[0], time) == ticks[0] else None
    fields = [*filter(FIELD.fullmatch, sheet.keys)]
    clocks = [time, *([ticks[0]] if ticks else [])]
    screen = Screen.resolve(sheet.request.screen)
    names = ["TIME", "USER", *map(str.upper, fields)]

    def rows() -> Iterator[Rows]:
        reader, offset_s = RecordReader(screen), np.nan
        clock = EndToEnd([STIMULUS] if STIMULUS in sheet.keys else [])
        for piece in sheet.pieces([*clocks, *fields, "user", STIMULUS]):
            piece = piece.where(np.isfinite(piece.numbers(*clocks, *fields)).sum(axis=1) > 0)
            if not len(piece):
                continue
            t, *counted = piece.numbers(*clocks).T
            if ticks:  # TIME can start again within a file; the computer's ticks run on
                ticks_s = counted[0] / int(ticks[1])
                offsets_s = [*filter(np.isfinite, [offset_s, *(t - ticks_s)[:20]]), np.nan]
                t = ticks_s + (offset_s := offsets_s[0])
            else:
                t = clock.rising(t, piece)
            users, values = piece.text("user"), piece.numbers(*fields).tolist()
            records: list[Any] = [
                dict(zip(names, [0, user or "", *row], strict=True))
                for user, row in zip(users, values, strict=True)
            ]
            try:
                samples = [*map(reader.read, records)]
            except ValueError as error:
                sheet.request.refuse(f"it has {error}. Export it again with all fields.")
            markers = [
                Marker(at, item.text)
                for at, sample in zip(t.tolist(), samples, strict=True)
                for item in sample.inputs
                if isinstance(item, Marker)
            ]
            wanted = sheet.request.wants("stimulus") and STIMULUS in sheet.keys
            columns = {"stimulus": piece.text(STIMULUS)} if wanted else {}
            yield Rows(replace(to_blocks(samples)[0], t=t), columns, markers)

    return Contents("Gazepoint export", rows, screen)
