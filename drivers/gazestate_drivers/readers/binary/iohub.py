"""What the tables of PsychoPy's ioHub mean. The codes are those of its EyeTrackerConstants."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl

import numpy as np
from numpy.typing import NDArray

from gazestate_drivers.column_map.roles import MappedColumn
from gazestate_drivers.column_map.signals import Signals
from gazestate_drivers.decoding import decoded
from gazestate_drivers.geometry import Screen
from gazestate_drivers.inputs import Marker
from gazestate_drivers.native.hdf5 import Columns, IoHub
from gazestate_drivers.readers.contents import Contents, Request, Rows
from gazestate_drivers.samples import EYES, Floats

UNDEFINED = 9_999_999
RIGHT_EYE = 22
LOST = {"left": (20, 22), "right": (2, 22)}  # the status of a binocular sample
# The ending of the pupil's role by its type, best first. Widths and axes pass for diameters.
PUPIL_KINDS = {
    **dict.fromkeys(range(77, 82), "mm"), 82: "radius", **dict.fromkeys(range(71, 77), "au"),
    70: "area",
}  # fmt: skip
UNITS = ("height", "norm", "pix", "cm", "deg")  # of PsychoPy's windows
LEAST_PX = 100  # no screen reaches so far from its centre in any other unit
HEIGHT_REACH = (1.0, 0.6)  # a wide screen, and a little beyond
PIECE_ROWS = 1 << 15
AREA_NOTE = (
    "ioHub calls an EyeLink's pupil an area whatever the tracker was set to. "
    "If that was the diameter, add --pupil-size diameter."
)


def read(request: Request, file: IoHub) -> Contents:
    if not file.samples:
        request.refuse("it holds no eye samples. In PsychoPy, record while the tracker runs.")
    session = _session(request, file)
    tables = [_of_session(table, session) for table in file.samples]
    t = np.concatenate([table["time"] for table in tables])
    order = t.argsort(kind="stable") if len(tables) > 1 else slice(None)
    gaze, sizes, types = (
        np.concatenate(parts)[order] for parts in zip(*map(_eyes, tables), strict=True)
    )
    t = t[order]

    screen = Screen.resolve(request.screen)
    unit, notes = _gaze_unit(request, gaze)
    measure, kind = _pupil_measure(types[sizes > 0], np.nonzero(sizes > 0)[2])
    if kind == "area" and request.screen.pupil_size:
        kind = request.pupil_kind("pupil_measure1")
    elif kind == "area":
        notes += (AREA_NOTE,)
    roles = [f"{eye}_pupil_{kind}" for eye in EYES]
    signals = Signals({role: MappedColumn(role) for role in roles}, screen)
    markers = _markers(_of_session(file.messages, session))

    def rows() -> Iterator[Rows]:
        yield Rows(signals.block(t[:0], dict.fromkeys(roles, t[:0])), markers=markers)
        for start in range(0, len(t), PIECE_ROWS):
            piece = slice(start, start + PIECE_ROWS)
            pupils = sizes[piece, :, measure].astype(float).T
            block = signals.block(t[piece], dict(zip(roles, pupils, strict=True)))
            if unit:
                block.gaze_deg[:] = _to_deg(gaze[piece].astype(float), unit, screen)
            yield Rows(block)

    return Contents("ioHub HDF5", rows, screen if unit else None, notes)


def _session(request: Request, file: IoHub) -> int:
    """A file gains a session each time that the experiment runs under its name."""
    sessions = file.sessions or {"session_id": np.empty(0), "code": np.empty(0)}
    codes = dict(zip(sessions["session_id"].tolist(), map(decoded, sessions["code"]), strict=True))
    numbers = np.unique(np.concatenate([table["session_id"] for table in file.samples])).tolist()
    names = [codes.get(number, str(number)) for number in numbers]
    if len({*names}) < len(names):
        names = [*map(str, numbers)]
    if request.choice in names:
        return int(numbers[names.index(request.choice)])
    if request.choice or len(numbers) > 1:
        request.refuse(
            f"it holds the sessions {', '.join(names[:20])}. "
            f'Choose one, as in "{request.path.name}#{names[0]}".'
        )
    return int(numbers[0])


def _of_session(table: Columns, session: int) -> Columns:
    if "session_id" not in table or (is_kept := table["session_id"] == session).all():
        return table
    return {name: cells[is_kept] for name, cells in table.items()}


def _eyes(table: Columns) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Gaze (n, eye, axis), and the pupil's sizes and their types, both (n, eye, measure)."""
    status, is_binocular = table["status"], "left_gaze_x" in table
    shape = (len(status), 2, 2)
    gaze, sizes = np.empty(shape, np.float32), np.full(shape, np.nan, np.float32)
    types = np.zeros(shape, np.uint8)
    for index, eye in enumerate(EYES):
        prefix = f"{eye}_" if is_binocular else ""
        gaze[:, index, 0], gaze[:, index, 1] = table[f"{prefix}gaze_x"], table[f"{prefix}gaze_y"]
        for measure, name in enumerate((f"{prefix}pupil_measure1", f"{prefix}pupil_measure2")):
            if name in table:
                sizes[:, index, measure] = table[name]
                types[:, index, measure] = table[f"{name}_type"]
        if is_binocular:
            is_lost = np.isin(status, LOST[eye])
        else:
            is_lost = (status != 0) | ((table["eye"] == RIGHT_EYE) != (eye == "right"))
        gaze[is_lost, index] = sizes[is_lost, index] = np.nan
    gaze[gaze >= UNDEFINED] = sizes[sizes >= UNDEFINED] = np.nan
    return gaze, sizes, types


