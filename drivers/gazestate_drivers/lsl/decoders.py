"""The rows of an LSL gaze stream, live or from an XDF file, to samples. No I/O."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from gazestate_drivers.driver import NOWHERE, Point, Reading, Sample, screen_deg
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.lsl import channels as maps
from gazestate_drivers.lsl.channels import Channel, ChannelMap, find_labels
from gazestate_drivers.pupil_labs import core_data, neon_data, scene
from gazestate_drivers.samples import EYES, LEFT, RIGHT, PupilUnit
from gazestate_drivers.smi.eyes import Eye, EyeConverter
from gazestate_drivers.smi.lines import PUPIL_FIXED_POINT
from gazestate_drivers.source import SourceStatus

Row = Sequence[float]


class Decoder(ABC):
    """`read` each row, put the readings in order of time, then `assemble` them."""

    reorder_delay_s = 0.0
    has_gaze = True

    @abstractmethod
    def read(self, t: float, row: Row) -> list[Reading]: ...

    def assemble(self, readings: list[Any]) -> list[Sample]:
        return readings


def choose_decoder(
    name: str,
    channels: Sequence[Channel],
    screen: ScreenHints,
    status: SourceStatus,
    users_map: Mapping[str, str] | None = None,
) -> Decoder:
    """Sets `status.device`, `.screen` and `.notes`. SourceError if no channel is of use."""
    status.screen, status.notes = None, []
    if users_map:
        return _Mapped("Mapped", maps.map_by_user(channels, users_map), channels, screen, status)
    if find_labels(channels, _CoreRelay.LABELS):
        return _CoreRelay(channels, status)
    if find_labels(channels, _SmiGlasses.LABELS):
        return _SmiGlasses(channels, status)
    for labels in _Smi.LABEL_SETS:
        if find_labels(channels, [label.format(eye) for eye in EYES for label in labels[:3]]):
            return _Smi(labels, channels, screen, status)
    if _Companion.publishes(name, channels):
        return _Companion(name, channels, status)
    program, roles = maps.map_by_labels(channels) or ("Gaze", maps.map_by_meta_data(channels))
    return _Mapped(program, roles, channels, screen, status)


class _MappedEye:
    """One eye's channels; where it has none of its own, those for both eyes."""

    _LOST_BEYOND = 30_000  # EyeLink marks lost gaze with -32768

    def __init__(self, eye: str, roles: ChannelMap, screen: Screen) -> None:
        def find(*names: str) -> list[int]:
            for owner in (eye, "both"):
                if all(f"{owner}_{name}" in roles for name in names):
                    return [roles[f"{owner}_{name}"] for name in names]
            return []

        gazes = {unit: find(f"x_{unit}", f"y_{unit}") for unit in ("deg", "px", "norm")}
        gazes["dir"] = find("x_dir", "y_dir", "z_dir")
        pupils = {kind: find(f"pupil_{kind}") for kind in ("mm", "radius", "px", "au", "area")}
        self.gaze_unit = next((unit for unit in gazes if gazes[unit]), None)
        self.pupil_kind = next((kind for kind in pupils if pupils[kind]), None)
        self._gaze_at = gazes.get(self.gaze_unit or "", [])
        self._pupil_at = pupils.get(self.pupil_kind or "", [])
        self._valid_at, self._blink_at = find("valid"), find("blink")
        self._screen = screen

    def read(self, row: Row) -> tuple[Point, float]:
        doubtful = any(row[at] < core_data.MIN_CONFIDENCE for at in self._valid_at)
        if doubtful or any(row[at] > 0 for at in self._blink_at):
            return NOWHERE, math.nan
        gaze = self._gaze(*(row[at] for at in self._gaze_at)) if self._gaze_at else NOWHERE
        return gaze, self._diameter(row[self._pupil_at[0]]) if self._pupil_at else math.nan

    def _gaze(self, x: float, y: float, z: float = 0.0) -> Point:
        if not abs(x) + abs(y) + abs(z) < self._LOST_BEYOND:
            return NOWHERE
        if self.gaze_unit == "deg":
            return x, y
        if x == y == z == 0:
            return NOWHERE
        if self.gaze_unit == "dir":  # y is up, and z points ahead or back by the maker's choice
            return core_data.scene_deg(NOWHERE, (x, -y, abs(z)))
        width, height = self._screen.size_px if self.gaze_unit == "px" else (1, 1)
        return screen_deg(self._screen, x / width, y / height, self._screen.distance_mm)

    def _diameter(self, size: float) -> float:
        if not 0 < size < math.inf:
            return math.nan
        if self.pupil_kind == "area":
            return 2 * math.sqrt(size) / math.sqrt(math.pi)
        return 2 * size if self.pupil_kind == "radius" else size


