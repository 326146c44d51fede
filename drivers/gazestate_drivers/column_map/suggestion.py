"""A column map from a table's names and first rows. It is only ever shown, never used.

A role gets its column only where that is certain. Otherwise it is left blank, so that the map
does not run until a person has decided.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from gazestate_drivers.column_map.roles import TICKS_PER_S
from gazestate_drivers.samples import EYES, Floats

TIME = re.compile(r"time|stamp|clock|ticks|^(t|ts|ms)\b")
PUPIL = re.compile(r"pupil|psize|\bdia|\bpd\b")
GAZE = re.compile(r"gaze|eye|direct|forward|raw|\bpo[rg]|screen|^(px|deg|norm)?$")
NOT_GAZE = re.compile(r"origin|pupil|head|mouse|cursor|target|camera")
# The name of a point that can only be the gaze on a screen, and not a camera's or a headset's.
PLAIN_GAZE = re.compile(r"gaze( (point|pos|position))?( (px|pixels?|deg|degrees|rad|norm))?")
VALID = re.compile(r"valid|status|\bstate\b|confidence")
MARKER = re.compile(r"^(marker|event|message|msg|trigger)s?$")
STEPS_S = (0.0004, 0.06)  # from 2000 Hz to about 20 Hz
DIAMETERS_MM = (2, 8)


class _Seen(NamedTuple):
    name: str
    eye: str
    axis: str
    words: str  # the rest of the name, in lower case
    cells: Sequence[str | None]
    numbers: Floats


def suggest(table: Mapping[str, Sequence[str | None]]) -> dict[str, str]:
    """The text of each role, from some cells of each named column."""
    columns = [_describe(name, cells) for name, cells in table.items()]
    found = dict(_time(columns))
    for find in (_gaze, _pupil, _valid):
        own = {role: text for eye in EYES for role, text in find(columns, eye)}
        found |= own or find(columns, "both")
    markers = [column.name for column in columns if MARKER.search(column.words)]
    return found | ({"marker": markers[0]} if markers else {})


def as_query(texts: Mapping[str, str]) -> str:
    """Nothing is left in it that a shell would act on between double quotes."""
    return "&".join(f"{role}={quote(text, ' ()[]:,')}" for role, text in texts.items())


def _describe(name: str, cells: Sequence[str | None]) -> _Seen:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    spaced = re.sub(r"^([lr])(?=raw|avg|psize|pupil|pog|eye|[xy]$)", r"\1 ", spaced)
    spaced = re.sub(r"^g([xy])$", r"gaze \1", spaced)
    words = re.findall(
        r"[^\W_]+", re.sub(r"(raw|avg|pupil|pog|gaze|eye)([xyz])\b", r"\1 \2", spaced)
    )
    eye = next((eye for eye in EYES if {eye, eye[0]} & {*words}), "both")
    axis = next((word for word in words if word in ("x", "y", "z")), "")
    rest = " ".join(word for word in words if word not in (eye, eye[0], axis))
    return _Seen(name, eye, axis, rest, cells, np.array([*map(_number, cells)], float))


def _number(cell: str | None) -> float:
    try:
        number = float(
            {"true": "1", "false": "0"}.get(text := str(cell).lower(), text)
            .replace(",", ".")
            .replace("_", " ")
        )
    except ValueError:
        return np.nan
    return number if abs(number) < 1e30 else np.nan


def _typical(values: Floats) -> float:
    """The median of those above 0, which leaves out the usual codes for lost."""
    return float(np.median(values[values > 0])) if (values > 0).any() else np.nan


def _time(columns: Sequence[_Seen]) -> list[tuple[str, str]]:
    """A rising column whose steps are a tracker's in its unit. Any such clock will do."""
    named = [column for column in columns if TIME.search(column.words)]
    # A `stamp` tends to be the tracker's own time, and a `time` the frame's.
    for column in sorted(named, key=lambda column: "stamp" not in column.words):
        steps = np.diff(column.numbers)
        if (steps > 0).sum() > len(steps) / 5 and (steps < 0).sum() < len(steps) / 100:
            is_ticks = re.search("100 ?ns|ticks", column.words)
            for role in ["t_100ns"] if is_ticks else ["t", "t_ms", "t_us", "t_ns"]:
                if STEPS_S[0] < _typical(steps) / TICKS_PER_S[role] < STEPS_S[1]:
                    return [(role, column.name)]
    dated = [c for c in named if any(re.search(r":\d\d\.\d\d", cell or "") for cell in c.cells)]
    return [("t", column.name) for column in dated[:1]]


