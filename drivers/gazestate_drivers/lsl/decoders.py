"""The rows of an LSL gaze stream, live or from an XDF file, to samples. No I/O."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gazestate_drivers.column_map.roles import ColumnError, ColumnMap, MappedColumn, has_signal
from gazestate_drivers.column_map.signals import Signals
from gazestate_drivers.driver import NOWHERE, Reading, Sample, to_samples
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.lsl import channels as maps
from gazestate_drivers.lsl.channels import Channel, find_labels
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
    columns = {role: MappedColumn(str(at)) for role, at in roles.items()}
    return _Mapped(program, columns, channels, screen, status)


class _Mapped(Decoder):
    """Channels with the roles of a table's columns, turned into samples a batch at a time."""

    def __init__(
        self,
        program: str,
        columns: ColumnMap,
        channels: Sequence[Channel],
        hints: ScreenHints,
        status: SourceStatus,
    ) -> None:
        if not has_signal(columns):
            raise maps.unusable("No channel is recognised as gaze or pupil.", channels)
        try:
            self._signals = Signals(columns, Screen.resolve(hints), strict=False)
        except ColumnError as error:
            raise maps.unusable(f"The stream cannot be read: {error}", channels) from None
        self._roles = [*self._signals.numbers, *self._signals.flags]
        self._at = [int(columns[role].name) for role in self._roles]
        self.has_gaze = self._signals.has_gaze
        status.device, status.screen = f"{program} stream on LSL", self._signals.screen

    def read(self, t: float, row: Row) -> list[Reading]:
        return [(t, *(row[at] for at in self._at))]

    def assemble(self, readings: list[Any]) -> list[Sample]:
        t, *values = np.array(readings, float).reshape(-1, 1 + len(self._at)).T
        return to_samples(self._signals.block(t, dict(zip(self._roles, values, strict=True))))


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
        samples = self._merger.merge(readings)
        self.reorder_delay_s = self._merger.reorder_delay_s
        return samples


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
