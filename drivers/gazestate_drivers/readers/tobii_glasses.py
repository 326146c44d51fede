"""Tobii Pro Glasses 3's recordings, as they are on its card: gzipped lines of JSON."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from gazestate_drivers.driver import NOWHERE, Sample
from gazestate_drivers.inputs import Marker
from gazestate_drivers.pupil_labs.core_data import scene_deg
from gazestate_drivers.pupil_labs.scene import HEAD_RELATIVE
from gazestate_drivers.readers.contents import Contents, Request, Rows
from gazestate_drivers.readers.live_parsers import assembled
from gazestate_drivers.readers.text.lines import whole_lines

GAZE_FILE, EVENTS_FILE = "gazedata.gz", "eventdata.gz"
GLASSES_2 = (
    "the raw data of Tobii Pro Glasses 2 cannot be read. Import the recording into Tobii Pro Lab, "
    "and export its data as TSV."
)
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)

Parsed = TypeVar("Parsed")


def is_gaze_data(lines: Sequence[str]) -> bool:
    return any(line[:1] == "{" and '"type":"gaze"' in line.replace(" ", "") for line in lines[:3])


def is_of_glasses_2(lines: Sequence[str]) -> bool:
    return any(line.startswith('{"ts":') and '"gidx":' in line for line in lines)


def files(folder: Path) -> list[Path]:
    return [path for path in [folder / GAZE_FILE] if path.is_file()]


def read_folder(request: Request, paths: Sequence[Path]) -> Contents:
    return read(request.at(paths[0]))


def read(request: Request) -> Contents:
    events = request.at(request.path.with_name(EVENTS_FILE))

    def rows() -> Iterator[Rows]:
        markers = [*_parsed(events, _marker)] if events.path.is_file() else []
        return assembled(_parsed(request, _sample), list, filter(None, markers))

    person = None
    with suppress(OSError, *_DAMAGE):
        about = (request.path.parent / "meta" / "participant").read_bytes()
        person = json.loads(about)["name"].strip() or None
    return Contents("Tobii Pro Glasses 3 recording", rows, notes=(HEAD_RELATIVE,), person=person)


def _parsed(request: Request, parse: Callable[[float, str, Any], Parsed]) -> Iterator[Parsed]:
    lines = (line for text in whole_lines(request) for line in text.split("\n"))
    for line in filter(str.strip, lines):
        try:
            record = json.loads(line)
            yield parse(float(record["timestamp"]), record["type"], record["data"])
        except _DAMAGE:
            request.dropped["being garbled"] += 1


def _sample(t: float, _: str, data: Any) -> Sample:
    """The gaze is the glasses' own estimate from both eyes, given to each eye that is seen."""
    x, y, z = map(float, data.get("gaze3d", [math.nan] * 3))
    gaze_deg = scene_deg(NOWHERE, (-x, -y, z))  # x is to the left and y up
    left, right = data.get("eyeleft") or {}, data.get("eyeright") or {}
    sizes = [float(eye.get("pupildiameter", math.nan)) for eye in (left, right)]
    left_mm, right_mm = (size if 0 < size < math.inf else math.nan for size in sizes)
    left_deg, right_deg = (gaze_deg if eye else NOWHERE for eye in (left, right))
    return Sample(t, *left_deg, *right_deg, left_mm, right_mm)


def _marker(t: float, kind: str, data: Any) -> Marker | None:
    if kind == "syncport":  # the pulses that the glasses send out mark nothing
        return Marker(t, f"sync {data['value']}") if data["direction"] == "in" else None
    return Marker(t, str(data["tag"])) if kind == "event" else None
