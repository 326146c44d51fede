"""Eye tracking in BIDS: a `*_physio.tsv.gz` for each eye of a run, and the run's events."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_pascal

from gazestate_drivers.column_map.roles import TICKS_PER_S, MappedColumn, has_signal
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.inputs import Marker
from gazestate_drivers.readers import bids_layout as layout
from gazestate_drivers.readers.contents import Contents, Request, Rows
from gazestate_drivers.readers.eyelink_messages import Messages
from gazestate_drivers.readers.table import Table
from gazestate_drivers.readers.text.keys import key_of
from gazestate_drivers.readers.text.named_columns import Sheet, first_lines
from gazestate_drivers.readers.timeline import in_order, typical_step_s
from gazestate_drivers.samples import Block

TIME, PUPIL = "timestamp", "pupil_size"
GAZE_UNITS = {"pix": "px", "px": "px", "deg": "deg", "°": "deg", "rad": "rad", "nor": "norm"}


class _Sidecar(BaseModel):
    """One file's sidecar. Its extra keys describe the columns."""

    model_config = ConfigDict(alias_generator=to_pascal, extra="allow", allow_inf_nan=False)

    columns: list[str] = Field(min_length=1)
    sampling_frequency: float = Field(gt=0)
    # eye2bids writes "Left", a list of one start time, and the gaze's unit in a key of its own.
    recorded_eye: Annotated[
        Literal["left", "right", "cyclopean"], BeforeValidator(lambda eye: str(eye).lower())
    ]
    start_time: Annotated[
        float, BeforeValidator(lambda t: t[0] if t and isinstance(t, list) else t)
    ] = 0.0
    sample_coordinate_units: str | None = None
    sample_coordinate_system: str | None = None
    manufacturer: str | None = None

    def says(self, column: str, key: str) -> str:
        about = (self.model_extra or {}).get(column)
        return str(about.get(key, "")).lower() if isinstance(about, dict) else ""


def read(request: Request) -> Contents:
    """Naming either eye's file gives the whole run."""
    eyes = _eyes(request)
    shown = layout.sidecar(request.path, "events").get("StimulusPresentation")
    shown = shown if isinstance(shown, dict) else {}
    screen = Screen.resolve(request.screen, _screen(shown))
    tables, notes = [], []
    for path, eye in eyes.items():
        file = replace(request, path=path, columns=False)
        sheet = Sheet(file, eye.columns, "\t", has_header=False)
        time, first_t = _clock(sheet, eye)
        columns = _columns(sheet, eye, str(shown.get("ScreenOrigin", "")))
        if not has_signal(columns):
            file.refuse("it has no `pupil_size`, and its gaze is in no unit that gives degrees.")
        if len(columns) == 1:
            notes.append("Gaze is left out, because it is in no unit that gives degrees.")
        tables.append(Table(sheet, {time: MappedColumn(TIME), **columns}, screen))
        if path == next(iter(eyes)):
            origin_t = _origin_t(first_t, TICKS_PER_S[time], eye.start_time)
            markers = _messages(file, first_t, TICKS_PER_S[time], eye.sampling_frequency)
            is_eyelink = re.match("(?i)sr.?research", eye.manufacturer or "")
            sent = [(1e3 * marker.t, marker.text) for marker in markers if is_eyelink]
            messages = Messages(request, sent)
            markers = [*messages.markers] if is_eyelink else markers
    events = next(reversed(layout.applying(request.path, "events.tsv")), None)
    markers += _events(request.at(events), origin_t) if events else []
    subject = layout.entities(request.path).get("sub")
    tolerance_s = 0.5 / eye.sampling_frequency

    def rows() -> Iterator[Rows]:
        streams = [(rows.block for rows in in_order(table.rows(), request)) for table in tables]
        for count, block in enumerate(_joined(streams, tolerance_s) if streams[1:] else streams[0]):
            yield Rows(block, messages.columns(block.t), () if count else markers)

    return Contents(
        "BIDS eye tracking",
        rows,
        tables[0].contents().screen,
        tuple(dict.fromkeys(notes)),
        person=f"sub-{subject}" if subject else None,
        events=(events, origin_t) if events else None,
    )