class _Mapped(Decoder):
    _UNITS: Mapping[str | None, PupilUnit] = {"px": "px", "au": "au", "area": "au"}

    def __init__(
        self,
        program: str,
        roles: ChannelMap,
        channels: Sequence[Channel],
        hints: ScreenHints,
        status: SourceStatus,
    ) -> None:
        screen = Screen.resolve(hints)
        self._eyes = [_MappedEye(eye, roles, screen) for eye in EYES]
        gaze_units = {eye.gaze_unit for eye in self._eyes if eye.gaze_unit}
        units = {self._UNITS.get(eye.pupil_kind, "mm") for eye in self._eyes if eye.pupil_kind}
        if not gaze_units and not units:
            raise maps.unusable("No channel is recognised as gaze or pupil.", channels)
        if len(units) > 1:
            raise maps.unusable("The two pupils are in different units.", channels)
        self._unit: PupilUnit = units.pop() if units else "mm"
        self.has_gaze = bool(gaze_units)
        status.device = f"{program} stream on LSL"
        status.screen = screen if gaze_units & {"px", "norm"} else None

    def read(self, t: float, row: Row) -> list[Reading]:
        (left_deg, left), (right_deg, right) = (eye.read(row) for eye in self._eyes)
        return [Sample(t, *left_deg, *right_deg, left, right, self._unit)]


class _Smi(Decoder):
    # In the order of `Eye`. The UDP connector's pupils are in 32nds of a pixel.
    _UDP = ("screen_x_{}", "screen_y_{}", "diameter_x_{}")
    LABEL_SETS = (
        _UDP,
        ("screen_x_{}", "screen_y_{}", "diameter_{}", "eyeposition_x_{}", "eyeposition_z_{}"),
        ("{}gazex", "{}gazey", "{}diam", "{}eyepositionx", "{}eyepositionz"),
    )

    def __init__(
        self,
        labels: Sequence[str],
        channels: Sequence[Channel],
        screen: ScreenHints,
        status: SourceStatus,
    ) -> None:
        self._at = [
            find_labels(channels, own) or find_labels(channels, own[:3]) or []
            for own in ([label.format(eye) for label in labels] for eye in EYES)
        ]
        self._is_fixed_point = labels == self._UDP
        in_px = self._is_fixed_point or channels[self._at[LEFT][2]].unit == "pixels"
        self._unit: PupilUnit | None = "px" if in_px else None
        self._converter = EyeConverter(status, screen)
        status.device = "SMI stream on LSL"

    def read(self, t: float, row: Row) -> list[Reading]:
        left, right = (Eye(*(row[index] for index in at)) for at in self._at)
        if self._is_fixed_point:
            left, right = (e._replace(pupil=e.pupil / PUPIL_FIXED_POINT) for e in (left, right))
        return [self._converter.sample(t, left, right, self._unit)]


class _SmiGlasses(Decoder):
    LABELS = tuple(
        f"{kind}_{eye}" for eye in EYES for kind in ("screen_x", "screen_y", "pupilradius")
    )
    _CAMERA = scene.SceneCamera(1280, 960, 60, 46)

    def __init__(self, channels: Sequence[Channel], status: SourceStatus) -> None:
        self._at = find_labels(channels, self.LABELS) or []
        status.device, status.notes = "SMI glasses stream on LSL", [scene.HEAD_RELATIVE]

    def read(self, t: float, row: Row) -> list[Reading]:
        values = [row[at] for at in self._at]
        (left_deg, left), (right_deg, right) = (
            (self._CAMERA.to_deg(x, y) if x or y else NOWHERE, 2 * mm if mm > 0 else math.nan)
            for x, y, mm in (values[:3], values[3:])
        )
        return [Sample(t, *left_deg, *right_deg, left, right)]


