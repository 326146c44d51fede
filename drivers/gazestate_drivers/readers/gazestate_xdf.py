"""The XDF files that `--record` writes: their layout, and a reader that keeps the engine's order.

pyxdf sorts a file's contents by stream and holds all of it in memory, so it cannot do this job.
"""

import base64
import json
import struct
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from enum import IntEnum
from functools import partial
from io import SEEK_END, BytesIO
from itertools import takewhile
from typing import BinaryIO, get_args
from xml.etree import ElementTree

import numpy as np
from pydantic import TypeAdapter

from gazestate_drivers.geometry import Screen
from gazestate_drivers.inputs import Input, Item, Marker, ScreenGeometry
from gazestate_drivers.readers.contents import Contents, Request, Rows, rows_of
from gazestate_drivers.samples import EYELID, Block, Floats, PupilUnit

# 1 has no measured or guessed light. 2 has no eyelids, regions or session values, and opens
# without the engine's memory.
VERSION = 3
OLD_NEEDED_S = 5.0  # of calm pupil to fix a reference, before version 3
FORMAT = "gazestate recording"
MAGIC = b"XDF:"
BOUNDARY = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")  # ends each write
PUPIL_UNITS = get_args(PupilUnit)
SAMPLE = np.dtype(
    [
        ("stamp_bytes", "u1"),
        ("t", "<f8"),
        ("gaze_deg", "<f8", (2, 2)),
        ("pupil", "<f8", 2),
        ("pupil_unit", "<f8"),  # an index into PUPIL_UNITS
    ]
)
CHANNEL_SAMPLE = np.dtype([("stamp_bytes", "u1"), ("t", "<f8"), ("values", "<f8", 2)])
INPUTS: dict[str, TypeAdapter[Input]] = {k.__name__: TypeAdapter(k) for k in get_args(Input)}


class Tag(IntEnum):
    FILE_HEADER = 1
    STREAM_HEADER = 2
    SAMPLES = 3
    CLOCK_OFFSET = 4
    BOUNDARY = 5
    STREAM_FOOTER = 6


class Stream(IntEnum):
    GAZE = 1
    MARKERS = 2
    INPUTS = 3
    STATES = 4
    EYELID = 5


# Of the samples' optional channels. Such a chunk comes just before that of its gaze.
CHANNEL_STREAMS = {EYELID: Stream.EYELID}
_CHANNEL_NAMES = {stream: name for name, stream in CHANNEL_STREAMS.items()}


def _input_from_json(text: str) -> Input:
    fields = json.loads(text)
    if "sha256" in fields:
        fields["archive"] = base64.b64decode(fields["archive"])
    if fields["input"] == "FixReference":
        fields.setdefault("needed_s", OLD_NEEDED_S)
    return INPUTS[fields["input"]].validate_python(fields)


def read(request: Request) -> Contents | None:
    """None for an XDF file that another program wrote."""
    try:
        _, header = next(_chunks(request), (0, b"<info/>"))
        about = json.loads(ElementTree.fromstring(header).findtext("gazestate", "null"))
        if about is None:
            return None
        if about["format"] > VERSION:
            request.refuse(
                f"it is a version {about['format']} recording, and this gazestate reads "
                f"version {VERSION}. Upgrade gazestate."
            )
        source, settings = about["source"], dict(about["settings"])
        person = about["name"] and str(about["name"])
        values = TypeAdapter(dict[str, str]).validate_python(about.get("values", {}))
        screen = TypeAdapter(Screen).validate_python(source["screen"]) if source["screen"] else None
        notes = ("The eyes in it are simulated.",) if source["simulated"] else ()
    except (ElementTree.ParseError, ValueError, LookupError, TypeError):
        request.refuse("its XDF header is damaged. Restore the file from a copy.")

    items = partial(_items, request)
    geometry = ScreenGeometry(0.0, screen)
    # A source may tell its screen only with its first sample.
    for item in takewhile(lambda item: not isinstance(item, Block), items()):
        geometry = item if isinstance(item, ScreenGeometry) else geometry
    rows = partial(_rows, items, values) if request.columns else rows_of(items)
    return Contents(
        FORMAT,
        rows,
        geometry.screen,
        notes,
        items,
        settings,
        person=person,
        values=values,
        states_scale=geometry.scale_is_stated,
    )


def _rows(items: Callable[[], Iterator[Item]], values: Mapping[str, str]) -> Iterator[Rows]:
    """With the session's values as columns."""
    import polars as pl

    cells = {name: pl.Series(name, [text]) for name, text in values.items()}
    for rows in rows_of(items)():
        columns = {name: cell.new_from_index(0, len(rows.block)) for name, cell in cells.items()}
        yield replace(rows, columns=columns)


def _items(request: Request) -> Iterator[Item]:
    channels: dict[str, Floats] = {}
    try:
        for tag, content in _chunks(request):
            if tag == Tag.SAMPLES:
                yield from _chunk_items(BytesIO(content), channels)
    except (ValueError, LookupError, TypeError, OverflowError, struct.error):
        request.refuse("the recording is damaged part of the way through. Restore it from a copy.")


def _chunk_items(content: BinaryIO, channels: dict[str, Floats]) -> Iterator[Item]:
    """`channels` keeps those that wait for their gaze."""
    stream = Stream(int.from_bytes(content.read(4), "little"))
    count = _read_length(content)
    if name := _CHANNEL_NAMES.get(stream):
        channels[name] = np.frombuffer(content.read(), CHANNEL_SAMPLE, count)["values"].copy()
    elif stream == Stream.GAZE:
        samples = np.frombuffer(content.read(), SAMPLE, count)
        t, gaze_deg, pupil = (samples[name].copy() for name in ("t", "gaze_deg", "pupil"))
        own = {name: channels.pop(name).reshape(count, 2) for name in list(channels)}
        yield Block(t, gaze_deg, pupil, PUPIL_UNITS[int(samples["pupil_unit"][0])], own)
    elif stream != Stream.STATES:
        for _ in range(count):
            _, at = struct.unpack("<Bd", content.read(9))
            text = content.read(_read_length(content)).decode()
            yield Marker(at, text) if stream == Stream.MARKERS else _input_from_json(text)


def _chunks(request: Request) -> Iterator[tuple[int, bytes]]:
    """Tags and contents. A last chunk that a crash cut short is left out."""
    with request.path.open("rb") as file:
        size = _written_size(file)
        file.seek(len(MAGIC))
        while file.tell() < size:
            length = _read_length(file)
            if not 2 <= length <= size - file.tell():
                if BOUNDARY in file.read(1 << 20):
                    raise ValueError("a wrong length before the end")
                return
            yield int.from_bytes(file.read(2), "little"), file.read(length - 2)


def _written_size(file: BinaryIO) -> int:
    """Less the zeros that a power cut leaves. Each write ends in a byte that is not zero."""
    end = file.seek(0, SEEK_END)
    while end:
        start = file.seek(max(end - (1 << 16), 0))
        if written := file.read(end - start).rstrip(b"\0"):
            return start + len(written)
        end = start
    return 0


def _read_length(file: BinaryIO) -> int:
    (width,) = file.read(1)
    if width not in (1, 4, 8):
        raise ValueError("not a length")
    return int.from_bytes(file.read(width), "little")