def _eyes(request: Request) -> dict[Path, _Sidecar]:
    """The left and the right eye or, with neither, the one for both."""
    found = {}
    for path, about in layout.eye_files(request.path).items():
        try:
            eye = _Sidecar.model_validate(about)
        except ValidationError as error:
            key = error.errors()[0]["loc"][0]
            request.at(path).refuse(
                f"its `_physio.json` is missing or has no valid `{key}`. Add it."
            )
        if eye.recorded_eye in found:
            request.refuse(f"two files of its run have the `RecordedEye` {eye.recorded_eye}.")
        found[eye.recorded_eye] = path, eye
    if not found:
        request.refuse('its `_physio.json` does not say `"PhysioType": "eyetrack"`.')
    return dict(pair for name, pair in found.items() if name != "cyclopean" or len(found) == 1)


def _clock(sheet: Sheet, eye: _Sidecar) -> tuple[str, float]:
    """The time's role, which the stated rate tells even where no unit does, and the first time."""
    piece = next(sheet.pieces([TIME]), None)
    ticks = piece.numbers(TIME)[:, 0] if piece else np.empty(0)
    if len(ticks := ticks[np.isfinite(ticks)]) < 2 or not typical_step_s(ticks) > 0:
        sheet.request.refuse(f"it holds no samples with a rising `{TIME}`.")
    ticks_per_s = typical_step_s(ticks) * eye.sampling_frequency
    roles = ("t_s", "t_ms", "t_us", "t_ns")
    role = min(roles, key=lambda role: abs(math.log(TICKS_PER_S[role] / ticks_per_s)))
    return role, float(ticks[0]) / TICKS_PER_S[role]


def _origin_t(first_t: float, ticks_per_s: float, start_time: float) -> float:
    """When the events' onsets are 0. eye2bids gives the tracker's first stamp as `StartTime`."""
    is_stamp = abs(start_time / ticks_per_s - first_t) < 1 and ticks_per_s > 1 and first_t > 1
    return start_time / ticks_per_s if is_stamp else first_t - start_time


def _columns(sheet: Sheet, eye: _Sidecar, origin: str) -> dict[str, MappedColumn]:
    side, columns = eye.recorded_eye.replace("cyclopean", "both"), {}
    stated = (eye.says("x_coordinate", "Units"), (eye.sample_coordinate_units or "").lower())
    unit = next(filter(None, (GAZE_UNITS.get(units[:3]) for units in stated)), None)
    if unit in ("px", "norm") and eye.sample_coordinate_system not in (None, "gaze-on-screen"):
        unit = None  # pixels of a camera whose lens is not known
    unit = "cpx" if unit == "px" and "center" in origin else unit
    if unit and {"x_coordinate", "y_coordinate"} <= {*sheet.keys}:
        is_up = "bottom" in origin or "center" in origin
        columns[f"{side}_x_{unit}"] = MappedColumn("x_coordinate", "right" in origin)
        columns[f"{side}_y_{unit}"] = MappedColumn("y_coordinate", is_up)
    if PUPIL in sheet.keys:
        columns[f"{side}_pupil_{_pupil_kind(sheet.request, eye)}"] = MappedColumn(PUPIL)
    return columns


def _pupil_kind(request: Request, eye: _Sidecar) -> str:
    units = eye.says(PUPIL, "Units")
    measures = {*re.findall(r"\b(area|diameter|radius)", eye.says(PUPIL, "Description"))}
    if re.search("[2²]|square", units) or measures == {"area"}:
        return "area"
    if re.fullmatch("mm|millimet.*", units):
        return "radius" if measures == {"radius"} else "mm"
    is_length = units in ("m", "cm") or (measures and "area" not in measures)
    return "au" if is_length else request.pupil_kind(PUPIL)