class _CoreRelay(Decoder):
    """Pupil Capture's relay. Without a gaze point, its `norm_pos` is in the eye image."""

    LABELS = ("confidence", "diameter0_3d", "diameter0_2d", "diameter1_3d", "diameter1_2d")
    _GAZE = ("norm_pos_x", "norm_pos_y", "gaze_point_3d_x", "gaze_point_3d_y", "gaze_point_3d_z")
    reorder_delay_s = core_data.REORDER_DELAY_S

    def __init__(self, channels: Sequence[Channel], status: SourceStatus) -> None:
        self._at = find_labels(channels, self.LABELS) or []
        self._gaze_at = find_labels(channels, self._GAZE) or []
        self._merger = core_data.Merger()
        self.has_gaze = bool(self._gaze_at)
        status.device = "Pupil Core stream on LSL"
        status.notes = [core_data.NO_SURFACE] if self.has_gaze else []

    def read(self, t: float, row: Row) -> list[Reading]:
        confidence, *sizes = (row[at] for at in self._at)
        pupils = [
            core_data.pupil_reading(
                t, eye_id, confidence, *((mm, "mm") if mm == mm else (px, "px"))
            )
            for eye_id, (mm, px) in enumerate((sizes[:2], sizes[2:]))
            if not (math.isnan(mm) and math.isnan(px))
        ]
        if not self.has_gaze:
            return [*pupils]
        values = [row[at] for at in self._gaze_at]
        eyes = tuple(pupil.eye for pupil in pupils) or (LEFT, RIGHT)
        deg = core_data.scene_deg(values[:2], values[2:])
        return [*pupils, core_data.gaze_reading(t, eyes, confidence, deg)]

    def assemble(self, readings: list[Any]) -> list[Sample]:
        return self._merger.merge(readings)


class _Companion(Decoder):
    """Neon's app and Pupil Invisible's relay. Labels repeat, the left eye's coming first."""

    def __init__(self, name: str, channels: Sequence[Channel], status: SourceStatus) -> None:
        self._pupils_at = self._pair(channels, "pupildiameter")
        self._lids_at = self._pair(channels, "eyelidaperture")
        is_neon = "neon" in name.lower() or bool(self._pupils_at)
        self._camera = scene.NEON if is_neon else scene.INVISIBLE
        self._blinks = neon_data.BlinkFinder()
        status.device = f"{'Neon' if is_neon else 'Pupil Invisible'} stream on LSL"
        status.notes = [scene.HEAD_RELATIVE, *([] if self._pupils_at else [neon_data.NO_BLINKS])]

    @staticmethod
    def publishes(name: str, channels: Sequence[Channel]) -> bool:
        if [channel.label for channel in channels[:2]] != ["x", "y"]:
            return False
        is_named_so = name.lower().endswith(("neon gaze", "_gaze"))
        return is_named_so and not channels[0].unit.startswith("norm")

    @staticmethod
    def _pair(channels: Sequence[Channel], label: str) -> list[int]:
        found = [at for at, channel in enumerate(channels) if channel.label.startswith(label)]
        return sorted(found, key=lambda at: channels[at].eye == "right") if len(found) == 2 else []

    def read(self, t: float, row: Row) -> list[Reading]:
        deg = self._camera.to_deg(row[0], row[1])
        pupils, lids = (
            (row[at[LEFT]], row[at[RIGHT]]) if at else None
            for at in (self._pupils_at, self._lids_at)
        )
        return [neon_data.NeonReading(t, deg, deg, pupils or NOWHERE, lids)]

    def assemble(self, readings: list[Any]) -> list[Sample]:
        return self._blinks.blank(readings)
