"""The bytes of the XDF files that `gazestate_xdf` reads."""

import base64
import hashlib
import json
import struct
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from html import escape
from importlib.metadata import version
from itertools import groupby
from typing import Any

import numpy as np

from gazestate_drivers.inputs import Input, Item, Marker, ModelSwap
from gazestate_drivers.readers import gazestate_xdf
from gazestate_drivers.readers.gazestate_xdf import CHANNEL_STREAMS, Stream, Tag
from gazestate_drivers.samples import EYES, Block
from gazestate_drivers.source import SourceStatus

GAZE_CHANNELS = [
    *(
        {
            "label": f"{eye}_{axis}_deg",
            "eye": eye,
            "type": f"Angle{axis.upper()}",
            "unit": "degrees",
        }
        for eye in EYES
        for axis in "xy"
    ),
    *({"label": f"{eye}_pupil", "eye": eye, "type": "Diameter"} for eye in EYES),
    {"label": "pupil_unit", "note": "0 mm, 1 px, 2 arbitrary"},
]
# The others get their header with their first samples, since most sources never have them.
USUAL_STREAMS = (Stream.GAZE, Stream.MARKERS, Stream.INPUTS, Stream.STATES)


class Encoder:
    """Makes what follows the `headers`. The order of the chunks is the order of the items."""

    def __init__(self) -> None:
        self._counts: Counter[Stream] = Counter()
        self._spans: dict[Stream, tuple[float, float]] = {}

    def encode(self, items: Sequence[Item], said: Sequence[tuple[float, Any]]) -> bytes:
        """What the engine took, and the messages that it gave, each with its source's time."""
        items = [item for item in items if not isinstance(item, Block) or len(item)]
        chunks = [self._items([*run]) for _, run in groupby(items, _kind)]
        if said:
            chunks.append(self._texts(Stream.STATES, [(t, json.dumps(m)) for t, m in said]))
        return b"".join([*chunks, _chunk(Tag.BOUNDARY, gazestate_xdf.BOUNDARY)])

    def footers(self) -> bytes:
        chunks = []
        for stream in sorted({*USUAL_STREAMS, *self._counts}):
            first_t, last_t = self._spans.get(stream, (0.0, 0.0))
            info = _xml(
                first_timestamp=first_t, last_timestamp=last_t, sample_count=self._counts[stream]
            )
            chunks.append(_chunk(Tag.STREAM_FOOTER, _document(info), stream))
        return b"".join(chunks)

    def _items(self, items: list[Any]) -> bytes:
        first = items[0]
        if isinstance(first, Block):
            block = Block.join(items)
            channels = [self._channel(block, name) for name in block.channels]
            return b"".join([*channels, self._gaze(block)])
        if isinstance(first, Marker):
            return self._texts(Stream.MARKERS, [(item.t, item.text) for item in items])
        return self._texts(Stream.INPUTS, [(i.t, _input_to_json(i)) for i in items])

    def _gaze(self, block: Block) -> bytes:
        samples = np.empty(len(block), gazestate_xdf.SAMPLE)
        samples["stamp_bytes"], samples["t"] = 8, block.t
        samples["gaze_deg"], samples["pupil"] = block.gaze_deg, block.pupil
        samples["pupil_unit"] = gazestate_xdf.PUPIL_UNITS.index(block.pupil_unit)
        return self._samples(Stream.GAZE, block.t.tolist(), samples.tobytes())

    def _channel(self, block: Block, name: str) -> bytes:
        stream, header = CHANNEL_STREAMS[name], b""
        if stream not in self._counts:
            labels = [{"label": f"{eye}_{name}", "eye": eye} for eye in EYES]
            header = _stream_header(stream, "double64", labels)
        samples = np.empty(len(block), gazestate_xdf.CHANNEL_SAMPLE)
        samples["stamp_bytes"], samples["t"], samples["values"] = 8, block.t, block.channels[name]
        return header + self._samples(stream, block.t.tolist(), samples.tobytes())

    def _texts(self, stream: Stream, texts: Sequence[tuple[float, str]]) -> bytes:
        samples = (struct.pack("<Bd", 8, t) + _sized(s.encode(errors="replace")) for t, s in texts)
        return self._samples(stream, [t for t, _ in texts], b"".join(samples))

    def _samples(self, stream: Stream, t: Sequence[float], samples: bytes) -> bytes:
        self._counts[stream] += len(t)
        self._spans[stream] = (self._spans.get(stream, t)[0], t[-1])
        return _chunk(Tag.SAMPLES, struct.pack("<BI", 4, len(t)) + samples, stream)


def _kind(item: Item) -> object:
    return (item.pupil_unit, *item.channels) if isinstance(item, Block) else type(item)


def headers(
    name: str | None, values: Mapping[str, str], settings: Mapping[str, Any], source: SourceStatus
) -> bytes:
    about = {
        "format": gazestate_xdf.VERSION,
        "version": version("gazestate"),
        "name": name,
        "values": dict(values),
        "settings": dict(settings),
        "source": {key: asdict(source)[key] for key in ("name", "device", "simulated", "screen")},
    }
    started = datetime.now().astimezone().isoformat(timespec="seconds")
    info = _xml(version="1.0", datetime=started, gazestate=json.dumps(about))
    chunks = [gazestate_xdf.MAGIC, _chunk(Tag.FILE_HEADER, _document(info))]
    for stream in USUAL_STREAMS:
        if stream == Stream.GAZE:
            chunks.append(_stream_header(stream, "double64", GAZE_CHANNELS))
        else:
            chunks.append(_stream_header(stream, "string", [{"label": stream.name.lower()}]))
    return b"".join(chunks)


def _stream_header(stream: Stream, kind: str, channels: Sequence[Mapping[str, str]]) -> bytes:
    info = _xml(
        name=f"gazestate {stream.name.lower()}",
        type=stream.name.capitalize(),
        channel_count=len(channels),
        nominal_srate=0,  # irregular, or pyxdf would even out the timestamps
        channel_format=kind,
    )
    described = "".join(f"<channel>{_xml(**channel)}</channel>" for channel in channels)
    info += f"<desc><channels>{described}</channels></desc>"
    no_offset = _chunk(Tag.CLOCK_OFFSET, struct.pack("<dd", 0, 0), stream)  # there is one clock
    return _chunk(Tag.STREAM_HEADER, _document(info), stream) + no_offset


def _xml(**fields: object) -> str:
    return "".join(
        f"<{tag}>{escape(str(value), quote=False)}</{tag}>" for tag, value in fields.items()
    )


def _document(info: str) -> bytes:
    return f'<?xml version="1.0"?><info>{info}</info>'.encode()


def _chunk(tag: Tag, content: bytes, stream: Stream | None = None) -> bytes:
    return _sized(struct.pack("<H", tag) + (struct.pack("<I", stream) if stream else b"") + content)


def _sized(content: bytes) -> bytes:
    return struct.pack("<BI", 4, len(content)) + content


def _input_to_json(item: Input) -> str:
    fields = {"input": type(item).__name__, **asdict(item)}
    if isinstance(item, ModelSwap) and item.archive is not None:
        fields["sha256"] = hashlib.sha256(item.archive).hexdigest()
        fields["archive"] = base64.b64encode(item.archive).decode()
    return json.dumps(fields)
