"""XDF files of other programs, such as LabRecorder."""

import logging
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise, starmap
from logging.handlers import BufferingHandler
from typing import Any, NoReturn
from urllib.parse import parse_qsl

import pyxdf

from gazestate_drivers.errors import RecordingError, SourceError
from gazestate_drivers.inputs import Marker
from gazestate_drivers.lsl.channels import Channel
from gazestate_drivers.lsl.decoders import Decoder, choose_decoder
from gazestate_drivers.lsl.streams import GAZE_TYPES, without_pupil_copies
from gazestate_drivers.readers.contents import Contents, Request, Rows
from gazestate_drivers.readers.live_parsers import assembled, reordered
from gazestate_drivers.source import SourceStatus

MARKER_TYPES = ("markers", "marker", "events", "event")
STREAM_HEADER = 2  # a chunk's tag
DAMAGED = "The file is damaged or was cut short; what can be read of it is used."

Stream = dict[str, Any]


def read(request: Request) -> Contents:
    """`FILE#NAME?ROLE=CHANNEL&...` chooses a stream, and maps its channels as `lsl://` does."""
    name = request.choice or ""
    candidates, markers, is_damaged = _load(request, name)
    runs = _choose(request, candidates, name)
    gaze, status = runs[0], SourceStatus(str(request.path))

    def decoder() -> Decoder:
        try:
            channels, mapping = _channels(gaze["info"]), dict(parse_qsl(request.column_map))
            return choose_decoder(_name(gaze), channels, request.screen, status, mapping)
        except SourceError as error:
            remedy = error.remedy.replace("lsl://NAME", f"{request.path.name}#{_name(gaze)}")
            request.refuse(f"{error.cause} {remedy}")

    def rows() -> Iterator[Rows]:
        fresh = decoder()
        readings = (
            each
            for run in runs
            for t, row in zip(run["time_stamps"], run["time_series"], strict=True)
            for each in fresh.read(float(t), row.tolist())
        )
        return assembled(reordered(readings), fresh.assemble, markers)

    decoder()
    notes = (*status.notes, *[DAMAGED] * is_damaged)
    return Contents(f"XDF, stream {_name(gaze)}", rows, status.screen, notes, states_scale=False)


def _load(request: Request, name: str) -> tuple[list[Stream], list[Marker], bool]:
    """The streams that may be the gaze, all markers, and whether pyxdf had to skip anything."""
    logger, complaints = logging.getLogger("pyxdf"), BufferingHandler(capacity=1 << 30)
    logger.addHandler(complaints)
    logger.propagate = False
    try:
        listed = _listed(request)
        gaze_ids = _candidates(request, listed, name)
        marker_ids = [s["stream_id"] for s in listed if _type(s) in MARKER_TYPES]
        streams, _ = pyxdf.load_xdf(request.path, gaze_ids + marker_ids, dejitter_timestamps=False)
        by_id = {stream["info"]["stream_id"]: stream for stream in streams}
        markers = [
            Marker(float(t), " ".join(map(str, values)))
            for stream in map(by_id.__getitem__, marker_ids)
            for t, values in zip(stream["time_stamps"], stream["time_series"], strict=True)
        ]
        is_damaged = any(record.levelno >= logging.ERROR for record in complaints.buffer)
        return [by_id[stream_id] for stream_id in gaze_ids], markers, is_damaged
    except RecordingError:
        raise
    except Exception:  # pyxdf lets through whatever the damage causes
        request.refuse("this XDF file is damaged. Restore it from a copy.")
    finally:
        logger.removeHandler(complaints)
        logger.propagate = True


def _listed(request: Request) -> list[Stream]:
    """As `pyxdf.resolve_streams`, which gives up at damage that `load_xdf` gets past."""
    chunks: list[Any] = []
    with pyxdf.pyxdf.open_xdf(request.path) as file, suppress(RuntimeError, struct.error):
        for chunk in pyxdf.pyxdf._read_chunks(file):
            chunks += [chunk] * (chunk["tag"] == STREAM_HEADER)
    return list(pyxdf.pyxdf.parse_chunks(chunks)) or request.refuse("this XDF file is damaged.")


def _candidates(request: Request, listed: list[Stream], name: str) -> list[int]:
    numeric = [stream for stream in listed if stream["channel_format"] != "string"]
    found = [
        int(stream["stream_id"])
        for stream in numeric
        if (
            name in (stream["name"], str(stream["stream_id"]))
            if name
            else _type(stream) in GAZE_TYPES
        )
    ]
    return found or _refuse(request, "no", name, [(s["stream_id"], s["name"]) for s in numeric])


def _choose(request: Request, candidates: list[Stream], name: str) -> list[Stream]:
    """The one tracker's stream. A program that is restarted leaves several in a row."""
    alive = [stream for stream in candidates if len(stream["time_stamps"]) > 1] or candidates[:1]
    runs = sorted(without_pupil_copies(alive, _name), key=lambda run: list(run["time_stamps"][:1]))
    if not all(starmap(_continues, pairwise(runs))):
        _refuse(request, "more than one", name, [(s["info"]["stream_id"], _name(s)) for s in runs])
    return runs


def _continues(earlier: Stream, later: Stream) -> bool:
    same = ("name", "hostname", "source_id", "channel_count")
    return (
        all(earlier["info"].get(key) == later["info"].get(key) for key in same)
        and _channels(earlier["info"]) == _channels(later["info"])
        and bool(earlier["time_stamps"][-1] < later["time_stamps"][0])
    )


def _refuse(request: Request, count: str, name: str, streams: list[tuple[int, str]]) -> NoReturn:
    wanted = f"stream called {name!r}" if name else "gaze stream"
    choices = ", ".join(f"{number} {called}" for number, called in streams) or "none"
    request.refuse(
        f"it has {count} {wanted}. "
        f'Choose by name or number, as in "{request.path.name}#1", from: {choices}.'
    )


def _type(listed: Stream) -> str:
    return str(listed["type"]).lower()


def _name(stream: Stream) -> str:
    return str(stream["info"]["name"][0])


def _channels(info: Mapping[str, Any]) -> list[Channel]:
    """pyxdf gives each element as a list of dictionaries, texts or None."""
    elements: list[Any] = [info]
    for tag in ("desc", "channels", "channel"):
        elements = [child for e in elements if isinstance(e, dict) for child in e.get(tag, ())]
    channels = [
        Channel.of({tag: texts[0] for tag, texts in e.items() if isinstance(texts[0], str)})
        if isinstance(e, dict)
        else Channel()
        for e in elements
    ]
    count = int(info["channel_count"][0])
    return (channels + [Channel()] * count)[:count]