def _screen(shown: Mapping[str, Any]) -> ScreenHints:
    """Any of them may be `n/a`. The distance is a number or the screen's x, y and z."""

    def numbers(key: str, least: float, most: float, scale: float = 1) -> list[float]:
        given: Any = shown.get(key)
        values = given if isinstance(given, list) else [given]
        are_numbers = all(isinstance(v, int | float) and least <= v <= most for v in values)
        return [round(value * scale, 3) for value in values] if are_numbers else []

    size_px, size_mm = numbers("ScreenResolution", 1, 1e5), numbers("ScreenSize", 0.01, 10, 1000)
    return ScreenHints(
        (size_px[0], size_px[1]) if len(size_px) == 2 else None,
        (size_mm[0], size_mm[1]) if len(size_mm) == 2 else None,
        math.hypot(*numbers("ScreenDistance", -10, 10, 1000)) or None,
    )


def _events(file: Request, origin_t: float) -> list[Marker]:
    sheet = Sheet.find(file, first_lines(file), {"onset"}.issubset)
    found = _texts(sheet, sheet.first_of("trial_type", "value")) if sheet else ()
    return [Marker(origin_t + onset_s, text) for onset_s, text in found]


def _messages(file: Request, first_t: float, ticks_per_s: float, rate_hz: float) -> list[Marker]:
    """The experiment's messages among the tracker's events, timed by its clock or by row."""
    path = file.path.with_name(file.path.name.replace("_physio.", "_physioevents."))
    about = layout.sidecar(path, "physioevents")
    names = [*map(str, about["Columns"])] if isinstance(about.get("Columns"), list) else []
    if not path.is_file() or "message" not in map(key_of, names):
        return []
    sheet = Sheet(file.at(path), names, "\t", strict=False, has_header=False)
    by_row = about.get("OnsetSource", about.get("ForeignIndexColumn", "n/a")) == "n/a"
    return [
        Marker(first_t + onset / rate_hz if by_row else onset / ticks_per_s, text)
        for onset, text in _texts(sheet, "message")
    ]


def _texts(sheet: Sheet, key: str) -> Iterator[tuple[float, str]]:
    for piece in sheet.pieces(["onset", key]):
        pairs = zip(piece.numbers("onset")[:, 0].tolist(), piece.text(key), strict=True)
        yield from ((onset, text) for onset, text in pairs if text)


def _joined(eyes: Sequence[Iterator[Block]], tolerance_s: float) -> Iterator[Block]:
    """Two eyes' blocks as one. A sample that only one of them has stays, without the other."""
    held: list[Block | None] = [next(eye, None) for eye in eyes]
    while held[0] and held[1]:
        until_t = min(held[0].t[-1], held[1].t[-1]) + tolerance_s
        yield _merged(held[0][held[0].t < until_t], held[1][held[1].t < until_t], tolerance_s)
        held = [
            block and (block[block.t >= until_t] or next(stream, None))
            for block, stream in zip(held, eyes, strict=True)
        ]
    for block, stream in zip(held, eyes, strict=True):
        yield from chain([block] if block else [], stream)


def _merged(first: Block, second: Block, tolerance_s: float) -> Block:
    later_t = np.append(first.t, np.inf)[first.t.searchsorted(second.t - tolerance_s)]
    second_t = np.where(later_t - second.t < tolerance_s, later_t, second.t)
    block = Block.missing(np.union1d(first.t, second_t), first.pupil_unit)
    for eye, t in ((first, first.t), (second, second_t)):
        rows = block.t.searchsorted(t)
        block.gaze_deg[rows] = np.fmax(block.gaze_deg[rows], eye.gaze_deg)
        block.pupil[rows] = np.fmax(block.pupil[rows], eye.pupil)
    return block
