"""The scene cameras of head-worn trackers."""

from typing import NamedTuple

from gazestate_drivers.driver import Point

HEAD_RELATIVE = "Gaze is relative to the head, so head movements look like eye movements."


class SceneCamera(NamedTuple):
    """A wide lens, in which angles grow evenly from the image's centre."""

    width_px: float
    height_px: float
    width_deg: float
    height_deg: float

    def to_deg(self, x_px: float, y_px: float) -> Point:
        """From pixels with the origin at the top left."""
        return (
            (x_px / self.width_px - 0.5) * self.width_deg,
            (y_px / self.height_px - 0.5) * self.height_deg,
        )

    def to_px(self, x_deg: float, y_deg: float) -> Point:
        return (
            (x_deg / self.width_deg + 0.5) * self.width_px,
            (y_deg / self.height_deg + 0.5) * self.height_px,
        )


NEON = SceneCamera(1600, 1200, 103, 77)
INVISIBLE = SceneCamera(1088, 1080, 82, 82)
CORE = SceneCamera(1, 1, 93, 52)  # in shares of the image; fitted to recordings with 3D gaze
