"""Which screen a source has, and its pixels as degrees of visual angle."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from gazestate_drivers.samples import Floats

Origin = Literal["options", "device", "file", "default"]


@dataclass(frozen=True, slots=True)
class ScreenHints:
    """What one party (the user, a device, a file) knows about the screen."""

    size_px: tuple[float, float] | None = None
    size_mm: tuple[float, float] | None = None
    distance_mm: float | None = None
    white_cd_m2: float = 200.0
    black_cd_m2: float = 5.0
    column_map: str = ""  # ROLE=COLUMN&..., for tables whose path gives none
    pupil_size: Literal["area", "diameter"] | None = None  # for files that do not say which

    def cd_m2(self, luminance: float) -> float:
        """The light of a screen whose mean is this share of white, in linear light."""
        return self.black_cd_m2 + luminance * (self.white_cd_m2 - self.black_cd_m2)


DEFAULT_SCREEN = ScreenHints((1920, 1080), (531, 299), 650)  # 24 inches
_SHORT_SIDE_MM = 298.7
_STEEPEST_DEG = 85.0  # short of 90, where the tangent changes sign


@dataclass(frozen=True, slots=True)
class Screen:
    """A flat screen seen from straight in front of its centre."""

    size_px: tuple[float, float]
    size_mm: tuple[float, float]
    distance_mm: float
    origins: Mapping[str, Origin]  # where each of the three came from

    @classmethod
    def resolve(
        cls,
        options: ScreenHints,
        found: ScreenHints | None = None,
        found_in: Literal["device", "file"] = "file",
    ) -> Self:
        """Take each measure from the options, else the device or file, else the default.

        A default size takes the shape of the other one, so that assumed pixels are square.
        """
        parties: dict[Origin, ScreenHints | None] = {
            "options": options,
            found_in: found,
            "default": DEFAULT_SCREEN,
        }
        origins = {
            measure: next(name for name, hints in parties.items() if getattr(hints, measure, None))
            for measure in ("size_px", "size_mm", "distance_mm")
        }
        values = {measure: getattr(parties[name], measure) for measure, name in origins.items()}
        (width_px, height_px), (width_mm, height_mm) = values["size_px"], values["size_mm"]
        if origins["size_mm"] == "default":  # screens of every shape are about equally high
            mm_per_px = _SHORT_SIDE_MM / min(width_px, height_px)
            values["size_mm"] = (round(width_px * mm_per_px), round(height_px * mm_per_px))
        elif origins["size_px"] == "default":
            values["size_px"] = (width_px, round(width_px * height_mm / width_mm))
        return cls(**values, origins=origins)

    def under(self, gaze_units: Collection[str]) -> Self | None:
        """This screen, if gaze in these units of a column map lies on it; else there is none.

        Pixels and shares do. Angles may be a headset's, so they do only where the user has
        described a screen. Directions start at the eye, and say nothing of where a screen is.
        """
        if {"px", "cpx", "norm"}.intersection(gaze_units):
            return self
        is_described = "options" in self.origins.values()
        return self if is_described and {"deg", "rad"}.intersection(gaze_units) else None

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed, and the options that would tell it."""
        measures = {
            "size_px": ("{:g} x {:g} pixels".format(*self.size_px), "--screen-px"),
            "size_mm": ("{:g} x {:g} mm".format(*self.size_mm), "--screen-mm"),
            "distance_mm": (f"a distance of {self.distance_mm:g} mm", "--distance-mm"),
        }
        assumed = [measures[name] for name in measures if self.origins[name] == "default"]
        if not assumed:
            return ()
        values, options = (", ".join(texts) for texts in zip(*assumed, strict=True))
        return (
            f"Screen geometry is assumed ({values}), so gaze may be off scale. Give {options}.",
        )

    @property
    def half_size_deg(self) -> tuple[float, float]:
        """From the centre to the right edge, and to the lower one."""
        (width_mm, height_mm), twice_mm = self.size_mm, 2 * self.distance_mm
        across, down = math.atan2(width_mm, twice_mm), math.atan2(height_mm, twice_mm)
        return math.degrees(across), math.degrees(down)

    def to_deg(self, xy_px: Floats, distance_mm: Floats | None = None) -> Floats:
        """Pixels (..., 2) from the top left. A measured distance must broadcast against them."""
        offset_mm = (xy_px / self.size_px - 0.5) * self.size_mm
        depth_mm = self.distance_mm if distance_mm is None else distance_mm
        return np.asarray(np.degrees(np.arctan2(offset_mm, depth_mm)))

    def to_px(self, xy_deg: Floats) -> Floats:
        offset_mm = np.tan(np.radians(xy_deg)) * self.distance_mm
        return np.asarray((offset_mm / self.size_mm + 0.5) * self.size_px)

    def to_shares(self, x_deg: float, y_deg: float) -> tuple[float, float]:
        """One gaze as shares of the screen from its top left. Gaze behind the eye lies far off."""
        width_mm, height_mm = self.size_mm
        return self._offset_mm(x_deg) / width_mm + 0.5, self._offset_mm(y_deg) / height_mm + 0.5

    def _offset_mm(self, angle_deg: float) -> float:
        if abs(angle_deg) > _STEEPEST_DEG:
            angle_deg = math.copysign(_STEEPEST_DEG, angle_deg)
        return math.tan(math.radians(angle_deg)) * self.distance_mm