def _gaze(columns: Sequence[_Seen], eye: str) -> list[tuple[str, str]]:
    points: dict[str, dict[str, _Seen]] = {}
    for column in columns:
        words = column.words
        if column.eye == eye and column.axis and GAZE.search(words) and not NOT_GAZE.search(words):
            points.setdefault(words, {})[column.axis] = column
    units = {words: _gaze_unit(words, axes) for words, axes in points.items()}
    if not (candidates := [words for words, unit in units.items() if unit]):
        return []
    words = next((words for words in candidates if units[words] == "dir"), candidates[0])
    # Centred numbers do not show their unit or which way is up, nor a direction which is right.
    is_plain = len(candidates) == 1 and PLAIN_GAZE.fullmatch(words)
    is_certain = is_plain and units[words] in ("px", "norm")
    return [
        (f"{eye}_{axis}_{units[words]}", column.name if is_certain else "")
        for axis, column in sorted(points[words].items())
    ]


def _gaze_unit(words: str, axes: Mapping[str, _Seen]) -> str | None:
    values = np.column_stack([column.numbers for column in axes.values()])
    values = values[np.isfinite(values).all(axis=1) & ~np.isin(values, (0, -1)).all(axis=1)]
    if not len(values) or not {"x", "y"} <= axes.keys():
        return None
    size = _typical(np.linalg.norm(values, axis=1))
    if "z" in axes:  # a position in space is no gaze
        return "dir" if abs(size - 1) < 0.02 else None
    if stated := re.search(r"\b(deg|rad)", words):
        return stated[1]
    is_centred = (values < 0).any(axis=1).mean() > 0.05
    if size < 1.5:
        return "rad" if is_centred or size < 0.4 else "norm"
    return "deg" if size < 200 else "cpx" if is_centred else "px"


def _pupil(columns: Sequence[_Seen], eye: str) -> list[tuple[str, str]]:
    sizes = [
        column
        for column in columns
        if column.eye == eye and not column.axis and _typical(column.numbers) > 0
        if PUPIL.search(column.words) and not VALID.search(column.words)
    ]
    if not sizes:
        return []
    column = sizes[0]
    size, (least_mm, most_mm) = _typical(column.numbers), DIAMETERS_MM
    if stated := re.search("area|radius", column.words):
        kind, is_certain = stated[0], stated[0] == "area" or least_mm < 2 * size < most_mm
    elif least_mm < size < most_mm or least_mm < 1000 * size < most_mm:
        kind, is_certain = "mm" if size > 1 else "m", True
    else:  # which may be an area
        kind, is_certain = "au", "dia" in column.words
    return [(f"{eye}_pupil_{kind}", column.name if is_certain and len(sizes) == 1 else "")]


def _valid(columns: Sequence[_Seen], eye: str) -> list[tuple[str, str]]:
    """Only a plain flag is certain. Which values of a code are good, only a manual says."""
    for column in columns:
        if column.eye == eye and VALID.search(column.words) and any(column.cells):
            kind = next((f"{w}_valid" for w in ("pupil", "gaze") if w in column.words), "valid")
            is_flag = np.isin(column.numbers, (0, 1)).all() and column.numbers.mean() > 0.5
            is_certain = is_flag and re.search(r"\bvalid", column.words)
            return [(f"{eye}_{kind}", column.name if is_certain else "")]
    return []