def _pupil_measure(types: NDArray[Any], measures: NDArray[np.intp]) -> tuple[int, str]:
    """Which of the two measures to read, and as what, from the type of each size that is given."""
    for code, kind in PUPIL_KINDS.items():
        if (is_such := types == code).any():
            return int(measures[is_such.argmax()]), kind
    return 0, "au"


def _gaze_unit(request: Request, gaze: NDArray[Any]) -> tuple[str | None, tuple[str, ...]]:
    """Gaze is in the units of the experiment's window, which the file does not name. With notes."""
    given = dict(parse_qsl(request.column_map, keep_blank_values=True))
    way = f'as in "{request.path.name}?units=norm", from {", ".join(UNITS)}'
    if (named := given.get("units")) is not None and named not in UNITS:
        request.refuse(f"name the units of PsychoPy's window {way}.")
    points = gaze[:: len(gaze) // 10_000 + 1].reshape(-1, 2)
    if named or not len(points := points[np.isfinite(points).all(axis=1)]):
        return named, ()
    reach = np.quantile(np.abs(points), 0.9, axis=0)
    if reach.max() > LEAST_PX:
        return "pix", ()
    if (reach < HEIGHT_REACH).all():
        return "height", (f"Gaze is taken to be in PsychoPy's default units. Name others {way}.",)
    return None, (f"Gaze is left out until you name the units of PsychoPy's window, {way}.",)


def _to_deg(gaze: Floats, unit: str, screen: Screen) -> Floats:
    """From the screen's centre with y upwards. PsychoPy's degrees grow evenly with pixels."""
    width_px, height_px = screen.size_px
    px_per_mm = width_px / screen.size_mm[0]
    px_per_unit = {
        "height": height_px,
        "norm": (width_px / 2, height_px / 2),
        "pix": 1,
        "cm": 10 * px_per_mm,
        "deg": np.radians(screen.distance_mm) * px_per_mm,
    }
    return screen.to_deg(gaze * px_per_unit[unit] * (1, -1) + (width_px / 2, height_px / 2))


def _markers(messages: Columns) -> list[Marker]:
    if not messages:
        return []
    times = (messages["time"] + messages.get("msg_offset", 0)).tolist()
    texts = map(decoded, messages["text"].tolist())
    return [Marker(t, text) for t, text in zip(times, texts, strict=True) if text]
