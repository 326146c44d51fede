"""Which channel of an LSL gaze stream is which. No I/O.

A channel map names channels by their role, in the words of the table format: `left_x_px`,
`right_pupil_mm` and so on.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import urlencode
from xml.etree import ElementTree

from gazestate_drivers.column_map.roles import EYE_ROLES, ColumnError, ColumnMap, parse_map
from gazestate_drivers.errors import SourceError
from gazestate_drivers.samples import EYELID, EYES

ChannelMap = dict[str, int]  # the channel of each role

ROLE = re.compile("|".join(EYE_ROLES))

# A type or a label, such as Titta's `EyeLidDistance` or Tobii's `left_eye_openness_value`.
_EYELID = re.compile(r"(?!.*(valid|available)).*(openness|eyelid_?(distance|aperture))")
_GAZE_UNITS = {
    "pixels": "px", "pixel": "px", "px": "px",
    "normalized": "norm", "normalised": "norm", "screencoords": "norm",
    "degrees": "deg", "degree": "deg", "deg": "deg",
}  # fmt: skip
_PUPIL_UNITS = {
    "mm": "mm", "millimeters": "mm", "millimetres": "mm",
    "pixels": "px", "pixel": "px", "px": "px",
}  # fmt: skip


class Channel(NamedTuple):
    """The XDF meta-data of one channel, in lower case; any of it may be empty."""

    label: str = ""
    eye: str = ""
    type: str = ""
    unit: str = ""

    @classmethod
    def of(cls, fields: Mapping[str, str | None]) -> "Channel":
        texts = {key: (text or "").strip().lower() for key, text in fields.items()}
        texts["type"] = texts.get("type") or texts.get("metatype", "")
        return cls(*(texts.get(name, "") for name in cls._fields))


def channels_from_xml(xml: str, count: int) -> list[Channel]:
    """The channels in a stream's description, filled up to `count` with blank ones."""
    described = ElementTree.fromstring(xml).findall("desc/channels/channel")
    channels = [Channel.of({field.tag: field.text for field in each}) for each in described]
    return (channels + [Channel()] * count)[:count]


def _for_each_eye(labels: Mapping[str, str]) -> dict[str, str]:
    return {f"{eye}_{role}": label.format(eye) for eye in EYES for role, label in labels.items()}


# The label of each role, by the program that publishes them.
_LABEL_SETS = {
    "Tobii Pro": _for_each_eye({"x_norm": "{}_x", "y_norm": "{}_y", "pupil_mm": "{}_pupil"}),
    "Tobii": _for_each_eye(
        {
            "x_norm": "{}_gaze_point_on_display_area_0",
            "y_norm": "{}_gaze_point_on_display_area_1",
            "pupil_mm": "{}_pupil_diameter",
        }
    ),
    "EyeLink": _for_each_eye({"x_px": "{}eyex", "y_px": "{}eyey", "pupil_area": "{}pupilarea"}),
    "VR headset": {
        **{f"both_{axis}_dir": f"gazeraydirection{axis}" for axis in "xyz"},
        **_for_each_eye({"valid": "gazerayisvalid", "blink": "is{}eyeblinking"}),
    },
}


def find_labels(channels: Sequence[Channel], labels: Sequence[str]) -> list[int] | None:
    """Where these labels first occur; None unless all do."""
    present = [channel.label for channel in channels]
    return [present.index(label) for label in labels] if set(labels) <= set(present) else None


def map_by_labels(channels: Sequence[Channel]) -> tuple[str, ChannelMap] | None:
    """The publishing program and its map, if the labels are a known set."""
    for program, labels in _LABEL_SETS.items():
        if found := find_labels(channels, list(labels.values())):
            roles = (_in_stated_unit(*each, channels) for each in zip(labels, found, strict=True))
            eyelids = {r: at for r, at in map_by_meta_data(channels).items() if r.endswith(EYELID)}
            return program, dict(zip(roles, found, strict=True)) | eyelids
    return None


def _in_stated_unit(role: str, index: int, channels: Sequence[Channel]) -> str:
    """Labels as plain as `left_x` are not Tobii's alone, so a stated unit overrules ours."""
    stem, _, unit = role.rpartition("_")
    units = {"norm": _GAZE_UNITS, "mm": _PUPIL_UNITS}.get(unit, {})
    return f"{stem}_{units.get(channels[index].unit, unit)}"


def map_by_meta_data(channels: Sequence[Channel]) -> ChannelMap:
    """Roles from `type`, `eye` and `unit`, or from labels that are roles themselves."""
    roles: ChannelMap = {}
    for index, channel in enumerate(channels):
        role = channel.label if ROLE.fullmatch(channel.label) else _role(channel)
        if role:
            roles.setdefault(role, index)
    return roles


def _role(channel: Channel) -> str | None:
    eye = channel.eye if channel.eye in EYES else "both"
    if _EYELID.match(name := f"{channel.type} {channel.label}"):
        return f"{next((each for each in EYES if each in name), eye)}_{EYELID}"
    kind = channel.type or {"x": "screenx", "y": "screeny"}.get(channel.label, "")
    if kind in ("screenx", "screeny"):
        unit = _GAZE_UNITS.get(channel.unit or ("px" if channel.type else ""))
        return unit and f"{eye}_{kind[-1]}_{unit}"
    if kind in ("directionx", "directiony", "directionz"):
        return f"{eye}_{kind[-1]}_dir"
    if kind in ("diameter", "diameterx"):
        return f"{eye}_pupil_{_PUPIL_UNITS.get(channel.unit, 'au')}"
    if kind in ("radius", "radiusx"):  # in any other unit, the factor of two says nothing
        return f"{eye}_pupil_{'radius' if _PUPIL_UNITS.get(channel.unit) == 'mm' else 'au'}"
    return {"area": f"{eye}_pupil_area", "confidence": f"{eye}_valid"}.get(kind)


def map_by_user(channels: Sequence[Channel], wanted: Mapping[str, str]) -> ColumnMap:
    """Each role names a channel by its label, or by its number counted from 0, which it gets."""
    labels = [channel.label for channel in channels]
    try:
        columns = parse_map(urlencode(wanted), EYE_ROLES)
    except ColumnError as error:
        raise unusable(f"The stream cannot be read: {error}", channels) from None
    for role, column in columns.items():
        if column.name.isdecimal() and int(column.name) < len(channels):
            continue
        if labels.count(label := column.name.lower()) != 1:
            raise unusable(f"No single channel is called {column.name!r}.", channels)
        columns[role] = column._replace(name=str(labels.index(label)))
    return columns


def unusable(cause: str, channels: Sequence[Channel]) -> SourceError:
    listed = ", ".join(f"{index} {channel.label}".strip() for index, channel in enumerate(channels))
    remedy = f"Map them as in lsl://NAME?left_x_px=0&left_y_px=1&left_pupil_mm=2. It has {listed}."
    return SourceError("unknown_format", cause, remedy)
